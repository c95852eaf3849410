# The head's expected motion up to one later instant.
builtin_interfaces/Duration time_from_start  # after the image's stamp
float64[9] homography  # row-major; maps this frame's source pixels to that instant's
