"""What a model file says about itself, as far as running it needs. Training keeps more there."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any, TypeVar

from emag_ros.core.errors import EmagError

Self = TypeVar("Self", bound="Description")


@dataclass(frozen=True)
class Description:
    """A typed view of the JSON in a model's metadata."""

    @classmethod
    def of(cls: type[Self], values: Mapping[str, Any]) -> Self:
        """Pick this record's fields out of a model's description, and check their types."""
        lacking = [f.name for f in fields(cls) if f.name not in values and f.default is MISSING]
        if lacking:
            raise EmagError(f"lacks {', '.join(lacking)}")
        given = [field for field in fields(cls) if field.name in values]
        return cls(**{f.name: _checked(f.name, values[f.name], f.type) for f in given})


@dataclass(frozen=True)
class DetectorDescription(Description):
    """A detector takes pictures of about `area` pixels, each side a multiple of `multiple`."""

    area: int
    multiple: int
    hand_threshold: float
    object_threshold: float
    backbone: str = "mobilenetv4_conv_small"  # the only one before files named theirs

    def __post_init__(self) -> None:
        if min(self.area, self.multiple) < 1:
            raise EmagError("has an area or a multiple that is not above 0")


@dataclass(frozen=True)
class ForecasterDescription(Description):
    """A forecaster reads the history at `lags`, and answers for `horizons`, in seconds."""

    lags: tuple[float, ...]
    horizons: tuple[float, ...]
    encoding_length: int = 0  # of one picture; 0 for a model that reads none
    without: tuple[str, ...] = ()  # the inputs that it was trained without

    @property
    def reads_pictures(self) -> bool:
        """Whether the model has a CNN."""
        return self.encoding_length > 0


def _checked(name: str, value: Any, kind: Any) -> Any:
    if kind == tuple[float, ...]:
        if isinstance(value, list | tuple) and value:
            return tuple(_checked(name, entry, float) for entry in value)
    elif kind == tuple[str, ...]:
        if isinstance(value, list | tuple):
            return tuple(_checked(name, entry, str) for entry in value)
    elif isinstance(value, int | float if kind is float else kind):
        return kind(value)
    raise EmagError(f"has {value!r} for {name}")
