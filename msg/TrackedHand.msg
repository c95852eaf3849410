# One of the wearer's hands in one frame.
bool valid  # false: there is no such hand in view, and the fields below mean nothing
Box box  # fingertips to wrist
float64 unseen_for  # seconds; above 0, the box was carried on from the last detection (bridged)
