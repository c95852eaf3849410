import json

import numpy as np
import onnxruntime
import pytest

from emag_ros import EmagError, Pipeline
from emag_ros.core.descriptions import DetectorDescription
from emag_ros.core.models import WEIGHTS, may_use_gpu
from emag_ros.core.providers import tensorrt_options
from emag_ros.forecasting.prediction import SHIPPED_FORECASTER
from emag_ros.perception.scaling import working_size
from emag_ros.perception.shipped import detector_path, float_detector_path


def edited(source, path, old, new):
    """Same length, so that the protobuf stays whole."""
    data = source.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))
    return path


def test_a_missing_or_cut_file_is_named(tmp_path):
    path = tmp_path / "model.onnx"
    with pytest.raises(EmagError, match=r"model\.onnx: no such model file"):
        Pipeline(detector_model=path)
    path.write_bytes(float_detector_path("fast").read_bytes()[:100_000])
    with pytest.raises(EmagError, match=r"^[^\n]*model\.onnx: not an ONNX model[^\n]*$"):
        Pipeline(detector_model=path)


def test_a_model_of_another_kind_or_maker_is_refused(tmp_path):
    with pytest.raises(EmagError, match="a forecaster model, where a detector"):
        Pipeline(detector_model=SHIPPED_FORECASTER)
    foreign = edited(float_detector_path("fast"), tmp_path / "a.onnx", b'"kind"', b'"sort"')
    with pytest.raises(EmagError, match="not an emag_ros model"):
        Pipeline(detector_model=foreign)
    incomplete = edited(float_detector_path("fast"), tmp_path / "b.onnx", b'"area"', b'"size"')
    with pytest.raises(EmagError, match="lacks area"):
        Pipeline(detector_model=incomplete)


def test_a_newer_format_is_refused_by_name(tmp_path):
    newer = edited(
        SHIPPED_FORECASTER, tmp_path / "m.onnx", b'"format_version": 1', b'"format_version": 7'
    )
    with pytest.raises(EmagError, match=r"m\.onnx: format version 7 is newer"):
        Pipeline(forecast_model=newer)


def test_ones_own_detector_brings_its_own_threshold(tmp_path, sample):
    threshold = json.dumps(Pipeline().perception.detector.hand_threshold).encode()
    old, new = (
        b'"hand_threshold": ' + value for value in (threshold, b"2.".ljust(len(threshold), b"0"))
    )
    strict = edited(float_detector_path("fast"), tmp_path / "strict.onnx", old, new)
    assert Pipeline(detector_model=strict).update(sample[0].image, 0).hands == {}


@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="there is a GPU build"
)
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_an_unusable_gpu_is_an_error_that_says_why(device):
    with pytest.raises(EmagError, match=f"device {device}: .* onnxruntime-gpu"):
        Pipeline(device=device)
    assert Pipeline(device="auto").perception.detector.model.device == "cpu"


def test_a_gpu_gives_the_cpus_forecast(sample):
    on_gpu = Pipeline(device="auto", detector_model="fast")
    if on_gpu.perception.detector.model.device == "cpu":
        pytest.skip("no usable GPU")
    forecasts = [
        p.update(sample[0].image, 0)
        for p in (on_gpu, Pipeline(device="cpu", detector_model=float_detector_path("fast")))
    ]
    assert np.allclose(*(forecast.right.waypoints[-1].xy for forecast in forecasts), atol=0.5)


@pytest.mark.parametrize("path", sorted(WEIGHTS.glob("*.onnx")), ids=lambda path: path.name)
def test_shipped_models_hold_no_trace_of_the_machine_that_made_them(path):
    assert b"site-packages" not in path.read_bytes()


def test_a_description_of_the_wrong_types_is_refused(tmp_path):
    odd = edited(
        SHIPPED_FORECASTER, tmp_path / "m.onnx", b'"horizons": [0.25', b'"horizons": ["25"'
    )
    with pytest.raises(EmagError, match=r"m\.onnx: .* has '25' for horizons"):
        Pipeline(forecast_model=odd)


@pytest.mark.parametrize(
    ("name", "file"),
    [("", "detector_int8"), ("Fast", "detector_int8"), ("accurate", "accurate_int8")],
)
def test_a_cpu_gets_the_int8_file_of_a_named_detector(name, file):
    assert detector_path(name, "cpu") == WEIGHTS / f"{file}.onnx"


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="there is a GPU build"
)
def test_a_gpu_build_whose_cuda_does_not_start_gets_the_cpus_detector(monkeypatch):
    offered = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    may_use_gpu.cache_clear()
    assert detector_path(None, "auto").name == "detector_int8.onnx"
    assert detector_path(None, "cuda").name == "accurate.onnx"
    assert detector_path("fast", "cuda").name == "detector.onnx"
    may_use_gpu.cache_clear()


def test_tensorrt_keeps_one_engine_for_each_content_and_any_usual_aspect(tmp_path):
    description, caches = DetectorDescription(256 * 256, 14, 0.5, 0.5), set()
    for content in b"first", b"retrained", b"first":
        (tmp_path / "m.onnx").write_bytes(content)
        options = tensorrt_options(tmp_path / "m.onnx", description)
        caches.add(options["trt_engine_cache_path"])
    assert len(caches) == 2
    low, high = (int(options[f"trt_profile_{b}_shapes"].split("x")[1]) for b in ("min", "max"))
    for size in (640, 480), (1080, 1920), (2000, 500):
        assert all(low <= side <= high for side in working_size(*size, 256 * 256, 14))
