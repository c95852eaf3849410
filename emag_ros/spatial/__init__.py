"""From pixels to metres: each hand's range, and the head's pose."""
