# The wearer's hands, and the things that they hold.
std_msgs/Header header  # the image's stamp and optical frame
uint32 width  # of the source image, pixels
uint32 height
TrackedHand left
TrackedHand right
Box[] objects  # at most two, best first
