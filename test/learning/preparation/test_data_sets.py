"""Small folders laid out as EPIC-KITCHENS and Ego4D are, from their files to a table."""

import json
import pickle
import shutil
import struct

import numpy as np
import pytest
from commands import emag_here

from emag_ros import EmagError
from emag_ros.core import homographies
from emag_ros.learning.preparation.ego4d import read_ego4d
from emag_ros.learning.preparation.epic_detections import PublishedDetections
from emag_ros.learning.preparation.epic_kitchens import read_epic_kitchens
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.windows import find_windows

TRAINING = """\
00330, P01_02, 0000000004, 0000000020, 000, 004, 0194
00331, P01_02, 0000000090, 0000000120, 002, 025, 1245
00332, P01_02, 0000000120, 0000000150, 008, 209, 2331
00333, P09_09, 0000000120, 0000000150, 008, 209, 2331
"""
VALIDATION = "00000, P02_101, 0000000150, 0000000170, 002, 008, 1298\n"


def proto(*fields):
    """A proto3 message of (number, value) fields, which leaves out zeros."""
    data = b""
    for number, value in fields:
        if isinstance(value, bytes):
            data += bytes([number << 3 | 2, len(value)]) + value
        elif isinstance(value, float) and value:
            data += bytes([number << 3 | 5]) + struct.pack("<f", value)
        elif value:
            data += bytes([number << 3, value])
    return data


def found(box, score, *more):
    return proto((1, proto(*enumerate(map(float, box), 1))), (2, score), *more)


def detections(seconds):
    """The left hand moves right by a twentieth of the picture a second."""
    left = found((seconds / 20, 0.5, seconds / 20 + 0.2, 0.7), 0.99, (3, 3), (4, proto((1, 0.1))))
    right = found((0.7, 0.6, 0.9, 0.8), 0.9, (3, 1), (5, 1))
    doubtful = found((0.4, 0.1, 0.5, 0.2), 0.3, (5, 1))
    things = [
        (4, found((0.1 * n, 0.1, 0.5, 0.3), score)) for n, score in enumerate([0.6, 0.8, 0.7])
    ]
    return proto((1, b"P01_02"), (2, 7), (3, doubtful), (3, left), (3, right), *things)


@pytest.fixture(scope="module")
def epic(shifts, tmp_path_factory):
    root = tmp_path_factory.mktemp("epic")
    for seed, (video, rate) in enumerate([("P01_02", 60), ("P02_101", 50)]):
        for folder in f"{video[:3]}/videos", f"boxes/{video[:3]}":
            (root / folder).mkdir(parents=True)
        shutil.copy(shifts.parent / f"shift{seed}.mp4", root / f"{video[:3]}/videos/{video}.MP4")
        frames = [detections(index / rate) for index in range(6 * rate)]
        (root / f"boxes/{video[:3]}/{video}.pkl").write_bytes(pickle.dumps(frames))
    (root / "training.csv").write_text(TRAINING)
    (root / "validation.csv").write_text(VALIDATION)
    lists = root / "training.csv", root / "validation.csv"
    options = "--data-set", "epic-kitchens", "--videos", root, "--detections", root / "boxes"
    emag_here("prepare", *lists, *options, "--out", root / "prepared", "--cores", 1)
    return root


def fho_hands(clip_uid, video_uid, frame, clip_frame):
    key = {"frame": frame, "clip_frame": clip_frame, "boxes": [{"left_hand": [800.5, 900.0]}]}
    actions = [{"pre_45": key, "pre_frame": {**key, "frame": 999}}, {"contact_frame": key}]
    clip = {"clip_id": 1, "clip_uid": clip_uid, "video_uid": video_uid, "frames": actions}
    return json.dumps({"version": "1", "clips": [clip]})


@pytest.fixture(scope="module")
def ego4d(shifts, tmp_path_factory):
    root = tmp_path_factory.mktemp("ego4d")
    for seed, video in enumerate(["clips/clip-a.mp4", "full_scale/video-b.mp4"]):
        (root / video).parent.mkdir()
        shutil.copy(shifts.parent / f"shift{seed}.mp4", root / video)
    files = root / "fho_hands_train.json", root / "fho_hands_val.json"
    files[0].write_text(fho_hands("clip-a", "video-a", frame=9091, clip_frame=91))
    files[1].write_text(fho_hands("clip-b", "video-b", frame=121, clip_frame=61))
    options = "--data-set", "ego4d", "--videos", root, "--out", root / "prepared", "--cores", 1
    emag_here("prepare", *files, *options)
    return root


def test_an_epic_sample_ends_at_its_action_and_has_the_published_boxes(epic):
    footage = Footage([epic / "prepared"])
    windows = find_windows(footage)
    assert [clip.split for clip in footage.clips] == ["train", "val"]
    assert footage.stamp[windows.frames] == pytest.approx([2, 3, 4])  # the first is too early
    last = homographies.apply(footage.view(0).to_pixels, windows.later[:, :, -1]) / (256, 192)
    assert last[:, 0] == pytest.approx(np.array([[0.25, 0.6], [0.3, 0.6], [0.35, 0.6]]), abs=1e-4)
    assert last[:, 1] == pytest.approx(np.tile([0.8, 0.7], (3, 1)), abs=1e-4)


def test_an_ego4d_sample_ends_before_pre_45_and_only_its_frames_are_prepared(ego4d):
    footage = Footage([ego4d / "prepared"])
    assert footage.stamp[find_windows(footage).frames] == pytest.approx([3, 4])
    assert footage.stamp[footage.frames_of(0)[[0, -1]]] == pytest.approx([0.9, 4.1], abs=0.05)


def test_training_on_one_and_scoring_on_both(epic, ego4d, model_file, tmp_path):
    settings = "--set=epochs=2", "--set=batch_size=2", "--set=width=16"
    emag_here("train", "seq2seq", epic / "prepared", *settings, "--out", tmp_path / "run")
    from emag_ros.learning.training.checkpoints import Checkpoint

    assert Checkpoint.load(tmp_path / "run").step == 2  # two epochs of the two usable samples
    folders, systems = (epic / "prepared", ego4d / "prepared"), (model_file("seq2seq"), "kf")
    options = "--unseen-hands", "--out", tmp_path / "table"
    emag_here("evaluate", "forecaster", *folders, "--systems", *systems, *options)
    rows = json.loads((tmp_path / "table" / "results.json").read_text())["tables"]["all splits"]
    # Holding is off by the left hand's 8 pixels, on average, and by nothing for the right.
    assert rows["hold"][f"{folders[0]} val ADE"] == pytest.approx(8 * 256 / 192 / 2, rel=0.03)
    assert all(row[f"{folders[1]} val FDE"] > 0 for row in rows.values())


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TRAINING.replace("\n", "\r\n") + "\r\n",
        TRAINING.replace(", 0000000", ";").replace(", ", ";"),
        "id,video,start,end,verb,noun,action\n" + TRAINING.lower().rstrip(),
    ],
)
def test_a_split_list_is_read_however_it_was_saved(saved, tmp_path, caplog):
    (tmp_path / "training.csv").write_bytes(saved.encode())
    (clip,) = read_epic_kitchens(tmp_path / "training.csv", "train", {"p01_02": tmp_path})
    assert (clip.group, clip.samples) == ("p01", pytest.approx((4 / 30 - 1, 2, 3)))
    assert "1 of its 2 videos are not in --videos, such as P09_09" in caplog.text


def test_rulstms_own_lists_are_read(real_data, tmp_path):
    path = real_data / "format-samples" / "rulstm_ek55_validation_head40.csv"
    (clip,) = read_epic_kitchens(path, "val", {"p01_01": tmp_path})
    assert (len(clip.samples), clip.samples[1]) == (40, pytest.approx(131 / 30 - 1))


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (
            read_epic_kitchens,
            TRAINING + "1, P01_02, soon, 4, 0, 0, 0",
            "row 5: not a row of RULSTM",
        ),
        (read_epic_kitchens, "P01_02\nP01_03\n", "row 2: not a row of RULSTM"),
        (read_epic_kitchens, "", "it holds no samples"),
        (read_epic_kitchens, VALIDATION, "none of its videos is in --videos, such as P02_101"),
        (read_ego4d, '{"clips": [', "not an fho_hands file"),
        (read_ego4d, '{"videos": []}', "'clips' is missing"),
        (read_ego4d, fho_hands("a", "b", None, None), "not an fho_hands file"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(read, text, cause, tmp_path):
    (tmp_path / "file").write_text(text)
    with pytest.raises(EmagError, match=cause):
        read(tmp_path / "file", "train", {"a": tmp_path})


def test_published_detections_keep_the_two_best_objects_and_refuse_a_longer_video(epic):
    published = PublishedDetections(epic / "boxes" / "P01" / "P01_02.pkl")
    assert [held.score for held in published.at(0).objects] == pytest.approx([0.8, 0.7])
    assert [(round(h.score, 3), h.rightness) for h in published.at(0).hands] == [
        (0.99, 0),
        (0.9, 1),
    ]
    with pytest.raises(EmagError, match=r"it ends at 6\.0 s"):
        published.at(8)


def test_a_pickle_that_names_a_class_is_refused(tmp_path):
    (tmp_path / "P01_01.pkl").write_bytes(pickle.dumps([tmp_path]))
    with pytest.raises(EmagError, match="it asks for pathlib"):
        PublishedDetections(tmp_path / "P01_01.pkl")
