"""Fixtures that tests in several folders use."""

from pathlib import Path

import cv2
import hypothesis
import pytest
from media import write_bag
from scenes import RATE, SIZE

from emag_ros import Pipeline
from emag_ros.bench.machine import isolate_dds
from emag_ros.sample import Scene

isolate_dds()
cv2.setNumThreads(1)
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The training tests take as long as all the others, and share few fixtures with them."""
    for item in items:
        lane = "learning" if item.nodeid.startswith("test/learning") else "rest"
        item.add_marker(pytest.mark.xdist_group(lane))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real footage and bags, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}")
    return folder


@pytest.fixture(scope="session")
def scene():
    return Scene(0, SIZE)


@pytest.fixture(scope="session")
def sample(scene):
    """Four seconds of the rendered scene, with its truth."""
    return [scene.render(index / RATE) for index in range(4 * RATE)]


@pytest.fixture(scope="session")
def results(sample):
    """The observation and the forecast of each frame of the sample."""
    pipeline = Pipeline()
    observations = [pipeline.perception.update(f.image, 1 + i / RATE) for i, f in enumerate(sample)]
    return [(seen, pipeline.forecaster.update(seen, i)) for i, seen in enumerate(observations)]


@pytest.fixture(scope="session")
def sample_bag(sample, tmp_path_factory):
    """The sample's first 45 frames without loss, stamped as in `results`."""
    stamps = [round((1 + index / RATE) * 1e9) for index in range(45)]
    path = tmp_path_factory.mktemp("bags") / "sample"
    return write_bag(path, [frame.image for frame in sample[:45]], stamps)


@pytest.fixture(scope="session")
def downloaded():
    """Skips a test whose pretrained network is not in Hugging Face's cache."""
    hub = pytest.importorskip("huggingface_hub")

    def require(name):
        if not isinstance(hub.try_to_load_from_cache(name, "model.safetensors"), str):
            pytest.skip(f"{name} has not been downloaded")

    return require
