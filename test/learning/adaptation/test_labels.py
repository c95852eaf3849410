import json

import numpy as np
import pytest
from media import picture

from emag_ros.learning.adaptation.labels import LabelStore
from emag_ros.learning.detection.stills import save_still

HANDS = np.array([[5, 6, 25, 30], [50.4, 20, 80, 60]])


@pytest.fixture
def store(tmp_path):
    return LabelStore(tmp_path / "labels", tmp_path / "work")


def label(store, clip):
    paths = [store.folder / "images" / f"{clip}-{number}.jpg" for number in range(3)]
    return store.originals(
        clip, lambda: [save_still(path, picture(), HANDS, np.zeros((0, 4))) for path in paths]
    )


@pytest.mark.parametrize("saved_as", ["labels.json", "instances_default.json"])
def test_only_what_the_user_changed_counts_as_corrected(store, saved_as):
    originals = label(store, "a")
    store.offer({"a": originals})
    document = json.loads((store.folder / "labels.json").read_text())
    # An editor rounds and reorders the boxes, and drops the fields that it doesn't know.
    document["images"] = [
        {k: image[k] for k in ("id", "file_name")} for image in document["images"]
    ]
    for annotation in document["annotations"]:
        annotation["bbox"] = list(map(round, annotation["bbox"]))
    document["annotations"][2]["category_id"] = 2
    document["annotations"].reverse()
    (store.folder / saved_as).write_text(json.dumps(document))

    first, second, third = (store.corrected(originals)[still.path] for still in originals)
    assert second.labels.tolist() == [1, 1]
    assert second.weight > first.weight == third.weight == 1


def test_a_deleted_still_is_left_out_and_a_new_recording_overwrites_nothing(store):
    originals = {"a": label(store, "a")}
    store.offer(originals)
    document = json.loads((store.folder / "labels.json").read_text())
    del document["images"][0], document["annotations"][:2]
    (store.folder / "labels.json").write_text(edited := json.dumps(document))

    originals["b"] = label(store, "b")
    store.offer(originals)
    assert (store.folder / "labels.json").read_text() == edited
    kept = store.corrected([*originals["a"], *originals["b"]])
    assert sorted(path.stem for path in kept) == ["a-1", "a-2", "b-0", "b-1", "b-2"]
