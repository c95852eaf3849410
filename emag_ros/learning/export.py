"""Writes a training run's network as a model file, if ONNX Runtime agrees with torch on it."""

import json
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from torch import nn

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.core.models import FORMAT_VERSION, METADATA_KEY, Model, OnnxModel
from emag_ros.learning.detection.quantise import quantise
from emag_ros.learning.detection.stills import Still
from emag_ros.learning.forecast.calibration import is_calibrated
from emag_ros.learning.training.checkpoints import TRAINING_ONLY, Checkpoint
from emag_ros.learning.training.torch_model import TorchModel
from emag_ros.perception.scaling import working_size

# Humble's ONNX Runtime, the oldest that we support, reads these.
_OPSET, _IR_VERSION = 18, 9
_TOLERANCE = 2e-3  # of each output's largest value
_LARGE_MATRIX = 100_000  # weights


@dataclass(frozen=True)
class _Signature:
    network: nn.Module
    examples: list[dict[str, Array]]  # the first is traced; all are checked
    free_axes: dict[str, tuple[int, ...]]
    outputs: list[str]


def export(
    run: Path,
    path: Path,
    changes: Mapping[str, Any],
    int8_stills: Sequence[Still] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Export the moving average of the run's weights. `changes` amend its description.

    With `int8_stills` to calibrate on, a detector is made INT8.
    """
    checkpoint = Checkpoint.load(run)
    description = {**checkpoint.record["description"], **changes, "format_version": FORMAT_VERSION}
    if int8_stills and description["kind"] != "detector":
        raise EmagError(f"{run}: it trained a {description['kind']}, and INT8 is for detectors")
    if description["kind"] == "forecaster" and not is_calibrated(checkpoint):
        raise EmagError(f"{run}: it was interrupted before calibrating; run its emag train again")
    signature = _signature(description)
    average = checkpoint.parts["average"].items()
    signature.network.load_state_dict({k: v for k, v in average if not k.startswith(TRAINING_ONLY)})
    signature.network.eval()
    halved = _round_large_matrices(signature.network) if description["kind"] == "detector" else []
    with new_file(path, overwrite, keep_partial=False) as temporary:
        model = _to_onnx(signature)
        _store_as_float16(model, halved)
        onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(description)})
        temporary.write_bytes(model.SerializeToString())
        exported = OnnxModel(temporary, description["kind"], "cpu")
        for example in signature.examples:
            check_agreement(TorchModel(signature.network, description), exported, example)
        if int8_stills:
            quantise(temporary, temporary, int8_stills)


def check_agreement(original: Model, exported: Model, inputs: Mapping[str, Array]) -> None:
    """Refuse a model file whose outputs aren't the network's."""
    pairs = zip(original.run(inputs), exported.run(inputs), strict=True)
    for number, (wanted, got) in enumerate(pairs):
        difference = np.abs(wanted - got).max()
        if not difference <= _TOLERANCE * np.abs(wanted).max() + 1e-6:
            raise EmagError(
                f"not exported: ONNX Runtime and torch differ by {difference:.3g} "
                f"in output {number}"
            )


def _round_large_matrices(network: nn.Module) -> list[str]:
    """Round them to float16 in place, which halves a Transformer's file. Returns their names."""
    names = []
    for name, weight in network.state_dict().items():
        if weight.ndim == 2 and weight.numel() > _LARGE_MATRIX:
            weight.copy_(weight.half())
            names.append(name)
    return names


def _store_as_float16(model: onnx.ModelProto, names: Sequence[str]) -> None:
    """The runtime casts these weights back as it loads the file, and computes in float32."""
    graph = model.graph
    for node in graph.node:
        node.input[:] = [f"{name}.float" if name in names else name for name in node.input]
    for stored in graph.initializer:
        if (name := stored.name) in names:
            half = onnx.numpy_helper.to_array(stored).astype(np.float16)
            stored.CopyFrom(onnx.numpy_helper.from_array(half, name))
            cast = onnx.helper.make_node(
                "Cast", [name], [f"{name}.float"], to=onnx.TensorProto.FLOAT
            )
            graph.node.insert(0, cast)


def _signature(description: Mapping[str, Any]) -> _Signature:
    # Each kind's libraries take seconds to import.
    if description["kind"] == "forecaster":
        from emag_ros.learning.catalogue import described

        network = described(description)
        batches = [network.example_inputs(size) for size in (3, 1)]
        return _Signature(network, batches, dict.fromkeys(batches[0], (0,)), list(network.outputs))

    from emag_ros.learning.detection.accurate import WIDTH, PatchHead

    outputs = ["hands", "objects"]
    if description["kind"] == "teacher":
        rng = np.random.default_rng(0)
        grids = [rng.normal(size=(1, rows, 21, 2 * WIDTH)).astype(np.float32) for rows in (15, 18)]
        examples = [{"features": grid} for grid in grids]
        return _Signature(PatchHead(), examples, {"features": (1, 2)}, outputs)

    from emag_ros.learning.detection.networks import network_with
    from emag_ros.sample import Scene

    detector = network_with(description.get("backbone"))()
    sizes = [working_size(*shape, 220**2, detector.multiple) for shape in [(4, 3), (16, 9)]]
    examples = [{"image": Scene(0, size).render(1).image[None]} for size in sizes]
    return _Signature(detector, examples, {"image": (1, 2)}, outputs)


def _to_onnx(signature: _Signature) -> onnx.ModelProto:
    free = {
        name: dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
        for name, axes in signature.free_axes.items()
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about torch's own internals
        program = torch.onnx.export(
            signature.network,
            kwargs={name: torch.tensor(array) for name, array in signature.examples[0].items()},
            output_names=signature.outputs,
            dynamic_shapes=free,
            opset_version=_OPSET,
            # Unfused, the weights keep their torch names for `--from`. The runtime fuses them.
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # Fold the arithmetic on shapes, which would keep the runtime from fusing, but none on weights.
    weights = set(signature.network.state_dict())
    onnxscript.optimizer.fold_constants(
        program.model,
        onnx_shape_inference=True,
        should_fold=lambda node: (
            False if any(v and v.name in weights for v in node.inputs) else None
        ),
    )
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model: onnx.ModelProto = program.model_proto
    model.ir_version = _IR_VERSION
    # The exporter's notes hold stack traces, with the paths of whoever trained the model.
    graph = model.graph
    del graph.value_info[:]
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del item.metadata_props[:]
    return model
