# Where the centre of a hand's box is expected at one later instant.
builtin_interfaces/Duration time_from_start  # after the image's stamp

# In the frame that the camera will take at that instant, so the head's motion is in it.
Pixel position
float64[3] covariance  # xx, xy, yy; square pixels

# Carried back into the frame just seen, which is the one that has a pose. Planners want this one.
# It takes out the head's rotation, not the parallax of its translation.
Pixel anchored
float64[3] anchored_covariance  # xx, xy, yy; square pixels

float64 in_view  # probability that the hand will be in view

bool has_ray  # needs a calibrated CameraInfo
geometry_msgs/Vector3 ray  # unit vector through `anchored`, in header.frame_id

bool has_point  # needs a ray, the hand's depth, and TF where target_frame is set
geometry_msgs/Point point  # metres, in point_frame_id; its depth is extrapolated, not learned
float64[9] point_covariance  # row-major; square metres
