# A position in pixels of the source image: x right, y down, (0, 0) at the image's top-left corner.
# It is not clamped, so it can lie outside the image.
float64 x
float64 y
