import pytest
from commands import emag
from media import write_video

from emag_ros.sample import Scene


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
