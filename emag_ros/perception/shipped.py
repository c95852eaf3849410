"""Finds the model file of a detector that is given by name or by path."""

from pathlib import Path

from emag_ros.core.models import WEIGHTS, may_use_gpu

_STEMS = {"fast": "detector", "accurate": "accurate"}


def detector_path(choice: str | Path | None, device: str = "auto") -> Path:
    """The file to run: a shipped detector is INT8 on a CPU, and float on a GPU.

    With no choice, or `default`, it is `fast` on a CPU and `accurate` on a GPU.
    """
    name = str(choice or "default").lower()
    if choice and name not in (*_STEMS, "default"):
        return Path(choice).expanduser()
    on_gpu = may_use_gpu(device)
    if name == "default":
        name = "accurate" if on_gpu else "fast"
    return WEIGHTS / f"{_STEMS[name]}{'' if on_gpu else '_int8'}.onnx"


def float_detector_path(choice: str | Path) -> Path:
    """The file to train further, which can't be INT8. Here `default` is `fast`."""
    name = str(choice).lower().replace("default", "fast")
    return WEIGHTS / f"{_STEMS[name]}.onnx" if name in _STEMS else Path(choice).expanduser()
