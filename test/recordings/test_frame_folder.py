from datetime import datetime, timezone
from pathlib import Path

import cv2
import numpy as np
import pytest
from media import difference, picture

from emag_ros.core.errors import EmagError
from emag_ros.recordings.frame_names import stamps_in_names
from emag_ros.recordings.reader import open_recording

START = 1_700_000_000 * 10**9
TIMES = [0, 50_000_000, *range(125_000_000, 1_100_000_000, 75_000_000)]
DEPTH = np.full((64, 96), 900, np.uint16)


def date(ns):
    return datetime.fromtimestamp(ns / 1e9, timezone.utc)


@pytest.mark.parametrize(
    ("start", "spell"),
    [
        (START, str),
        (START, lambda ns: f"cam0_{ns // 1000}"),
        (START, lambda ns: f"{ns // 10**6}-color"),
        (START, lambda ns: f"{ns / 1e9}"),
        (START, lambda ns: f"{ns / 1e9:.6f}".replace(".", ",")),
        (START, lambda ns: f"{ns / 1e9:.12e}"),
        (START, lambda ns: f"_Color_{ns / 1e6:.14f}"),
        (START, lambda ns: "{}_{}".format(*divmod(ns, 10**9))),
        (START, lambda ns: f"frame{TIMES.index(ns - START):04}_{ns}"),
        (START, lambda ns: date(ns).strftime("%Y-%m-%dT%H-%M-%S.%f")),
        (START, lambda ns: date(ns).strftime("IMG_%Y%m%d_%H%M%S_%f")[:-3]),
        (START, lambda ns: "{}.{}".format(*divmod(ns, 10**9))),
        (0, lambda ns: f"{ns / 1e9:g}"),
        (0, lambda ns: f"t{ns // 10**6}ms"),
        (86 * 10**12, str),
        (86 * 10**12, lambda ns: str(ns // 1000)),
    ],
)
def test_names_that_are_stamps_give_the_order_and_the_times(tmp_path, start, spell):
    for index, time in enumerate(TIMES):
        cv2.imwrite(str(tmp_path / f"{spell(start + time)}.png"), picture(index))
    frames = list(open_recording(tmp_path))
    assert [frame.stamp_ns - start for frame in frames] == pytest.approx(TIMES, abs=500)
    assert all(np.array_equal(frame.image, picture(frame.index)) for frame in frames)


@pytest.mark.parametrize(
    "name",
    [
        "{:06}",
        "frame_{}0",
        "{}000",
        "20240517_{:06}",
        "20240517_140359_{:05}0",
        "v1.2_{}",
        "1700000000_{:03}",
        "20240517_140359_{:03}",
        "20240517{:02}",
        "frame.{:04}",
    ],
)
def test_names_that_count_are_not_taken_for_stamps(name):
    assert stamps_in_names([Path(f"{name.format(index)}.png") for index in range(12)]) is None


def write_series(folder, series):
    for name, image in series.items():
        for index in range(11):
            cv2.imwrite(str(folder / name.format(index)), image)


@pytest.mark.parametrize(
    ("colour", "other", "image"),
    [
        ("frame-{:06}.color.jpg", "frame-{:06}.depth.png", DEPTH),
        ("{}.jpg", "{}.png", DEPTH),
        ("{}.png", "{}_mask.png", picture(50)),
        ("rgb_{}.png", "ir_{}.png", picture(50)),
        ("{:04}_1.png", "{:04}_0.png", picture()[..., 0]),
        ("{}.png", "cover.jpg", picture(50)),
    ],
)
def test_the_colour_series_is_read_and_the_other_named(tmp_path, caplog, colour, other, image):
    write_series(tmp_path, {colour: picture(), other: image})
    frames = list(open_recording(tmp_path))
    assert [difference(frame.image, picture()) < 2 for frame in frames] == [True] * 11
    assert "and not" in caplog.text


@pytest.mark.parametrize(
    "names",
    [
        ("left_*.png", "right_*.png"),
        ("cam0_*.png", "cam1_*.png"),
        ("*.jpg", "*.png"),
        ("*_a.png", "*_b.png"),
    ],
)
def test_two_colour_series_are_named_and_either_can_be_chosen(tmp_path, names):
    write_series(
        tmp_path, {name.replace("*", "{}"): picture(50 * i) for i, name in enumerate(names)}
    )
    with pytest.raises(EmagError, match="several series") as refusal:
        open_recording(tmp_path)
    assert all(f"'{name}' (11)" in str(refusal.value) for name in names)
    assert [difference(f.image, picture(50)) for f in open_recording(tmp_path, names[1])] == [
        0
    ] * 11
