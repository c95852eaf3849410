"""The message writer on rclpy's classes."""

import importlib
from functools import cache
from typing import Any

from emag_ros.messages.writing import MessageWriter


@cache
def message_class(type_name: str) -> Any:
    """The class of `package/Name` or `package/msg/Name`; ImportError if it isn't installed."""
    package, *_, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


MESSAGES = MessageWriter(message_class)
