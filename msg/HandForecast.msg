# Where the wearer's hands will be over the next second. One is sent for every processed frame.
# Not safety-rated.

uint8 OK=0
uint8 WARMING_UP=1  # the history is still short; forecasts are given, with wider covariances
uint8 NO_HANDS=2  # neither hand is valid
uint8 DEGRADED=3  # the head's motion could not be measured (a dark, blank or blurred frame)

std_msgs/Header header  # the image's stamp and optical frame
uint32 width  # of the source image, pixels
uint32 height
uint8 status

Hand left
Hand right
HeadMotion[] head_motion  # at the waypoints' instants

string point_frame_id  # the frame of the 3D points: target_frame, or else header.frame_id
bool depth_missing  # depth was asked for, and a valid hand has no recent reading
bool transform_missing  # target_frame was asked for, and TF had no answer at the image's stamp
