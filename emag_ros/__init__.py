"""Forecasts of where a camera wearer's hands will be over the next second."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emag_ros.core.camera import Camera
    from emag_ros.core.errors import EmagError
    from emag_ros.forecasting.forecast import Forecast, Status
    from emag_ros.pipeline import Pipeline

# The generated `emag_ros.msg` is installed apart, and a checkout would hide it.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = ["Camera", "EmagError", "Forecast", "Pipeline", "Status"]

_HOMES = {
    "Camera": "core.camera",
    "EmagError": "core.errors",
    "Forecast": "forecasting.forecast",
    "Pipeline": "pipeline",
    "Status": "forecasting.forecast",
}


def __getattr__(name: str) -> Any:
    """Import on first use: a subscriber to `emag_ros.msg` needs neither OpenCV nor ONNX Runtime."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
