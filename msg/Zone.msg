# One zone of the cell, and how likely a hand is to enter it.
string name
string mode  # stop, slow or watch

bool has_pose  # false: TF does not say where the zone is
geometry_msgs/Pose pose  # of the box's centre, in the header's frame
geometry_msgs/Vector3 size  # metres

bool has_chance  # false: a camera, its pose or the zone's is missing, and `chance` is 1
float64 chance  # that a hand is in it, or enters it within the forecast; 0 to 1
bool has_time_to_entry
builtin_interfaces/Duration time_to_entry  # expected, given that a hand enters; 0 if one is in it
bool occupied  # a hand touches it, or did when it was last seen

bool in_view  # of a wearer's camera
bool within_reach  # of a wearer's arm; true where the head's pose is unknown
