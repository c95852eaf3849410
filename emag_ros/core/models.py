"""Model files: ONNX networks that describe themselves, and the device that runs them."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import onnxruntime

from emag_ros.core.arrays import Array
from emag_ros.core.descriptions import Description, DetectorDescription, ForecasterDescription
from emag_ros.core.errors import EmagError, check_version
from emag_ros.core.providers import Providers, gpu_providers, is_gpu_offered

FORMAT_VERSION = 1
METADATA_KEY = "emag"  # holds the description, as JSON
WEIGHTS = Path(__file__).parents[1] / "weights"

_DESCRIPTIONS: dict[str, type[Description]] = {
    "detector": DetectorDescription,
    "teacher": DetectorDescription,
    "forecaster": ForecasterDescription,
}
_CPU: Providers = [("CPUExecutionProvider", {})]


class Model(Protocol):
    """A network, whether it is a file's or is still being trained."""

    @property
    def description(self) -> Mapping[str, Any]:
        """All that it says about itself, which `core.descriptions` gives types to."""

    @property
    def device(self) -> str:
        """The device that runs it: cpu, cuda or tensorrt."""

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Run it on named inputs. They and the outputs have a leading batch axis."""


class OnnxModel:
    """A model file of the given kind, run on one thread of ONNX Runtime.

    Under `auto`, a forecaster without a CNN stays on the CPU, where it is spared the copies.
    """

    def __init__(self, path: Path, kind: str, device: str = "auto") -> None:
        wants_gpu = is_gpu_offered(device)
        self._session = _open_session(path, _CPU)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.description = read_description(path, metadata, kind)
        typed = _DESCRIPTIONS[kind].of(self.description)
        is_small = isinstance(typed, ForecasterDescription) and not typed.reads_pictures
        if wants_gpu and not (is_small and device == "auto"):
            self._session = _open_session(path, gpu_providers(device, path, typed))
        self.device = self._session.get_providers()[0].removesuffix("ExecutionProvider").lower()
        if device not in ("auto", self.device):
            raise EmagError(
                f"device {device}: ONNX Runtime could not start it; check that the driver and "
                "the CUDA, cuDNN and TensorRT libraries match this onnxruntime-gpu"
            )

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Run it on named inputs. They and the outputs have a leading batch axis."""
        return self._session.run(None, inputs)


@cache
def may_use_gpu(device: str) -> bool:
    """Whether networks run on a GPU under `device`. For `auto` only an attempt can tell."""
    if device != "auto" or not is_gpu_offered(device):
        return is_gpu_offered(device)
    return OnnxModel(WEIGHTS / "detector.onnx", "detector").device != "cpu"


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
    try:
        _DESCRIPTIONS[kind].of(description)
    except EmagError as error:
        raise EmagError(f"{path}: its '{METADATA_KEY}' metadata {error}") from error
    return description


def _open_session(path: Path, providers: Providers) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise EmagError(f"{path}: no such model file")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool would spin on cores that the robot needs
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(str(path), options, providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        cause = str(error).splitlines()[0].rpartition("failed:")[2].strip()
        raise EmagError(f"{path}: not an ONNX model that can be run: {cause}") from error
