# A printed tag in one frame.
int32 id
float64[8] corners  # x, y in source pixels, clockwise from the tag's own top left
