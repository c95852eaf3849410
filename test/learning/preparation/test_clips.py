import pytest

from emag_ros.core.errors import EmagError
from emag_ros.learning.preparation.clips import find_clips

LIST = "clip,split,group,activity\nmonday,train,ann,wiring\nété 2,val,bob,\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clips" / "deeper").mkdir(parents=True)
    for name in "monday.mp4", "été 2.mov", "deeper/monday.mp4":
        (tmp_path / "clips" / name).touch()
    return tmp_path


def listed(folder, text, encoding="utf-8", split=None):
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return find_clips([folder / "list.csv"], split)


def test_a_list_gives_splits_groups_and_activities(folder):
    first, second = listed(folder, LIST)
    assert (first.path, first.split, first.group, first.activity) == (
        folder / "clips/monday.mp4",
        "train",
        "ann",
        "wiring",
    )
    assert (second.name, second.activity) == ("été 2", "unknown")
    assert listed(folder, LIST, split="val") == [second]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (LIST.replace("\n", "\r\n"), "utf-8-sig"),
        (LIST.replace(",", ";"), "utf-8"),
        (LIST.replace(",", " , "), "utf-8"),
        ("Our shifts,,,\n\n" + LIST + ",,,\n\n", "utf-8"),
        (LIST.replace("clip,split", "Clip,SPLIT").replace("train,ann", "Train,Ann"), "utf-8"),
    ],
)
def test_a_list_as_people_save_it_gives_the_same_clips(folder, text, encoding):
    assert listed(folder, text, encoding) == listed(folder, LIST)


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (LIST.replace("monday", "sunday"), "utf-8", "row 2: there is no recording 'sunday'"),
        (LIST.replace("val", ""), "utf-8", "row 3: its split is empty"),
        (LIST.replace(",val,bob,", ""), "utf-8", "row 3: its split is empty"),
        (LIST.replace("clip,", "file,"), "utf-8", "column named clip"),
        (LIST + "monday,test\n", "utf-8", "2 recordings are named monday"),
        (LIST, "cp1252", "not UTF-8"),
    ],
)
def test_a_mistake_in_a_list_is_named(folder, text, encoding, cause):
    with pytest.raises(EmagError, match=cause):
        listed(folder, text, encoding)


def test_a_folder_gives_each_recording_below_it_a_name_of_its_own(folder):
    assert [clip.name for clip in find_clips([folder / "clips"])] == [
        "deeper__monday",
        "monday",
        "été 2",
    ]


@pytest.mark.parametrize(
    "text",
    [
        *(LIST.replace("split", name) for name in ("splits", "Set", "purpose", "")),
        "clip,spilt\nmonday,fit\n",
        "clip,data split\nmonday,fit\n",
        "clip\nmonday,test\n",
    ],
)
def test_splits_under_another_heading_are_refused(folder, text):
    with pytest.raises(EmagError, match="seems to hold the splits"):
        listed(folder, text)


def test_other_columns_are_ignored_and_a_repeated_one_is_refused(folder):
    assert listed(folder, "clip,site,seconds\nmonday,plant 2,60\n")[0].split == "train"
    assert listed(folder, "clip,set,split\nmonday,test,val\n")[0].split == "val"
    with pytest.raises(EmagError, match="two columns named split"):
        listed(folder, "clip,split,split\nmonday,test,train\n")


def test_a_quoted_cell_keeps_its_lines(folder):
    (clip,) = listed(folder, 'clip,activity\nmonday,"cut\nand | fold"\n')
    assert clip.activity == "cut\nand | fold"
