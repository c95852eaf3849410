# An upright box, in pixels of the source image.
float64 x1  # left
float64 y1  # top
float64 x2  # right
float64 y2  # bottom
float64 score  # the detector's confidence, 0 to 1
