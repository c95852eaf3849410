"""The ROS 2 nodes: wiring round the core. The only place that imports rclpy."""
