"""Settings declared once, as dataclass fields with a default, a range and a description.

Checking, ROS parameters, training recipes and the reference pages all follow from those.
"""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml

from emag_ros.core.errors import EmagError

Value = TypeVar("Value")
Self = TypeVar("Self", bound="Settings")


@dataclass(frozen=True)
class Setting:
    """One field's declaration."""

    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: Sequence[str] = ()
    live: bool = False  # a running node takes changes

    def checked(self, name: str, value: Any) -> Any:
        """`value` as the default's type, if it is allowed."""
        if isinstance(self.default, tuple):
            if not isinstance(value, list | tuple):
                raise EmagError(f"{name} is {value!r}: it must be a list")
            item = dataclasses.replace(self, default=self.default[0] if self.default else "")
            return tuple(item.checked(name, entry) for entry in value)
        if isinstance(self.default, float) and not isinstance(value, bool):
            try:
                value = float(value)  # YAML reads 1e-3 as text, and 1 as an integer
            except (TypeError, ValueError):
                raise EmagError(f"{name} is {value!r}: it must be a number") from None
        if type(value) is not type(self.default):
            kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
            raise EmagError(f"{name} is {value!r}: it must be {kind[type(self.default)]}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise EmagError(f"{name} is {value}: it must be {self.limits[0]} to {self.limits[1]}")
        if self.choices and (value := str(value).lower()) not in self.choices:
            raise EmagError(f"{name} is {value!r}: it must be one of {', '.join(self.choices)}")
        return value


def setting(
    default: Value,
    description: str,
    limits: tuple[float, float] | None = None,
    *,
    choices: Sequence[str] = (),
    live: bool = False,
) -> Value:
    """Declare a field of a `Settings` dataclass."""
    declaration = Setting(default, description, limits, choices, live)
    return dataclasses.field(default=default, metadata={"setting": declaration})


@dataclass(frozen=True)
class Settings:
    """A base whose instances hold only allowed values."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.checked(name, getattr(self, name)))

    @classmethod
    def declarations(cls) -> dict[str, Setting]:
        """Every setting, by name."""
        return {field.name: field.metadata["setting"] for field in dataclasses.fields(cls)}

    def updated(self: Self, values: Mapping[str, Any]) -> Self:
        """A copy with some values changed."""
        refuse_unknown(values, self.declarations())
        return dataclasses.replace(self, **values)


def refuse_unknown(names: Iterable[str], known: Iterable[str], what: str = "a setting") -> None:
    """A misspelt setting would otherwise leave its default in force, unnoticed."""
    known = list(dict.fromkeys(known))
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name).lower(), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"there are: {', '.join(known)}"
            raise EmagError(f"{name} is not {what}; {hint}")


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML file of `name: value` lines. Plain names are read in any letter case."""
    try:
        document = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise EmagError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict | None):
        raise EmagError(f"{path}: it must hold `name: value` lines")
    return {
        str(name).lower() if str(name).isidentifier() else name: value
        for name, value in (document or {}).items()
    }
