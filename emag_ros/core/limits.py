"""The largest and smallest inputs that are taken."""

from emag_ros.core.errors import EmagError

MAX_SIDE = 8192  # pixels
MIN_SIDE = 32  # pixels
MAX_RATE = 1000  # frames a second
FIELD_OF_VIEW = (10.0, 170.0)  # degrees across the image, of a camera without a calibration
MAX_RECORD_BYTES = 2**29  # one message or chunk of a bag: twice the largest RGBA image


def check_size(width: int, height: int) -> None:
    """Refuse an image size that is out of range."""
    if not (MIN_SIDE <= width <= MAX_SIDE and MIN_SIDE <= height <= MAX_SIDE):
        raise EmagError(
            f"image width x height is {width} x {height}: "
            f"each side must be {MIN_SIDE} to {MAX_SIDE} pixels"
        )
