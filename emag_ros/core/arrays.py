"""The array type of annotations. Shapes and units are given where arrays are declared."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
