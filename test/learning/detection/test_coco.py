import json

import numpy as np
import pytest
from media import picture

from emag_ros.core.errors import EmagError
from emag_ros.learning.detection.coco import coco_text, read_coco, save_still
from emag_ros.learning.detection.scoring import score_stills

HANDS = np.array([[np.nan] * 4, [10, 20, 40, 60]])
OBJECTS = np.array([[50.0, 5, 70, 25]])


@pytest.fixture
def text(tmp_path):
    return coco_text(
        [save_still(tmp_path / "images" / "é.jpg", picture(), HANDS, OBJECTS)], tmp_path
    )


def read(folder, text, encoding="utf-8"):
    (folder / "labels.json").write_bytes(text.encode(encoding))
    return read_coco(folder / "labels.json")


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("", "", "utf-8"),
        (", ", ",\r\n", "utf-8-sig"),
        ("right_hand", "Right Hand", "utf-16"),
        ("images/", "images\\\\", "utf-8"),
        ("images/", "", "utf-8"),
    ],
)
def test_labels_read_back_as_people_save_them(tmp_path, text, old, new, encoding):
    (still,) = read(tmp_path, text.replace(old, new), encoding)
    assert still.boxes.tolist() == [[10, 20, 40, 60], [50, 5, 70, 25]]
    assert (still.labels.tolist(), still.read().shape) == ([1, 3], (64, 96, 3))
    assert json.loads(text)["images"][0]["labelled_by"] == "model"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("right_hand", "hand", "needs categories named left_hand and right_hand"),
        ('"bbox"', '"box"', "'bbox' is missing"),
        ("[10.0,", "[NaN,", "a bbox is"),
        (".jpg", ".png", "does not exist"),
        ("{", "", "not a COCO file"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, old, new, cause):
    with pytest.raises(EmagError, match=cause):
        read(tmp_path, text.replace(old, new))


@pytest.mark.parametrize(
    ("boxes", "labels", "f1"),
    [
        ([[10, 20, 40, 55]], [1], 1),
        ([[10, 20, 40, 60]], [0], 0),
        ([[10, 20, 40, 39]], [1], 0),
        ([[10, 20, 40, 60]] * 2, [1, 1], 2 / 3),
    ],
    ids=["hit", "wrong side", "IoU under a half", "found twice"],
)
def test_hand_f1(tmp_path, text, boxes, labels, f1):
    scores = score_stills(lambda _: (np.array(boxes), np.array(labels)), read(tmp_path, text))
    assert scores["hand F1"] == pytest.approx(f1)
