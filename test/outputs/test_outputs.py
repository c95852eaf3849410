from pathlib import Path

import numpy as np
import pytest
from media import difference, picture

from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.outputs.video_writer import VideoWriter
from emag_ros.recordings.reader import open_recording


def read(path):
    with open_recording(path) as recording:
        return list(recording)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_a_clear_error(tmp_path):
    with (
        pytest.raises(EmagError, match=r"a\.mp4: can't be written: No space left"),
        new_file(tmp_path / "a.mp4", overwrite=False),
        VideoWriter(Path("/dev/full")) as video,
    ):
        video.write(picture(), 0)
    assert not list(tmp_path.iterdir())


def test_a_video_keeps_its_pace_when_stamps_stall_or_jump(tmp_path, caplog):
    with VideoWriter(tmp_path / "a.mp4") as video:
        for index, stamp in enumerate([100, 100.1, 100.3, 100.3, 7, 7.05, 1e9]):
            video.write(picture(8 * index), stamp)
    frames = read(tmp_path / "a.mp4")
    assert [frame.stamp for frame in frames] == pytest.approx([0, 0.1, 0.3, 0.5, 0.7, 0.75, 0.8])
    assert all(difference(frame.image, picture(8 * frame.index)) < 4 for frame in frames)
    assert not caplog.records


def test_odd_and_changing_sizes_are_fitted(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as video:
        video.write(picture(0, 127, 63), 0)
        video.write(picture(0, 200, 200), 0.1)
    odd, square = (frame.image for frame in read(tmp_path / "a.mp4"))
    assert odd.shape == square.shape == (64, 128, 3)
    assert difference(odd[:63, :127], picture(0, 127, 63)) < 5
    assert difference(square, np.pad(picture(0, 64, 64), [(0, 0), (32, 32), (0, 0)])) < 4


def test_an_interrupted_video_opens(tmp_path):
    def record():
        with new_file(tmp_path / "a.mp4", overwrite=False) as path, VideoWriter(path) as video:
            for index in range(5):
                video.write(picture(index), index / 30)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record()
    assert len(read(tmp_path / "a.mp4")) == 5
