"""Makes a detector's model file INT8, which a CPU runs faster."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.core.models import OnnxModel
from emag_ros.learning.detection import int8_graph
from emag_ros.learning.detection.scoring import finder, score_stills
from emag_ros.learning.detection.stills import Still
from emag_ros.perception.detector import Detector

_CALIBRATION_STILLS, _TRANSFORMER_STILLS = 128, 32
_CHECKED_STILLS = 400
_LARGEST_LOSS = 0.03  # of hand F1


class QuantisationError(EmagError):
    """The INT8 model is clearly worse than the float one."""


def quantise(source: Path, path: Path, stills: Sequence[Still]) -> None:
    """Write the model in `source` to `path` as INT8, unless that makes it worse on `stills`."""
    original = Detector(OnnxModel(source, "detector", "cpu"))
    order = np.random.default_rng(0).permutation(len(stills)).tolist()
    images = [original.shrink(stills[index].read()) for index in order[:_CALIBRATION_STILLS]]
    with (
        tempfile.TemporaryDirectory() as folder,
        new_file(path, overwrite=True, keep_partial=False) as temporary,
    ):
        fused = Path(folder, "fused.onnx")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(fused)  # batch norms go into their convolutions
        onnxruntime.InferenceSession(str(source), options, ["CPUExecutionProvider"])
        model = onnx.load(fused)
        logging.disable(logging.WARNING)  # it advises the fusing that has just been done
        try:
            if any(node.op_type == "Softmax" for node in model.graph.node):
                _quantise_transformer(model, temporary, images)
            else:
                _quantise_convolutions(model, temporary, images)
        finally:
            logging.disable(logging.NOTSET)
        _drop_unused_opsets(temporary)

        checked = [stills[index] for index in order[-_CHECKED_STILLS:]]
        before, after = (
            score_stills(finder(detector), checked)["hand F1"]
            for detector in (original, Detector(OnnxModel(temporary, "detector", "cpu")))
        )
        if after < before - _LARGEST_LOSS:
            raise QuantisationError(f"INT8 takes hand F1 from {before:.3f} to {after:.3f}")


def _drop_unused_opsets(path: Path) -> None:
    """ONNX Runtime lists every opset that it knows, and an older release refuses the newer ones."""
    model = onnx.load(path)
    used = {node.domain for node in model.graph.node}
    kept = [opset for opset in model.opset_import if opset.domain in used]
    model.ClearField("opset_import")
    model.opset_import.extend(kept)
    onnx.save(model, path)


def _quantise_transformer(model: onnx.ModelProto, path: Path, images: Sequence[Array]) -> None:
    """A token's range varies too much from picture to picture to be fixed, so each run finds it."""
    int8_graph.level_channels(model, images[:_TRANSFORMER_STILLS])
    onnx.save(model, path)
    quantization.quantize_dynamic(
        path,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=int8_graph.SEVEN_BITS,
    )


def _quantise_convolutions(model: onnx.ModelProto, path: Path, images: Sequence[Array]) -> None:
    """The ranges of the activations are those on `images`."""
    left_float = _from_last_convolution(model) + int8_graph.near_outliers(model, images)
    int8_graph.round_weights(model, left_float, images)
    onnx.save(model, path)
    quantization.quantize_static(
        path,
        path,
        _Calibration(images),
        op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
        nodes_to_exclude=left_float,
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=int8_graph.SEVEN_BITS,
        extra_options={"CalibMovingAverage": True},
    )


def _from_last_convolution(model: onnx.ModelProto) -> list[str]:
    """The nodes that make coordinates, for which 256 levels are too few."""
    nodes = list(model.graph.node)
    last = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    return [node.name for node in nodes[last:]]


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Sequence[Array]) -> None:
        self._images = iter(images)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"image": image[None]} for image in self._images), None)
