import json
from dataclasses import replace

import numpy as np
import pytest
from media import picture
from PIL import ExifTags, Image

from emag_ros.core.errors import EmagError
from emag_ros.learning.detection.coco import coco_text, read_coco
from emag_ros.learning.detection.scoring import score_stills
from emag_ros.learning.detection.stills import save_still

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
        ('"image_id": 1', '"image_id": "1"', "utf-8"),
        ('"width": 96, "height": 64, ', "", "utf-8"),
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
        ('"height": 64', '"height": 96', "as 96 × 96, and the file is 96 × 64"),
        ('"images": [', '"images": [{"id": 1, "file_name": "b.jpg"}, ', "2 images have the id 1"),
        ('"image_id": 1', '"image_id": 2', "image 2 and category 2: one is not listed"),
        ('"objects_labelled": true', '"objects_labelled": "perhaps"', "must be true or false"),
        ("{", "", "not a COCO file"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, old, new, cause):
    with pytest.raises(EmagError, match=cause):
        read(tmp_path, text.replace(old, new))


@pytest.mark.parametrize("no", ['"false"', '"False"', "0", "false"])
def test_false_is_false_however_it_is_written(tmp_path, text, no):
    (still,) = read(tmp_path, text.replace('"objects_labelled": true', f'"objects_labelled": {no}'))
    assert not still.objects_labelled
    assert read(tmp_path, text)[0].objects_labelled


def test_boxes_follow_a_picture_that_was_resized_after_labelling(tmp_path, text):
    Image.new("RGB", (48, 32)).save(tmp_path / "images" / "é.jpg")
    assert read(tmp_path, text)[0].boxes[0].tolist() == [5, 10, 20, 30]


def test_boxes_drawn_without_the_exif_orientation_are_refused(tmp_path, text):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (96, 64)).save(tmp_path / "images" / "é.jpg", exif=exif)
    with pytest.raises(EmagError, match="EXIF orientation turns it to 64 × 96"):
        read(tmp_path, text)


def test_tags_and_sizes_are_scored_apart(tmp_path, text):
    (bare,) = read(tmp_path, text)
    gloved = replace(bare, tags=("gloves",), boxes=np.array([[60.0, 40, 68, 48], [0, 0, 9, 9]]))
    scores = score_stills(lambda _: (HANDS[1:], np.array([1])), [bare, gloved])
    assert scores["hand F1"] == 0.5
    assert scores["hand F1, gloves"] == scores["hand F1, small hands"] == 0
    assert scores["hand F1, large hands"] == 1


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
