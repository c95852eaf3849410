import csv
import json

import numpy as np
import pytest
import yaml
from commands import emag_here
from rgbd import write_rgbd_bag

from emag_ros import EmagError
from emag_ros.messages.zones import read_zones
from emag_ros.recordings.bag import Bag

NAMES = ("out.jsonl", "out.csv", "out.mcap")


def test_a_folder_of_bags_is_replayed_into_each_file_and_summed_up(tmp_path, capsys, scene, sample):
    (shift := tmp_path / "shift").mkdir()
    for name in "=monday", "tuesday":
        write_rgbd_bag(shift / name, scene, sample, 12)
    hand = sample[6].hand_points[1]
    zones = {
        "press": {"min": (hand - 0.05).tolist(), "max": (hand + 0.05).tolist()},
        "bin": {"min": [0, 0.9, 0], "max": [0.2, 1.1, 0.1], "mode": "watch"},
    }
    sections = {
        "/**/forecast": {"ros__parameters": {"depth_topic": "/cam/depth", "target_frame": "bench"}},
        "/**/speed_scale": {"ros__parameters": {"zones": zones}},
    }
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump(sections))
    outputs = (f"--out={tmp_path / name}" for name in NAMES)
    emag_here("forecast", shift, "--speed-scale", "--params-file", tmp_path / "cell.yaml", *outputs)

    summary = capsys.readouterr().out
    assert "100.0%  stopped\n" in summary
    assert summary.endswith("entries\n        0  bin\n        2  press\n")
    line = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert (line["recording"], line["speed_scale"]) == ("tuesday", 0)
    assert line["reason"] == "the right hand is in zone press"
    assert line["zones"]["press"]["chance"] > 0.9 > 0.1 > line["zones"]["bin"]["chance"]

    with (tmp_path / "out.csv").open() as file:
        first, *_, row = csv.DictReader(file)
    assert (first["recording"], row["point_frame"], row["speed_scale"]) == (
        "'=monday",
        "bench",
        "0.0",
    )
    right = line["right"]
    assert [float(row[f"box_{edge}"]) for edge in ("x1", "y1", "x2", "y2")] == right["box"]
    assert [float(row[f"hand_point_{axis}"]) for axis in "xyz"] == right["point"]["xyz"]
    assert [float(row[f"point_{axis}"]) for axis in "xyz"] == right["waypoints"][-1]["point"]["xyz"]
    assert float(row["point_cov_yz"]) == right["waypoints"][-1]["point"]["cov"][5]

    with Bag(tmp_path / "out.mcap") as bag:
        assert bag.message_counts["/emag/speed_scale"] == 24
        limit = read_zones(bag.deserialize(next(bag.messages(["/emag/zones"]))))
    assert np.reshape(limit.zones[1].pose, (4, 4))[:3, 3] == pytest.approx(hand)


def test_without_a_zone_it_is_refused(sample_bag):
    with pytest.raises(EmagError, match="has no zone"):
        emag_here("forecast", sample_bag, "--speed-scale")
