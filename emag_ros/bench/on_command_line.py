"""`emag forecast` as a whole process, on one core and on two."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from emag_ros.bench.footage import RATE, SIZES, Frames, at_size, back_and_forth
from emag_ros.bench.machine import megabytes, pinned
from emag_ros.core.errors import EmagError
from emag_ros.core.tables import Table
from emag_ros.outputs.video_writer import VideoWriter


def time_command_line(clip: Frames, seconds: float) -> Table:
    """Time `emag forecast` on an H.264 video that long, with start-up and decoding."""
    table = Table(f"emag forecast on {seconds:g} s of VGA video: frames a second")
    count = round(seconds * RATE)
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "input.mp4")
        with VideoWriter(video) as writer:
            frames = back_and_forth([at_size(image, SIZES["VGA"]) for image in clip])
            for index, image in enumerate(itertools.islice(frames, count)):
                writer.write(image, index / RATE)
        for name, output in ("JSONL", "--out=out.jsonl"), ("overlay video", "--video=out.mp4"):
            (one, _), (two, memory) = (_run(video, output, cores) for cores in (1, 2))
            table.rows[name] = {
                "one core": count / one,
                "two cores": count / two,
                "two / one": one / two,
                "peak memory, MB": memory,
            }
    return table


def _run(video: Path, output: str, cores: int) -> tuple[float, float]:
    """Run the command, and return its seconds and its peak megabytes."""
    command = [sys.executable, "-m", "emag_ros.cli.main", "forecast", str(video), output]
    with pinned(cores):
        began = time.perf_counter()
        with subprocess.Popen([*command, "--overwrite"], cwd=video.parent) as process:
            peak = 0.0
            while process.poll() is None:
                peak = max(peak, megabytes(process.pid))
                time.sleep(0.05)
    if process.returncode:
        raise EmagError(f"emag forecast ended with status {process.returncode}")
    return time.perf_counter() - began, peak
