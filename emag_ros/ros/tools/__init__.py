"""What the `emag` command runs on ROS: the player, the doctor's survey and the demo."""
