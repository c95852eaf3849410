# Where the wearer's hands will be over the next second. One is sent for every processed frame.
# Not safety-rated.

uint8 OK=0
uint8 WARMING_UP=1  # the history is still short; forecasts are given, with wider covariances
uint8 NO_HANDS=2  # neither hand is valid
uint8 DEGRADED=3  # the camera can't be relied on; see degraded_reason

std_msgs/Header header  # the image's stamp and optical frame
uint32 width  # of the source image, pixels
uint32 height
uint8 status

Hand left
Hand right
HeadMotion[] head_motion  # at the waypoints' instants

string point_frame_id  # of the 3D points: target_frame or the tags' frame, or else header.frame_id
bool depth_missing  # depth was asked for, and a valid hand's range does not come from it
bool transform_missing  # the head's pose was asked for and is unknown, so there are no points
string problem  # why rays, depth or the pose are missing; empty when nothing is

string degraded_reason  # frozen, blind or motion_unknown; empty unless the status is DEGRADED

bool has_camera_info
sensor_msgs/CameraInfo camera_info  # the calibration in use, with binning and cropping folded in

bool has_head_pose
geometry_msgs/PoseWithCovariance head_pose  # of header.frame_id, in point_frame_id
string pose_source  # tf or tags
builtin_interfaces/Duration pose_age  # above 0, the pose was carried on from an earlier frame
