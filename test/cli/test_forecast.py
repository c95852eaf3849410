import csv
import json
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from commands import EMAG, emag
from media import write_video
from scenes import waypoints

from emag_ros.messages.reading import read_forecast
from emag_ros.recordings.bag import Bag
from emag_ros.recordings.reader import open_recording

NAMES = ("out é.jsonl", "out.csv", "out.mcap")


def outputs(folder):
    return [*(f"--out={folder / name}" for name in NAMES), f"--video={folder / 'out.mp4'}"]


def frames_in(path):
    with open_recording(path) as recording:
        return [frame.image for frame in recording]


@pytest.fixture(scope="module")
def written(sample_bag, tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    emag("forecast", sample_bag, *outputs(folder))
    return folder


def test_json_lines_agree_with_the_pipeline(written, results):
    lines = [json.loads(line) for line in (written / NAMES[0]).read_text().splitlines()]
    assert [line["frame"] for line in lines] == list(range(45))
    assert (lines[0]["homography"], lines[0]["status"]) == (None, "warming_up")
    line, forecast = lines[-1], results[44][1]
    assert (line["size"], line["status"], line["format_version"]) == ([320, 240], "ok", 1)
    assert line["stamp"] == pytest.approx(forecast.stamp)
    assert line["homography"] == pytest.approx(forecast.homography)
    assert line["objects"] == [{"box": list(o.box), "score": o.score} for o in forecast.objects]
    assert line["right"]["box"] == pytest.approx(forecast.right.box)
    for field in "dt", "xy", "cov", "anchored", "in_view":
        got = [[w[field] for w in line[side]["waypoints"]] for side in ("left", "right")]
        assert np.array(got) == pytest.approx(waypoints(forecast, field), rel=1e-3, abs=1e-3)


def test_csv_has_a_row_for_each_waypoint(written, results):
    with (written / "out.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["frame"] == "44"]
    assert [row["hand"] for row in rows] == ["left"] * 4 + ["right"] * 4
    got = np.array([(row["anchored_x"], row["anchored_y"]) for row in rows], float)
    assert got == pytest.approx(waypoints(results[44][1], "anchored").reshape(8, 2), abs=1e-3)


def test_mcap_opens_by_its_own_schemas(written, results):
    with Bag(written / "out.mcap") as bag:
        topics = ("boxes", "ego_motion", "hand_forecast", "markers", "debug_image/compressed")
        assert bag.message_counts == {f"/emag/{topic}": 45 for topic in topics}
        *_, last = map(bag.deserialize, bag.messages(["/emag/hand_forecast"]))
    assert waypoints(read_forecast(last)) == pytest.approx(waypoints(results[44][1]), abs=1e-3)


def test_the_overlay_video_has_every_frame(written):
    assert [image.shape for image in frames_in(written / "out.mp4")] == [(240, 320, 3)] * 45


def test_nothing_is_overwritten_unasked(written, sample_bag, tmp_path):
    before = (written / "out.csv").read_bytes()
    done = emag(
        "forecast",
        sample_bag,
        "--out",
        tmp_path / "a.jsonl",
        "--out",
        written / "out.csv",
        status=2,
    )
    assert "--overwrite" in done.stderr
    assert (written / "out.csv").read_bytes() == before
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.mp4", "--out", "a.jsonl"], "missing.mp4"),
        (["text.mp4", "--out", "a.jsonl"], "can't be read as a video"),
        (["text.mp4", "--video", "text.mp4", "--overwrite"], "different files"),
        (["BAG", "--out", "a.txt"], ".jsonl"),
        (["BAG", "--out", "nowhere/a.jsonl"], "can't be written"),
        (["BAG", "--out", "a.jsonl", "--forecast-model", "text.mp4"], "not an ONNX model"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_output(tmp_path, sample_bag, arguments, cause):
    (tmp_path / "text.mp4").write_text("not a video")
    arguments = [sample_bag if argument == "BAG" else argument for argument in arguments]
    (line,) = emag("forecast", *arguments, cwd=tmp_path, status=2).stderr.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["text.mp4"]


@pytest.mark.parametrize("output", ["--out=a.jsonl", "--out=a.mcap", "--video=a.mp4"])
def test_a_full_disk_is_a_clear_error(tmp_path, sample_bag, output):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    done = emag("forecast", sample_bag, output, cwd=tmp_path, status=2, preexec_fn=limit_file_size)
    assert "can't be written" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_files_that_open(tmp_path, sample, stop):
    video = write_video(tmp_path / "long.mp4", [frame.image[::2, ::2] for frame in sample] * 12)
    with subprocess.Popen(
        [*EMAG, "forecast", video, *outputs(tmp_path)], stderr=subprocess.PIPE
    ) as run:
        while sum(path.stat().st_size for path in tmp_path.glob(".*.jsonl")) < 50_000:
            assert run.poll() is None
            time.sleep(0.02)
        run.send_signal(stop)
        assert (run.communicate(timeout=20)[1], run.returncode) == (b"", 130)
    lines = [json.loads(line) for line in (tmp_path / NAMES[0]).read_text().splitlines()]
    assert 10 < len(lines) < 1000
    for name in "out.mp4", "out.mcap":
        assert len(frames_in(tmp_path / name)) == pytest.approx(len(lines), abs=1)


def test_it_needs_neither_ros_nor_torch(tmp_path, sample_bag):
    program = (
        "import sys; from emag_ros.cli.main import main\n"
        "sys.modules.update(dict.fromkeys(['rclpy', 'emag_ros.msg', 'torch']))\n"
        f"print(main(['forecast', '{sample_bag}', '--out', 'a.mcap']), main(['run']))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout == "0 2\n"
    assert "this command needs ROS 2" in done.stderr
