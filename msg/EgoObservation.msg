# All that the forecaster reads of one frame.
std_msgs/Header header  # the image's stamp and optical frame
float64 time  # seconds: the stamp, or the arrival time where a camera leaves its stamps at zero
string mounting  # how the camera is worn: the preprocess node's parameter of that name
bool repeated  # the picture is the previous one again, so nothing was measured
Boxes boxes
EgoMotion ego_motion

# Both grids cover the whole source image, and lie as it does.
sensor_msgs/Image flow  # 32FC2, source pixels a second, on this frame's grid; empty when unknown
sensor_msgs/Image thumbnail  # bgr8

bool frozen  # the camera has been sending one picture again and again
bool blind  # the picture shows nothing: it is black, blank or smeared

bool searched_for_tags  # false: `tags` says nothing about this frame
Tag[] tags
