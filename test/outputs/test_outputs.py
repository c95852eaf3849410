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


def write_then_raise(path, error, text="new", **options):
    with new_file(path, overwrite=True, **options) as temporary:
        temporary.write_text(text)
        raise error


def test_the_file_appears_only_at_the_end(tmp_path):
    path = tmp_path / "déjà vu.jsonl"
    with new_file(path, overwrite=False) as temporary:
        temporary.write_text("new")
        assert (temporary.parent, temporary.suffix) == (tmp_path, ".jsonl")
        assert not path.exists()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "new"


def test_nothing_is_overwritten_unasked(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(EmagError, match=r"a\.txt.*--overwrite"), new_file(path, overwrite=False):
        pass
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("error", "options", "left"),
    [
        (KeyboardInterrupt, {}, "new"),
        (KeyboardInterrupt, {"text": ""}, "old"),
        (KeyboardInterrupt, {"keep_partial": False}, "old"),
        (ValueError, {}, "old"),
        (FileNotFoundError, {}, "old"),
    ],
)
def test_what_is_left_after_an_interrupt_or_an_error(tmp_path, error, options, left):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(error):
        write_then_raise(path, error, **options)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == left


@pytest.mark.parametrize(("name", "cause"), [("gone/a.txt", "can't be written"), ("", "regular")])
def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path, name, cause):
    with pytest.raises(EmagError, match=cause), new_file(tmp_path / name, overwrite=True):
        pytest.fail("the work began")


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
