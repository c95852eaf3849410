import gc

import pytest
from commands import emag, emag_here
from media import write_video

from emag_ros.sample import Scene

SMALL = {
    "paper": "width=32 depth=1 side=32 freeze=true",
    "seq2seq": "width=32 hidden=32",
    "oct": "width=32 depth=1 decoder_depth=1 side=32",
    "i3d": "backbone=resnet18 side=32 inflate_from=4 freeze=true steps=30 learning_rate=3e-4",
}


@pytest.fixture(scope="session", autouse=True)
def rare_garbage_collection():
    """With torch loaded, the collector takes a tenth of the time that exporting does."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    yield
    gc.set_threshold(*usual)


@pytest.fixture(scope="session")
def shifts(tmp_path_factory):
    """A clip list of three rendered videos: two to train on, and one held out."""
    folder = tmp_path_factory.mktemp("shifts")
    for seed in range(3):
        scene = Scene(seed, (256, 192))
        write_video(
            folder / f"shift{seed}.mp4", [scene.render(i / 15).image for i in range(90)], fps=15
        )
    (folder / "clips.csv").write_text("clip,split\nshift0,val\nshift1,train\nshift2,train\n")
    return folder / "clips.csv"


@pytest.fixture(scope="session")
def prepared(shifts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    emag("prepare", shifts, "--out", folder, "--cores", 2, "--pictures")
    return folder


@pytest.fixture(scope="session")
def model_file(prepared, downloaded, tmp_path_factory):
    """Trains and exports a small one of the paper's systems, once. Its run is beside the file."""
    resnet = pytest.importorskip("emag_ros.learning.published.resnet").ResNet
    folder, whole = tmp_path_factory.mktemp("published"), resnet.__init__

    def shortened(self, *arguments):
        """A stage's first block has every kind of layer, and the others only take time."""
        whole(self, *arguments)
        for stage in self.stages:
            del stage[1:]

    def trained(network):
        if network != "seq2seq":
            downloaded("timm/resnet18.a1_in1k")
        path, run = folder / f"{network}.onnx", folder / network
        if not path.exists():
            settings = f"steps=100 batch_size=8 learning_rate=3e-3 {SMALL[network]}".split()
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(resnet, "__init__", shortened)
                emag_here(
                    "train", network, prepared, "--out", run, *(f"--set={s}" for s in settings)
                )
                emag_here("export", run, "--out", path)
        return path

    return trained
