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
