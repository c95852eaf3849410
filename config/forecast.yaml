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
    # There is no default zone. Give one box here, or named ones as below, in metres.
    zone_min: [0.0, 0.0, 0.0]
    zone_max: [0.0, 0.0, 0.0]
    # zones:
    #   tool: {frame: tool0, min: [-0.1, -0.1, -0.1], max: [0.1, 0.1, 0.2]}
    #   aisle: {min: [0.2, -0.5, 0.0], max: [0.8, 0.5, 0.5], mode: slow, scale: 0.3}
    #   bin_a: {min: [0.6, 0.5, 0.0], max: [0.8, 0.7, 0.1], mode: watch}
    # wearers: [ann, bob]
    hand_radius: 0.1
    reach: 1.2
    slow_at: 0.05
    stop_at: 0.5
    cautious_scale: 0.25
    stale_after: 0.3
    blind_after: 0.5
    lost_near: 0.3
    lost_for: 3.0
    least_in_view: 0.9
    recovery: 1.0
    oldest_stamp: 0.5

/**/adapters:
  ros__parameters:
    autostart: true
    # adapters: [ros2_control, moveit]
    silent_after: 0.3
    controller: /joint_trajectory_controller
    ur_slider: /io_and_status_controller/set_speed_slider
    ur_pause: /dashboard_client/pause
    ur_play: ""
    servo_node: /servo_node
    nav2_topic: /speed_limit
    moveit_topic: /collision_object
    hand_radius: 0.1
