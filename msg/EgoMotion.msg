# The head's motion between the previous processed frame and this one.
std_msgs/Header header  # this image's stamp and optical frame
float64 interval  # seconds since the previous frame; 0 when there is none
bool valid  # false: it could not be measured, and the homography is all zeros
float64[9] homography  # row-major; maps the previous frame's source pixels to this frame's
