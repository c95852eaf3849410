# The forecast for one of the wearer's hands.
bool valid  # false: there is no such hand in view, and the fields below mean nothing
float64 confidence  # the detector's score when it last saw the hand, 0 to 1
builtin_interfaces/Duration unseen_for  # above 0, the hand is bridged: hidden, or just out of view
Pixel position  # now

bool has_point  # as in Waypoint
geometry_msgs/Point point  # now; metres, in point_frame_id
float64[9] point_covariance  # row-major; square metres

Waypoint[] waypoints  # nearest first

bool has_box  # false while the hand is bridged
Box box  # fingertips to wrist

# These need has_point.
string range_source  # what gave its distance: depth or hand_size
float64 radius  # metres, of a sphere round the point that holds the hand; 0 when unknown
bool has_velocity
geometry_msgs/Vector3 velocity  # metres a second, in point_frame_id
