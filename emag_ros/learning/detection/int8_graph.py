"""Readies a float ONNX graph for INT8, from what its layers see on some pictures."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
import onnxruntime

from emag_ros.core.arrays import Array

SEVEN_BITS = True  # for weights: without VNNI, sums of 8-bit ones saturate

_WEIGHT_LEVELS = 64  # each side of zero, in seven bits
_LARGEST_CREST = 20  # a map's peak over its deviation


def level_channels(model: onnx.ModelProto, images: Sequence[Array]) -> None:
    """Move part of each layer norm's gain into the matrix after it (Xiao et al., 2023).

    The result is the same, but a few large channels no longer take all of the 256 levels.
    """
    nodes, weights = model.graph.node, _Weights(model)
    norms = {node.output[0]: node for node in nodes if node.op_type == "LayerNormalization"}
    layers = [node for node in nodes if node.op_type == "MatMul" and node.input[0] in norms]
    inputs = _probe(model, [layer.input[0] for layer in layers], images)
    peaks = np.mean([[np.abs(tokens).max((0, 1)) for tokens in each] for each in inputs], axis=0)
    for layer, peak in zip(layers, peaks, strict=True):
        matrix = weights[layer.input[1]]
        moved = np.sqrt((peak + 1e-3) / (np.abs(matrix).max(axis=1) + 1e-4))
        weights[layer.input[1]] = matrix * moved[:, None]
        for name in norms[layer.input[0]].input[1:]:
            weights[name] = weights[name] / moved


def round_weights(
    model: onnx.ModelProto, left_float: Sequence[str], images: Sequence[Array]
) -> None:
    """Round them in place as the quantiser will, and take the mean error out of the biases.

    Rectified inputs are all positive, so that error would shift whole maps (Nagel et al., 2019).
    """
    weights = _Weights(model)
    layers = [n for n in model.graph.node if n.op_type == "Conv" and n.name not in left_float]
    inputs = _probe(model, [layer.input[0] for layer in layers], images)
    means = zip(*([maps.mean((0, 2, 3)) for maps in each] for each in inputs), strict=True)
    for layer, mean in zip(layers, means, strict=True):
        weight, bias = (weights[name] for name in layer.input[1:])
        step = np.abs(weight).max((1, 2, 3), keepdims=True) / _WEIGHT_LEVELS + 1e-12
        rounded = np.round(weight / step) * step
        # A depthwise kernel reads one channel, and any other reads them all.
        read = np.mean(mean, axis=0).reshape(-1, weight.shape[1], 1, 1)
        shift = ((rounded - weight) * read).sum((1, 2, 3))
        weights[layer.input[1]], weights[layer.input[2]] = rounded, bias - shift


def near_outliers(model: onnx.ModelProto, images: Sequence[Array]) -> list[str]:
    """The nodes that write or read a signed map whose peaks, on the hands, dwarf the rest of it.

    One scale serves a whole map, so the rest would be left with a handful of levels.
    """
    nodes = model.graph.node
    rectified = {node.input[0] for node in nodes if node.op_type == "Relu"}
    names = [n.output[0] for n in nodes if n.op_type == "Conv" and n.output[0] not in rectified]
    names += [n.output[0] for n in nodes if n.op_type == "Add" and set(n.input) & set(names)]
    crests = [
        [np.abs(maps).max() / maps.std() for maps in each] for each in _probe(model, names, images)
    ]
    peaked = set(np.array(names)[np.mean(crests, axis=0) > _LARGEST_CREST])
    return [node.name for node in nodes if peaked & {*node.input, *node.output}]


def _probe(
    model: onnx.ModelProto, names: Sequence[str], images: Sequence[Array]
) -> Iterator[list[Array]]:
    """The named maps inside the network, for each image."""
    probe = copy.deepcopy(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in set(names))
    session = onnxruntime.InferenceSession(
        probe.SerializeToString(), None, ["CPUExecutionProvider"]
    )
    return (session.run(names, {"image": image[None]}) for image in images)


class _Weights:
    """A model's stored tensors as arrays, by name."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._stored = {tensor.name: tensor for tensor in model.graph.initializer}

    def __getitem__(self, name: str) -> Array:
        return onnx.numpy_helper.to_array(self._stored[name])

    def __setitem__(self, name: str, values: Array) -> None:
        self._stored[name].CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float32), name))
