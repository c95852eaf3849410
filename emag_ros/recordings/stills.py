"""JPEG, PNG and other still images, from a file or a message."""

import io
import warnings
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import Image

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.limits import MAX_SIDE, check_size

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"


def decode_still(data: bytes, flags: int) -> Array:
    """`cv2.imdecode`, but refusing an absurd size before memory is taken for it."""
    check_size(*_header(io.BytesIO(data), len(data)).size)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    # OpenCV 4.6 returns a JPEG that is cut short, with made-up pixels for the missing part.
    if image is None or (data.startswith(_JPEG_START) and data.rfind(_JPEG_END) < 0):
        raise EmagError(f"the image's {len(data)} bytes are corrupt or cut short")
    if image.dtype not in (np.uint8, np.uint16):
        raise EmagError(f"samples are {image.dtype}: they must be 8- or 16-bit integers")
    return image


def is_colour(file: Path) -> bool:
    """Whether an image file has colour channels. One that can't be read is presumed to."""
    try:
        with file.open("rb") as stream:
            return _header(stream, 0).mode in ("RGB", "RGBA", "CMYK", "YCbCr")
    except (OSError, EmagError):
        return True


def _header(stream: IO[bytes], length: int) -> Image.Image:
    # OpenCV can't read a header alone; Pillow does.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of sizes that we refuse, and of odd EXIF
            return Image.open(stream, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise EmagError(f"the image declares far more than {MAX_SIDE} pixels a side") from error
    except (OSError, ValueError) as error:
        raise EmagError(f"{length} bytes that are no JPEG, PNG or other known image") from error


class EightBitScaler:
    """Brings one camera's 16-bit frames to 8 bits, however many of the 16 its sensor fills."""

    def __init__(self) -> None:
        self._bits = 8

    def scale(self, image: Array) -> Array:
        """Return `image` as uint8. One that already is passes through."""
        if image.dtype == np.uint8:
            return image
        used = max(8, int(image.max()).bit_length())
        used += used % 2  # sensors have 8, 10, 12, 14 or 16 bits
        # Keep the scale through a dimmer frame, or the picture would flicker, but not so far that
        # one stray value leaves every later frame black.
        if not self._bits - 4 < used <= self._bits:
            self._bits = used
        return (image >> (self._bits - 8)).astype(np.uint8)
