import re
import shutil

import cv2
import numpy as np
import pytest
import yaml
from commands import emag_here
from media import write_video
from scenes import RATE

from emag_ros import Pipeline
from emag_ros.core.boxes import iou
from emag_ros.core.errors import EmagError
from emag_ros.learning.adaptation.comparison import compare_detectors
from emag_ros.learning.adaptation.folder import OutputFolder
from emag_ros.learning.detection.rendered import render_stills
from emag_ros.learning.preparation.footage import Footage

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def adapted(sample, tmp_path_factory):
    """The command's arguments and its folder, after a run of a few steps."""
    recordings, out = tmp_path_factory.mktemp("recordings"), tmp_path_factory.mktemp("adapted")
    for number in range(5):
        frames = [cv2.convertScaleAbs(frame.image, beta=3 * number) for frame in sample[::3]]
        write_video(recordings / f"<i>{number}.mp4", frames, fps=RATE / 3)
    shutil.copy(recordings / "<i>2.mp4", recordings / "copy.mp4")
    arguments = ["adapt", recordings, "--out", out, "--teacher", "fast", "--cores", 1]
    arguments += ["--detector-steps", 2, "--forecaster-steps", 2]
    emag_here(*arguments)
    return arguments, out


def test_the_adapted_models_run(adapted, sample):
    out = adapted[1]
    pipeline = Pipeline(
        detector_model=out / "detector.onnx", forecast_model=out / "forecaster.onnx"
    )
    hand = pipeline.update(sample[0].image, 0).left
    assert iou(np.array(hand.box), sample[0].hand_boxes[0]) > 0.5


def test_a_detector_that_cannot_beat_its_own_labels_is_not_recommended(adapted):
    out = adapted[1]
    parameters = yaml.safe_load((out / "params.yaml").read_text())
    assert parameters["/**/preprocess"]["ros__parameters"]["detector_model"] == ""
    page = (out / "report.html").read_text()
    assert "The adapted detector is no better" in page
    assert "agreement with the teacher" in " ".join(page.split())
    assert "&lt;i&gt;" in page
    assert "<i>" not in page


def test_the_held_out_recording_is_in_neither_models_training(adapted):
    out = adapted[1]
    blocks = [out / "adapt_work" / "blocks"]
    assert [clip.name[3] for clip in Footage(blocks, ["test"]).clips] == ["2"]
    assert [clip.name[3] for clip in Footage(blocks, ["train"]).clips] == ["0", "1", "3"]
    page = (out / "report.html").read_text()
    trained_on = page[page.index("A sample of the labels") : page.index("The worst held-out")]
    assert set(re.findall(r"&lt;i&gt;(\d)", trained_on)) == {"0", "1", "3", "4"}


def test_a_second_run_redoes_nothing_and_keeps_edited_parameters(adapted):
    arguments, out = adapted
    made = {path: path.stat().st_mtime_ns for path in out.glob("*/*/*.[oj][np][ng]*")}
    (out / "params.yaml").write_text("mine")
    emag_here(*arguments)
    assert {path: path.stat().st_mtime_ns for path in made} == made
    assert {path.suffix for path in made} == {".onnx", ".jpg"}
    assert [path.read_text() for path in out.glob("params-edited-*")] == ["mine"]


def test_a_better_detector_is_recommended_and_its_worst_frame_is_named(tmp_path):
    stills = render_stills(tmp_path, 3)
    truth = {still.read().tobytes(): (still.boxes, still.labels) for still in stills[1:]}
    nothing = np.zeros((0, 4)), np.zeros(0, int)
    blind, good = (lambda _: nothing), (lambda image: truth.get(image.tobytes(), nothing))
    comparison, worst = compare_detectors(blind, good, [stills])
    assert comparison.is_recommended
    assert [still.path for still in worst] == [stills[0].path]
    assert not compare_detectors(good, blind, [stills])[0].is_recommended


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "detector.onnx").write_text("mine")
    with pytest.raises(EmagError, match="files that emag adapt did not write"):
        OutputFolder(tmp_path).claim()
