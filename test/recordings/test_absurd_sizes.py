"""Small files that declare gigabytes are refused in little time and memory."""

import struct
import subprocess
import sys

import cv2
import pytest
from media import picture, write_bag, write_video

READ_UNDER_A_CAP = """
import pathlib, re, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
from emag_ros.core.errors import EmagError
from emag_ros.recordings.reader import open_recording
for path in sys.argv[1:]:
    try:
        list(open_recording(pathlib.Path(path)))
    except EmagError as error:
        print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def declare_jpeg_size(data, side):
    return data.replace(struct.pack(">BHH", 8, 64, 96), struct.pack(">BHH", 8, side, side))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_absurd_sizes_are_refused_before_memory_is_taken(tmp_path):
    jpeg = cv2.imencode(".jpg", picture())[1].tobytes()
    for side in (12_000, 30_000):
        (tmp_path / str(side)).mkdir()
        (tmp_path / str(side) / "0.jpg").write_bytes(declare_jpeg_size(jpeg, side))

    video = write_video(tmp_path / "a.avi", [picture()], codec="mjpeg")
    video.write_bytes(declare_jpeg_size(video.read_bytes(), 16_000))

    mcap = write_bag(tmp_path / "bag", [picture()], [7]) / "bag.mcap"
    data = mcap.read_bytes()
    times = struct.pack("<QQ", 7, 7)  # in a chunk's header, its unpacked size follows them
    size = data[data.index(times) + len(times) :][:8]
    mcap.write_bytes(data.replace(size, struct.pack("<Q", 2**40)))

    causes = {
        tmp_path / "12000": "12000 x 12000",
        tmp_path / "30000": "more than 8192 pixels a side",
        video: "a.avi",
        mcap: f"a chunk declares {2**40} bytes",
    }
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *causes]
    *errors, peak_kb = subprocess.check_output(command, text=True, timeout=60).splitlines()
    for error, cause in zip(errors, causes.values(), strict=True):
        assert cause in error
    assert int(peak_kb) < 300_000
