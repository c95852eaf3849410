<?xml version="1.0" encoding="UTF-8"?>
<!--
  For a best-effort camera whose raw frames get lost on the way to a node on the same machine.
  Start the CAMERA with FASTRTPS_DEFAULT_PROFILES_FILE (from Kilted on,
  FASTDDS_DEFAULT_PROFILES_FILE) set to this file: Fast DDS's own shared memory
  holds 512 kB, less than one VGA frame, and only the sender's size counts.

  It adds no network transport, so a localhost setting stays in force. Without that setting the
  camera is then on shared memory alone, and other machines can't see it.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>room_for_frames</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>room_for_frames</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
