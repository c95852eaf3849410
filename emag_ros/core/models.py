"""Model files: ONNX networks that describe themselves, and the device that runs them."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime

from emag_ros.core.arrays import Array
from emag_ros.core.devices import DEVICES, PROVIDERS
from emag_ros.core.errors import EmagError, check_version

FORMAT_VERSION = 1
METADATA_KEY = "emag"  # holds the description, as JSON
WEIGHTS = Path(__file__).parents[1] / "weights"

_FOR_BOXES = ("area", "multiple", "hand_threshold", "object_threshold")
_NEEDED = {"detector": _FOR_BOXES, "teacher": _FOR_BOXES, "forecaster": ("lags", "horizons")}

_ENGINE_CACHE = Path.home() / ".cache" / "emag_ros" / "tensorrt"


class Model(Protocol):
    """A network, whether it is a file's or is still being trained."""

    @property
    def description(self) -> Mapping[str, Any]:
        """Its kind, and what it expects of its inputs."""

    @property
    def device(self) -> str:
        """What runs it: cpu, cuda or tensorrt."""

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Named inputs to outputs, all with a leading batch axis."""


class OnnxModel:
    """A model file of the given kind, run on one thread of ONNX Runtime."""

    def __init__(self, path: Path, kind: str, device: str = "auto") -> None:
        self._session = _open_session(path, device)
        self.device = _device_name(self._session.get_providers()[0])
        if device not in ("auto", self.device):
            raise EmagError(
                f"device {device}: ONNX Runtime could not start it; check that the driver and "
                "the CUDA, cuDNN and TensorRT libraries match this onnxruntime-gpu"
            )
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.description = read_description(path, metadata, kind)
        self._bound = None if self.device == "cpu" else BoundBuffers(self._session, "cuda")

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Named inputs to outputs, all with a leading batch axis."""
        return self._bound.run(inputs) if self._bound else self._session.run(None, inputs)


class BoundBuffers:
    """Runs a session on inputs that stay allocated in a device's memory from frame to frame."""

    def __init__(self, session: onnxruntime.InferenceSession, memory: str) -> None:
        self._session, self._memory = session, memory
        self._binding = session.io_binding()
        self._buffers: dict[str, onnxruntime.OrtValue] = {}
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Buffers are made anew only when a shape changes."""
        with self._lock:
            for name, array in inputs.items():
                if name in self._buffers and tuple(self._buffers[name].shape()) == array.shape:
                    self._buffers[name].update_inplace(np.ascontiguousarray(array))
                    continue
                self._buffers[name] = onnxruntime.OrtValue.ortvalue_from_numpy(
                    array.copy(), self._memory
                )
                self._binding.bind_ortvalue_input(name, self._buffers[name])
                for output in self._session.get_outputs():
                    self._binding.bind_output(output.name, self._memory)
            self._session.run_with_iobinding(self._binding)
            return [np.array(output) for output in self._binding.copy_outputs_to_cpu()]


def may_use_gpu(device: str) -> bool:
    """Whether `device` can mean a GPU with this build of ONNX Runtime."""
    return _providers(device)[0][0] != "CPUExecutionProvider"


def read_description(path: Path, metadata: Mapping[str, str], kind: str) -> dict[str, Any]:
    """The description in an ONNX file's metadata, which must be of `kind` and of a known format."""
    try:
        description: dict[str, Any] = json.loads(metadata[METADATA_KEY])
        check_version(path, description["format_version"], FORMAT_VERSION)
        found = description["kind"]
    except (KeyError, TypeError, ValueError) as error:
        raise EmagError(
            f"{path}: not an emag_ros model: its '{METADATA_KEY}' metadata is missing or damaged"
        ) from error
    if found != kind:
        raise EmagError(f"{path}: this is a {found} model, where a {kind} model is needed")
    if missing := [name for name in _NEEDED[kind] if name not in description]:
        raise EmagError(f"{path}: its '{METADATA_KEY}' metadata lacks {', '.join(missing)}")
    return description


def _open_session(path: Path, device: str) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise EmagError(f"{path}: no such model file")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool would spin on cores that the robot needs
    options.log_severity_level = 3
    providers = _providers(device)
    try:
        return onnxruntime.InferenceSession(str(path), options, providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        cause = str(error).splitlines()[0].rpartition("failed:")[2].strip()
        raise EmagError(f"{path}: not an ONNX model that can be run: {cause}") from error


def _providers(device: str) -> list[tuple[str, dict[str, Any]]]:
    if device not in PROVIDERS:
        raise EmagError(f"device {device}: choose one of {', '.join(DEVICES)}")
    available = onnxruntime.get_available_providers()
    if device != "auto" and PROVIDERS[device][0] not in available:
        raise EmagError(
            f"device {device}: this ONNX Runtime was built without it; "
            "install onnxruntime-gpu in place of onnxruntime"
        )
    options: dict[str, dict[str, Any]] = {
        "TensorrtExecutionProvider": {
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(_ENGINE_CACHE),
        }
    }
    if device == "tensorrt":
        _ENGINE_CACHE.mkdir(parents=True, exist_ok=True)
    return [(name, options.get(name, {})) for name in PROVIDERS[device] if name in available]


def _device_name(provider: str) -> str:
    return provider.removesuffix("ExecutionProvider").lower()
