"""Our message types for rosbags: today's, and those of the first releases."""

from functools import cache
from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

_DEFINITIONS = Path(__file__).parents[1] / "definitions"

# Messages change only by fields added at their ends. These are the first that 0.3.0 added.
_FIRST_ADDED = {"Hand": "has_box", "HandForecast": "problem", "EgoObservation": "frozen"}


@cache
def typestore() -> Typestore:
    """The standard message types, and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in _DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"emag_ros/msg/{path.stem}"))
    return store


@cache
def first_typestore() -> Typestore:
    """The same as 0.1.0 and 0.2.0 had them. Humble's bags don't hold their definitions."""
    types = dict(typestore().fielddefs)
    for name, first_added in _FIRST_ADDED.items():
        constants, fields = types[f"emag_ros/msg/{name}"]
        kept = [field for field, _ in fields].index(first_added)
        types[f"emag_ros/msg/{name}"] = constants, fields[:kept]
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store
