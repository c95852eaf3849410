"""Which of ONNX Runtime's execution providers run a model on a device, and with what options."""

import hashlib
import math
from pathlib import Path
from typing import Any

import onnxruntime

from emag_ros.core.descriptions import Description, DetectorDescription
from emag_ros.core.devices import DEVICES, PROVIDERS
from emag_ros.core.errors import EmagError

Providers = list[tuple[str, dict[str, Any]]]

_ENGINE_CACHE = Path.home() / ".cache" / "emag_ros" / "tensorrt"


def is_gpu_offered(device: str) -> bool:
    """Whether `device` can mean a GPU with this ONNX Runtime. A device it lacks is refused."""
    if device not in PROVIDERS:
        raise EmagError(f"device {device}: choose one of {', '.join(DEVICES)}")
    is_built_in = PROVIDERS[device][0] in onnxruntime.get_available_providers()
    if not is_built_in and device != "auto":
        raise EmagError(
            f"device {device}: this ONNX Runtime was built without it; "
            "install onnxruntime-gpu in place of onnxruntime"
        )
    return is_built_in and device != "cpu"


def gpu_providers(device: str, path: Path, description: Description) -> Providers:
    """The providers of a GPU device for one model file, best first."""
    if hasattr(onnxruntime, "preload_dlls"):  # from 1.21; it finds pip's CUDA and cuDNN
        onnxruntime.preload_dlls()
    providers: Providers = [(name, {}) for name in PROVIDERS[device]]
    if device == "tensorrt":
        options = tensorrt_options(path, description)
        Path(options["trt_engine_cache_path"]).mkdir(parents=True, exist_ok=True)
        providers[0][1].update(options)
    return providers


def tensorrt_options(path: Path, description: Description) -> dict[str, Any]:
    """Options under which an engine is built once for each model."""
    # TensorRT tells engines apart by file and node names, which a retrained model shares.
    cache = _ENGINE_CACHE / hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    options = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
    if isinstance(description, DetectorDescription):
        # One engine for every aspect up to 4:1, or a camera's first frame would build another.
        multiples = math.sqrt(description.area) / description.multiple
        sides = {
            "min": max(math.floor(multiples / 2), 2),
            "opt": round(multiples),
            "max": math.ceil(multiples * 2),
        }
        for bound, count in sides.items():
            side = count * description.multiple
            options[f"trt_profile_{bound}_shapes"] = f"image:1x{side}x{side}x3"
    return options
