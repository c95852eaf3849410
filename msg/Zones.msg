# The zones of the cell, and the speed scale that follows from them. Not safety-rated.
std_msgs/Header header  # the frame of the zones' poses
float64 speed_scale  # 0 (stop) to 1 (full speed)
string reason  # for that scale
Zone[] zones
