import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from commands import emag, emag_here
from scenes import waypoints

from emag_ros import EmagError, Pipeline
from emag_ros.core import homographies
from emag_ros.forecasting.prediction import predict
from emag_ros.learning.preparation import prepare_clip
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.preparation.prepared import list_prepared
from emag_ros.recordings.reader import open_recording


def test_prepared_rows_give_the_live_forecast(prepared, shifts):
    pipeline, footage = Pipeline(), Footage([prepared])
    with open_recording(shifts.parent / "shift1.mp4") as recording:
        live = [forecast for _, _, forecast in pipeline.run(recording)]
    model = pipeline.forecaster.model
    for frame in np.flatnonzero(footage.clip_of == 1)[[0, 4, 60]]:
        positions = predict(
            model, *footage.inputs(frame[None], model.description["lags"])
        ).positions
        pixels = homographies.apply(footage.view(frame).to_pixels, positions[0])
        assert pixels == pytest.approx(waypoints(live[footage.frame[frame]]), abs=1e-3)


def test_it_resumes_inside_a_recording(shifts, tmp_path, monkeypatch):
    monkeypatch.setattr(prepare_clip, "PART_FRAMES", 40)
    command = ("prepare", shifts.parent / "shift0.mp4", "--out", tmp_path)
    emag_here(*command)
    whole, (first, *later) = Footage([tmp_path]), sorted(tmp_path.glob("shift0/part-*"))
    # As an interruption leaves it: one part, and a manifest that says "unfinished".
    manifest, written = tmp_path / "shift0" / "clip.json", first.stat().st_mtime_ns
    manifest.write_text(manifest.read_text().replace('"frames": 90', '"frames": null'))
    for part in later:
        part.unlink()
    assert len(Footage([tmp_path])) == 40
    emag_here(*command)
    resumed = Footage([tmp_path])
    assert (resumed.frame.tolist(), resumed.oldest.max()) == (whole.frame.tolist(), 0)
    assert resumed.totals == pytest.approx(whole.totals)
    assert first.stat().st_mtime_ns == written


def test_other_options_do_not_mix_into_a_prepared_clip(prepared, shifts):
    with pytest.raises(EmagError, match="prepared with another mounting"):
        emag_here("prepare", shifts, "--out", prepared, "--mounting", "mirrored", "--pictures")
    with pytest.raises(EmagError, match="prepared with another --pictures"):
        emag_here("prepare", shifts, "--out", prepared)


def test_a_broken_recording_is_named_and_the_others_are_prepared(shifts, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    inputs = (tmp_path / "broken.mp4", shifts.parent / "shift0.mp4")
    done = emag("prepare", *inputs, "--out", tmp_path / "out", "--every", 3, "--cores", 1, status=2)
    assert "1 of 2 recordings were not prepared" in done.stderr
    assert "broken.mp4" in done.stderr
    assert set(Footage([tmp_path / "out"]).frame % 3) == {0}


def test_newer_prepared_data_is_refused_by_name(prepared, tmp_path):
    manifest = shutil.copytree(prepared / "shift0", tmp_path / "shift0") / "clip.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(EmagError, match=r"clip\.json: format version 2 is newer"):
        Footage([tmp_path])


def test_missing_or_damaged_pictures_are_named(prepared, tmp_path):
    part = shutil.copytree(prepared / "shift0", tmp_path / "shift0") / "part-000000.pictures"
    part.write_bytes(part.read_bytes()[:-100_000])
    with pytest.raises(EmagError, match=r"part-000000\.pictures: a picture in it is damaged"):
        Footage([tmp_path]).pictures(89)
    with pytest.raises(EmagError, match=r"none were kept; prepare .* with --pictures"):
        Footage([Path(__file__).parents[2] / "stored" / "format-1" / "prepared"]).pictures(0)


@pytest.fixture
def frames(tmp_path):
    """A folder that holds one recording of three uncompressed frames."""
    (folder := tmp_path / "all" / "shifts" / "friday").mkdir(parents=True)
    for number in range(3):
        cv2.imwrite(str(folder / f"{number}.bmp"), np.full((96, 128, 3), 40 * number, np.uint8))
    return folder


def test_a_clip_keeps_its_labels_unless_it_is_told_others(frames, tmp_path):
    def labels(*arguments):
        emag_here("prepare", *arguments, "--out", tmp_path / "out", "--cores", 1)
        return {(c.split, c.group, c.activity) for c in list_prepared(tmp_path / "out")}

    (listing := frames.parent / "list.csv").write_text("clip,split,group\nfriday,val,ann\n")
    assert labels(listing) == labels(frames.parent) == {("val", "ann", "unknown")}
    listing.write_text("clip,activity\nfriday,wiring\n")
    assert labels(listing) == {("val", "ann", "wiring")}
    assert labels(frames, "--split", "test") == {("test", "ann", "wiring")}
    assert labels(tmp_path / "all") == {("test", "ann", "wiring")}  # now named shifts__friday


def test_a_new_recording_of_the_same_name_and_size_is_noticed(frames, tmp_path):
    emag_here("prepare", frames, "--out", tmp_path / "out")
    moved = frames.rename(tmp_path / "friday")
    emag_here("prepare", moved, "--out", tmp_path / "out")
    cv2.imwrite(str(moved / "1.bmp"), np.full((96, 128, 3), 200, np.uint8))
    with pytest.raises(EmagError, match="friday: it was prepared with another recording"):
        emag_here("prepare", moved, "--out", tmp_path / "out")


@pytest.mark.parametrize("detector", ["457b623ca5ea1cc1", "5780f106a8e9fcae", "a user's own"])
def test_what_the_first_release_prepared_with_its_own_detector_is_kept(detector, frames, tmp_path):
    emag_here("prepare", frames, "--out", tmp_path / "out")
    manifest, part = (tmp_path / "out/friday" / name for name in ("clip.json", "part-000000.npz"))
    fields, written = json.loads(manifest.read_text()), part.stat().st_mtime_ns
    content = fields["made_from"].pop("content")
    fields["made_from"]["detector"] = detector
    manifest.write_text(json.dumps(fields))
    if detector == "a user's own":
        with pytest.raises(EmagError, match="prepared with another detector"):
            emag_here("prepare", frames, "--out", tmp_path / "out")
        return
    emag_here("prepare", frames, "--out", tmp_path / "out")
    made_from = json.loads(manifest.read_text())["made_from"]
    assert made_from == fields["made_from"] | {"content": content}
    assert part.stat().st_mtime_ns == written


def test_a_repeated_picture_is_left_out(sample, tmp_path):
    (folder := tmp_path / "clip").mkdir()
    for number, shown in enumerate([0, 2, 2, 4]):
        cv2.imwrite(str(folder / f"{number}.bmp"), sample[shown].image)
    emag_here("prepare", folder, "--out", tmp_path / "out")
    assert Footage([tmp_path / "out"]).frame.tolist() == [0, 1, 3]
