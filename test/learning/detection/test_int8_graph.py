import numpy as np
import onnxruntime
import pytest

onnx = pytest.importorskip("onnx")

from emag_ros.learning.detection import int8_graph  # noqa: E402


def graph(body, **weights):
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> g (float[] image) => (float[] out) {{ {body} }}'
    )
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.float32(values), name) for name, values in weights.items()
    )
    return model


def run(model, image):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"image": image[None]})[0]


def stored(model, name):
    return onnx.numpy_helper.to_array(next(t for t in model.graph.initializer if t.name == name))


@pytest.mark.parametrize("groups", [1, 8])
def test_rounded_weights_have_seven_bits_and_keep_each_maps_mean(groups):
    rng = np.random.default_rng(0)
    kernel = rng.normal(size=(8, 8 // groups, 3, 3))
    model = graph(f"out = Conv <group = {groups}> (image, w, b)", w=kernel, b=np.zeros(8))
    image = np.float32(rng.uniform(0, 1, (8, 40, 40)) + np.arange(8)[:, None, None])
    before = run(model, image)
    int8_graph.round_weights(model, [], [image])
    levels = 64 * stored(model, "w") / np.abs(kernel).max((1, 2, 3), keepdims=True)
    assert levels == pytest.approx(levels.round(), abs=1e-3)
    assert run(model, image).mean((2, 3)) == pytest.approx(before.mean((2, 3)), abs=2e-3)


def test_levelling_narrows_a_large_channel_and_changes_no_result():
    rng = np.random.default_rng(0)
    model = graph(
        "normed = LayerNormalization(image, gain, shift)  out = MatMul(normed, w)",
        gain=[100, *[1] * 7],
        shift=np.ones(8),
        w=rng.normal(size=(8, 20)),
    )
    tokens = rng.normal(size=(50, 8)).astype(np.float32)
    before = run(model, tokens)
    int8_graph.level_channels(model, [tokens])
    assert run(model, tokens) == pytest.approx(before, abs=1e-3)
    assert stored(model, "gain")[0] < 25 * np.median(stored(model, "gain"))
