"""Fast DDS's settings for our own processes, and the advice for a camera's."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

# Bytes of shared memory. Only the sender's count, and the default of 512 kB holds no VGA frame.
CAMERA_ROOM = 2**26
NODE_ROOM = 2**23  # for a 1080p debug image

_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_DEFAULT_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")

# A peer that misses one announcement waits for the next, which by default is 3 s later.
_PROFILE = """\
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>memory</transport_id><type>SHM</type><segment_size>{room}</segment_size>
    </transport_descriptor>
    <transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type></transport_descriptor>
  </transport_descriptors>
  <participant profile_name="emag" is_default_profile="true">
    <rtps>
      <builtin><discovery_config>
        <leaseAnnouncement><sec>0</sec><nanosec>300000000</nanosec></leaseAnnouncement>
      </discovery_config></builtin>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>memory</transport_id>{network}</userTransports>
      {discovery_thread}
    </rtps>
  </participant>
</profiles>
"""
# Fast DDS 2 announces a process just before it starts to listen, so it often misses a camera's one
# reply. A throughput limit, though never reached, moves the announcing to a thread, and so later.
_DISCOVERY_THREAD = """\
<throughputController>
  <bytesPerPeriod>100000000</bytesPerPeriod><periodMillisecs>10</periodMillisecs>
</throughputController>
"""


@contextmanager
def own_profile(room: int) -> Iterator[None]:
    """Give our profile to the first node that is made within, unless the user has set one."""
    if _is_set_by_user(os.environ):
        yield
        return
    with suppress(OSError):  # a container has only 64 MB, for all its processes
        room = min(room, shutil.disk_usage("/dev/shm").free // 4)
    variable = profile_variable(os.environ)
    with NamedTemporaryFile("w", prefix="emag-", suffix=".xml") as file:
        file.write(profile(room, os.environ))
        file.flush()
        os.environ[variable] = file.name
        try:
            yield
        finally:
            del os.environ[variable]


def profile(room: int, environment: Mapping[str, str]) -> str:
    """Under a localhost setting it has no UDP: ROS then adds its own, kept to this machine."""
    is_local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
        and environment.get("ROS_DISTRO") != "humble"  # which doesn't know that variable
    )
    network = "" if is_local else "<transport_id>udp</transport_id>"
    thread = "" if _has_version_3(environment) else _DISCOVERY_THREAD  # 3 would refuse the tag
    return _PROFILE.format(room=max(room, 2**19), network=network, discovery_thread=thread)


def profile_variable(environment: Mapping[str, str]) -> str:
    """The variable that names a profile, which Fast DDS 3 renamed."""
    return _VARIABLES[_has_version_3(environment)]


def lossy_advice(middleware: str, environment: Mapping[str, str] = os.environ) -> str:
    """What to do about a best-effort camera, on the RMW implementation of that name."""
    remedies = {
        "fastrtps": f"start it with {profile_variable(environment)} set to emag_ros's "
        "config/large_images.xml",
        "cyclonedds": "raise net.core.rmem_max, and SocketReceiveBufferSize in CYCLONEDDS_URI",
    }
    return ", or ".join(
        [
            "large best-effort images are often lost: make the camera reliable or compressed",
            *(remedy for name, remedy in remedies.items() if name in middleware),
        ]
    )


def _has_version_3(environment: Mapping[str, str]) -> bool:
    """It came with Kilted. The ROS from PyPI is Jazzy."""
    return environment.get("ROS_DISTRO", "jazzy") >= "kilted"


def _is_set_by_user(environment: Mapping[str, str]) -> bool:
    variables = (*_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    return any(map(environment.get, variables)) or any(map(Path.exists, map(Path, _DEFAULT_FILES)))
