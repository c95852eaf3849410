import subprocess
import sys

import cv2
import numpy as np
import pytest
from media import difference, picture
from PIL import Image

from emag_ros.core.errors import EmagError
from emag_ros.recordings.reader import find_recordings, open_recording


def save(path, image):
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


def test_frames_come_in_natural_order_at_fps(tmp_path):
    for index, name in enumerate(["frame_1.png", "Frame_2.PNG", "frame_10.bmp", "frame_11 é.png"]):
        save(tmp_path / name, picture(index))
    for name in ["._frame_1.png", "notes.txt"]:
        (tmp_path / name).write_text("no frame")
    with open_recording(tmp_path, fps=4) as recording:
        frames = list(recording)
    assert (recording.frame_count, recording.dropped) == (4, 0)
    assert [frame.stamp for frame in frames] == [0, 0.25, 0.5, 0.75]
    assert all(np.array_equal(frame.image, picture(frame.index)) for frame in frames)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    Image.fromarray(picture()[..., ::-1]).save(tmp_path / "0.jpg", exif=exif, quality=95)
    [frame] = open_recording(tmp_path)
    assert difference(frame.image, np.rot90(picture(), -1)) < 2


def test_bad_frames_are_counted_logged_once_and_leave_gaps(tmp_path, caplog):
    for index in (0, 3):
        save(tmp_path / f"{index}.png", picture())
    (tmp_path / "1.png").write_text("no frame")
    (tmp_path / "2.png").symlink_to("gone.png")
    with open_recording(tmp_path, fps=10) as recording:
        assert [(frame.index, frame.stamp) for frame in recording] == [(0, 0), (3, 0.3)]
    assert recording.dropped == 2
    [line] = caplog.messages
    assert "dropped frame 1" in line
    assert "1.png" in line


def test_no_usable_frame_is_an_error(tmp_path):
    with pytest.raises(EmagError, match="holds no images"):
        open_recording(tmp_path)
    (tmp_path / "0.png").touch()
    with pytest.raises(EmagError, match=r"no usable frame: 0\.png"):
        list(open_recording(tmp_path))


@pytest.mark.parametrize("fps", [0, -1, 1001, float("nan")])
def test_fps_out_of_range_is_refused(tmp_path, fps):
    with pytest.raises(EmagError, match=f"fps is {fps}"):
        open_recording(tmp_path, fps=fps)


def test_recordings_are_found_below_a_folder(tmp_path):
    files = """
        .trash/a.mp4 bag/metadata.yaml bag/run_0.db3 clip_2.MP4 clip_10.mkv cover.jpg
        cut/cut_0.mcap cut/cut_1.mcap day/frames/0.jpg day/old.bag loose/a.mcap loose/b.mcap
        notes/a.txt
    """
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "day" / "up").symlink_to(tmp_path)
    expected = "bag clip_2.MP4 clip_10.mkv cut day/frames day/old.bag loose/a.mcap loose/b.mcap"
    assert find_recordings(tmp_path) == [tmp_path / name for name in expected.split()]
    with pytest.raises(EmagError, match="gone: No such file"):
        find_recordings(tmp_path / "gone")


def test_slow_libraries_are_imported_only_when_needed():
    script = (
        "import sys; from emag_ros.recordings import images, reader; "
        "print(*{'av', 'mcap', 'rosbags.rosbag2', 'rosbags.typesys'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
