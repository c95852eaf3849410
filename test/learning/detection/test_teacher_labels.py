"""The labeller, with the shipped fast detector as its teacher, on the rendered scene."""

import numpy as np
import pytest
from commands import emag_here
from media import write_video
from scenes import RATE

from emag_ros.core.boxes import iou
from emag_ros.core.frame import Frame
from emag_ros.learning.detection.coco import read_coco
from emag_ros.learning.detection.label import label_clip
from emag_ros.learning.detection.scoring import finder
from emag_ros.learning.detection.teacher_labels import TeacherLabeller, load_teacher
from emag_ros.learning.preparation.clips import Clip


@pytest.fixture(scope="module")
def teacher():
    return load_teacher("fast", "cpu")


def frames_of(images):
    return [Frame(i, image, round(i / RATE * 1e9), "camera") for i, image in enumerate(images)]


@pytest.mark.parametrize("rate", [0.5, 4])
def test_frames_are_labelled_at_the_rate_that_is_asked_for(teacher, sample, rate):
    frames = frames_of([frame.image for frame in sample])
    labelled = list(TeacherLabeller(teacher, rate, "upright")(None, frames))
    assert len(labelled) == 4 * rate
    overlaps = [iou(frame.hands, sample[frame.number].hand_boxes) for frame in labelled]
    assert np.nanmedian(overlaps) > 0.6


@pytest.mark.parametrize("in_neighbours", [True, False])
def test_the_neighbouring_frames_decide_about_a_faint_hand(teacher, sample, in_neighbours):
    clear, blank = sample[0].image, np.full_like(sample[0].image, 90)
    # Noise is added until the teacher is unsure of the best hand.
    noise = np.random.default_rng(0).normal(0, 1, clear.shape)
    faded = (np.uint8(np.clip(clear + level * noise, 0, 255)) for level in range(0, 600, 4))
    faint = next(
        image for image in faded if teacher.detect(teacher.shrink(image)).hands[0].score < 0.5
    )
    images = [clear if in_neighbours else blank] * (RATE + RATE // 2)
    images[RATE] = faint
    labelled = list(TeacherLabeller(teacher, 1, "upright")(None, frames_of(images)))
    assert labelled[1].number == RATE
    assert np.isfinite(labelled[1].hands).any() == in_neighbours


def test_a_frame_that_the_student_gets_wrong_counts_for_more(teacher, sample, tmp_path):
    def weight(student):
        clip, labeller = Clip("a", tmp_path, "train", "a"), TeacherLabeller(teacher, 1, "upright")
        (still,) = label_clip(clip, frames_of([sample[0].image]), labeller, tmp_path, student)
        return still.weight

    assert weight(lambda _: (np.zeros((0, 4)), np.zeros(0, int))) > weight(finder(teacher)) == 1


@pytest.mark.parametrize(("options", "weights"), [([], [1, 1]), (["--student", "fast"], [1, 3])])
def test_a_reference_gives_its_sure_frames_and_weighs_them_for_a_named_student(
    sample, tmp_path, options, weights
):
    write_video(tmp_path / "shift.mp4", [frame.image for frame in sample[:3]], fps=RATE)
    hands, scores = np.array([frame.hand_boxes for frame in sample[:3]]), np.ones((3, 4))
    scores[1] = 0.35  # in doubt
    hands[2], scores[2] = np.nan, 0  # surely none, where the student sees two
    arrays = {"hands": hands, "objects": hands * np.nan, "scores": scores}
    np.savez(tmp_path / "shift.npz", frame=range(3), **arrays)
    emag_here("label", tmp_path / "shift.mp4", "--reference", tmp_path, "--out", tmp_path, *options)
    stills = read_coco(tmp_path / "labels.json")
    assert [len(still.boxes) for still in stills] == [2, 0]
    assert [still.weight for still in stills] == weights
