"""The devices that can run a model. `ros2 launch` reads this where ONNX Runtime isn't installed."""

# Each device's providers, best first. TensorRT takes minutes to build an engine, so not in `auto`.
PROVIDERS = {
    "auto": ["CUDAExecutionProvider", "CPUExecutionProvider"],
    "cpu": ["CPUExecutionProvider"],
    "cuda": ["CUDAExecutionProvider"],
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider"],
}
DEVICES = tuple(PROVIDERS)
