import json

import numpy as np
import pytest
import yaml
from commands import emag_here
from media import write_bag
from rgbd import FRAMES, millimetres, stamp_of, write_rgbd_bag
from scenes import RATE, SIZE

from emag_ros import Camera, EmagError, Pipeline

METRES = ("--depth-topic", "/cam/depth", "--target-frame", "bench")


@pytest.fixture
def forecast(tmp_path):
    def run(*arguments):
        emag_here("forecast", *arguments, "--out", tmp_path / "out.jsonl", "--overwrite")
        return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]

    return run


@pytest.fixture(scope="module")
def short_bag(sample, tmp_path_factory):
    images = [frame.image for frame in sample[:3]]
    return write_bag(tmp_path_factory.mktemp("shift") / "one", images, map(stamp_of, range(3)))


def test_a_bag_gives_pythons_points_and_they_are_where_the_hands_are(
    tmp_path, forecast, scene, sample
):
    lines = forecast(write_rgbd_bag(tmp_path / "bag", scene, sample), *METRES)
    pipeline = Pipeline(camera=Camera(scene.camera_matrix))
    assert len(lines) == FRAMES
    for index, line in enumerate(lines):
        frame, pose = sample[index], scene.camera_pose(index / RATE)
        hand = pipeline.update(frame.image, stamp_of(index) / 1e9, millimetres(frame), pose).right
        assert (line["point_frame"], line["right"]["range_source"]) == ("bench", "depth")
        assert line["head_pose"] == pytest.approx(pose.ravel(), abs=1e-6)
        assert line["right"]["point"]["xyz"] == pytest.approx(frame.hand_points[1], abs=0.05)
        last = line["right"]["waypoints"][-1]["point"]
        assert last["xyz"] == pytest.approx(hand.waypoints[-1].point.xyz, abs=1e-5)
        assert last["cov"] == pytest.approx(hand.waypoints[-1].point.cov, abs=1e-6)


def test_a_short_gap_in_tf_widens_the_doubt_and_a_long_one_is_flagged(
    tmp_path, forecast, scene, sample
):
    def dying_tf(index, messages):
        return {topic: m for topic, m in messages.items() if topic != "/tf" or index < 2}

    lines = forecast(write_rgbd_bag(tmp_path / "bag", scene, sample, 13, dying_tf), *METRES)
    fresh, held, lost = lines[1], lines[4], lines[12]
    assert (held["pose_age"], "transform_missing" in held) == (pytest.approx(0.1), False)
    assert sum(held["head_pose_cov"]) > sum(fresh["head_pose_cov"])
    assert lost["transform_missing"]
    assert "the newest transform of head is 0.367 s too old" in lost["problem"]
    assert not {"point", "velocity"} & lost["right"].keys()
    assert "head_pose" not in lost
    assert [("ray" in w, "point" in w) for w in lost["right"]["waypoints"]] == [(True, False)] * 4


def test_depth_of_another_lens_is_not_used(tmp_path, forecast, scene, sample, caplog):
    def with_aligned(_, messages):
        return messages | {"cam/aligned_depth_to_color": messages["cam/depth"]}

    bag = write_rgbd_bag(tmp_path / "bag", scene, sample, 2, with_aligned, depth_frame="infrared")
    for line in forecast(bag, *METRES):
        assert line["depth_missing"]
        assert line["right"].get("range_source") != "depth"
    assert caplog.text.count("not aligned with the images in optical; use /cam/aligned_depth") == 1


def test_a_calibration_file_and_a_field_of_view_give_the_same_rays(tmp_path, forecast, short_bag):
    focal = SIZE[0] / 2  # 90 degrees
    calibration = {
        "image_width": SIZE[0],
        "image_height": SIZE[1],
        "camera_matrix": {
            "rows": 3,
            "cols": 3,
            "data": [focal, 0, 159.5, 0, focal, 119.5, 0, 0, 1],
        },
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": [0] * 5},
    }
    (tmp_path / "camera.yaml").write_text(yaml.dump(calibration))
    (tmp_path / "cell.yaml").write_text("/**/forecast:\n  ros__parameters: {fov: 40}")
    for arguments in (
        ["--calibration", tmp_path / "camera.yaml"],
        ["--params-file", tmp_path / "cell.yaml", "--fov", "90"],
    ):
        waypoint = forecast(short_bag, *arguments)[-1]["right"]["waypoints"][0]
        through = np.append(np.subtract(waypoint["anchored"], (160, 120)), focal)
        assert waypoint["ray"] == pytest.approx(through / np.linalg.norm(through), abs=1e-4)


def test_a_parameter_file_sets_what_the_options_leave(tmp_path, forecast, short_bag):
    (tmp_path / "cell.yaml").write_text("/**:\n  ros__parameters: {forecast_model: hold}")
    hand = forecast(short_bag, "--params-file", tmp_path / "cell.yaml")[-1]["right"]
    assert hand["waypoints"][-1]["xy"] == pytest.approx(hand["xy"], abs=1e-3)


def test_a_folder_is_read_recording_by_recording_within_a_time_range(tmp_path, forecast, sample):
    (tmp_path / "shift").mkdir()
    for name, first in ("part2", 0), ("part10", 50):
        images = [frame.image for frame in sample[:5]]
        write_bag(tmp_path / "shift" / name, images, map(stamp_of, range(first, first + 5)))
    lines = forecast(tmp_path / "shift", "--start", "0.02", "--end", "0.09")
    assert [line["stamp"] for line in lines] == [stamp_of(i) / 1e9 for i in (1, 2, 51, 52)]
    assert [line["homography"] is None for line in lines] == [True, False, True, False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--depth-topic", "/depth"], "no /depth; topics of that kind: none"),
        (["--fov", "1.2"], "must be in degrees"),
        (["--fov", "70", "--calibration", "a.yaml"], "only one"),
        (["--calibration", "a.yaml"], "no such calibration file"),
        (["--start", "9"], "no frame lies between"),
        (["--out", "BAG/one.mcap"], "the input or inside it"),
        (["--out", "BAG/results.mcap"], "the input or inside it"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, forecast, short_bag, arguments, cause):
    with pytest.raises(EmagError, match=cause):
        forecast(short_bag, *(argument.replace("BAG", str(short_bag)) for argument in arguments))
    assert not list(tmp_path.iterdir())
