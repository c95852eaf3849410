import os
import signal
import subprocess
import time

import pytest
from commands import EMAG
from media import picture, write_video

from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file


def write_then_raise(path, error, text="new", **options):
    with new_file(path, overwrite=True, **options) as temporary:
        temporary.write_text(text)
        raise error


def test_the_file_appears_only_at_the_end(tmp_path):
    path = tmp_path / "déjà vu.jsonl"
    with new_file(path, overwrite=False) as temporary:
        temporary.write_text("new")
        assert (temporary.parent, temporary.suffix) == (tmp_path, ".jsonl")
        assert not path.exists()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "new"


def test_nothing_is_overwritten_unasked(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(EmagError, match=r"a\.txt.*--overwrite"), new_file(path, overwrite=False):
        pass
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("error", "options"),
    [
        (KeyboardInterrupt, {"text": ""}),
        (KeyboardInterrupt, {"keep_partial": False}),
        (ValueError, {}),
        (FileNotFoundError, {}),
    ],
)
def test_only_the_old_file_is_left_when_there_is_no_part_to_keep(tmp_path, error, options):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(error):
        write_then_raise(path, error, **options)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize(("name", "cause"), [("gone/a.txt", "can't be written"), ("", "regular")])
def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path, name, cause):
    with pytest.raises(EmagError, match=cause), new_file(tmp_path / name, overwrite=True):
        pytest.fail("the work began")


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_part_is_kept_under_the_first_free_name(tmp_path):
    for text in "first", "second", "third":
        with pytest.raises(KeyboardInterrupt):
            write_then_raise(tmp_path / "a.csv", KeyboardInterrupt, text)
    assert texts(tmp_path) == {
        "a.csv": "first",
        "a.partial.csv": "second",
        "a.partial2.csv": "third",
    }


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    with new_file(tmp_path / "a.csv", overwrite=False) as temporary:
        temporary.write_text("mine")
        (tmp_path / "a.csv").write_text("theirs")
    assert texts(tmp_path) == {"a.csv": "theirs", "a.new.csv": "mine"}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_an_overwrite_keeps_the_old_file_and_names_the_new_part(tmp_path, stop):
    video = write_video(tmp_path / "long.mp4", [picture()] * 1000)
    (old := tmp_path / "a.jsonl").write_text("old")
    command = [*EMAG, "forecast", video, "--out", old, "--overwrite"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        while not any(path.stat().st_size for path in tmp_path.glob(".*.jsonl")):
            assert run.poll() is None
            time.sleep(0.01)
        for _ in range(20):  # a closing terminal and its shell each send one
            os.kill(run.pid, stop)
            time.sleep(0.001)
        assert "a.partial.jsonl" in run.communicate(timeout=20)[1]
    assert old.read_text() == "old"
    assert (tmp_path / "a.partial.jsonl").read_text().endswith("}\n")
