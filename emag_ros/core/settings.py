"""Settings declared once, as dataclass fields with a default, a range and a description.

Checking, ROS parameters, training recipes and the reference pages all follow from those.
"""

import dataclasses
import difflib
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml

from emag_ros.core.errors import EmagError

Value = TypeVar("Value")
Self = TypeVar("Self", bound="Settings")

_log = logging.getLogger(__name__)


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
        value = _converted(value, type(self.default))
        if type(value) is not type(self.default):
            kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
            raise EmagError(f"{name} is {value!r}: it must be {kind[type(self.default)]}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise EmagError(f"{name} is {value}: it must be {self.limits[0]} to {self.limits[1]}")
        if self.choices and (value := str(value).lower()) not in self.choices:
            raise EmagError(f"{name} is {value!r}: it must be one of {', '.join(self.choices)}")
        return value


def _converted(value: Any, kind: type) -> Any:
    """`value` as that type, if it means the same there. YAML reads 1e4 as text, for one."""
    if kind is bool and isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower(), value)
    if kind in (int, float) and type(value) in (int, float, str) and type(value) is not kind:
        with suppress(ValueError, OverflowError):
            if kind is float or float(value).is_integer():
                return kind(float(value))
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
    def declarations(cls, names: Iterable[str] = ()) -> dict[str, Setting]:
        """Every setting, by name. A class with named groups adds those that `names` mention."""
        fields = dataclasses.fields(cls)
        return {
            each.name: each.metadata["setting"] for each in fields if "setting" in each.metadata
        }

    def values(self) -> dict[str, Any]:
        """Every setting's value, by name."""
        return {name: getattr(self, name) for name in self.declarations()}

    def updated(self: Self, values: Mapping[str, Any]) -> Self:
        """A copy with some values changed."""
        refuse_unknown(values, self.declarations(values))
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
        document = _Loader(path).get_single_data()
    except yaml.YAMLError as error:
        raise EmagError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict | None):
        raise EmagError(f"{path}: it must hold `name: value` lines")
    return {
        str(name).lower() if str(name).isidentifier() else name: value
        for name, value in (document or {}).items()
    }


class _Loader(yaml.SafeLoader):
    """Reads 010 as ten, not as octal, and joins a section that is written twice, as ROS does."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.read_bytes())
        self.name = str(path)
        self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page

    def construct_yaml_int(self, node: yaml.ScalarNode) -> int:
        is_padded = re.fullmatch(r"[-+]?0\d+", node.value)
        return int(node.value) if is_padded else super().construct_yaml_int(node)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        earlier: dict[str, yaml.Node] = {}
        for key, value in node.value:
            before = earlier.get(name := str(key.value))
            if isinstance(before, yaml.MappingNode) and isinstance(value, yaml.MappingNode):
                value.value = before.value + value.value
            elif before is not None:
                line = key.start_mark.line + 1
                _log.warning("%s: %s is set again on line %d, which counts", self.name, name, line)
            earlier[name] = value
        super().flatten_mapping(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
