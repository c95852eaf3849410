# Every parameter at its default; docs/reference.md describes them.
# Copy this file, change it, and pass it as params_file. Launch arguments override it.

/**/preprocess:
  ros__parameters:
    autostart: true
    image_topic: /camera/image_raw
    device: auto
    detector_model: ""
    mounting: upright
    bridge_seconds: 0.5

/**/forecast:
  ros__parameters:
    autostart: true
    device: auto
    forecast_model: default
    camera_info_topic: ""
    calibration: ""
    fov: 0.0
    depth_topic: ""
    depth_slop: 0.02
    target_frame: ""
    tags: ""
    hand_size: 0.0
    depth_wait: 0.1
    transform_wait: 0.02

/**/speed_scale:
  ros__parameters:
    autostart: true
    zone_min: [0.2, -0.3, 0.0]
    zone_max: [0.8, 0.3, 0.5]
    hand_radius: 0.1
    slow_at: 0.05
    stop_at: 0.5
    cautious_scale: 0.25
    stale_after: 0.3
    lost_near: 0.3
    lost_for: 3.0
    recovery: 1.0
    oldest_stamp: 0.5
