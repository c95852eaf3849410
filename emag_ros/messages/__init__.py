"""Records to ROS messages and back. It imports no ROS, so bags and topics share it."""
