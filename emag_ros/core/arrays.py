"""What all arrays share. Shapes and units are given where arrays are declared."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def median(values: Array) -> Array:
    """Along the first axis. NumPy's own is slow on a few values, and stalls its first caller."""
    ordered = np.sort(values, axis=0)
    middle: Array = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    return middle
