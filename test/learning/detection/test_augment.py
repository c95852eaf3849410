"""Every augmentation must leave the boxes on the hands, since nothing else would notice."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from emag_ros.core.boxes import centres, extents, iou
from emag_ros.core.errors import EmagError
from emag_ros.learning.detection import conditions
from emag_ros.learning.detection.augment import framing, pasting, recolouring
from emag_ros.learning.detection.augment.example import ARM, HAND, Example
from emag_ros.learning.detection.stills import (
    LEFT_HAND,
    OTHER_HAND,
    UNSIDED_HAND,
    Still,
    with_masks,
)

SIZE, AREA = (320, 240), 320 * 240
BOX = np.array([140.0, 100, 180, 140])
seeds = pytest.mark.parametrize("seed", range(8))


def left_hand(arm=np.s_[140:, 150:170]):
    """A hand whose left half is blue and whose right half is red, on a green arm."""
    image, mask = np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), np.uint8)
    image[100:140, 140:160], image[100:140, 160:180] = (255, 0, 0), (0, 0, 255)
    image[arm], mask[arm], mask[100:140, 140:180] = (0, 255, 0), ARM, HAND
    return Example(image, BOX[None], np.array([LEFT_HAND]), mask)


def middle_of(region):
    return np.argwhere(region).mean(axis=0)[::-1] + 0.5


@seeds
def test_a_reframed_box_stays_on_its_hand_and_a_flip_swaps_its_side(seed):
    view = framing.reframe(left_hand(), (640, 640), AREA, np.random.default_rng(seed))
    blue, red = (middle_of(view.image[..., channel] > 128) for channel in (0, 2))
    assert (blue + red) / 2 == pytest.approx(centres(view.boxes[0]), abs=0.7)
    assert middle_of(view.mask == HAND) == pytest.approx(centres(view.boxes[0]), abs=1)
    assert view.labels[0] == int(blue[0] > red[0])


@seeds
def test_a_photograph_is_turned_until_its_arm_comes_from_below(seed):
    photo = left_hand(arm=np.s_[:100, 150:170])
    view = framing.frame_photo(photo, SIZE, AREA // 4, np.random.default_rng(seed))
    x, y, width, height = cv2.boundingRect(np.uint8(view.mask == HAND))
    assert iou(np.clip(view.boxes[0], 0, SIZE * 2), np.array([x, y, x + width, y + height])) > 0.75
    assert middle_of(view.mask == ARM)[1] > middle_of(view.mask == HAND)[1]
    assert framing.arm_direction(view) is not None  # the arm still reaches the picture's edge
    assert view.labels.tolist() == [UNSIDED_HAND]


def test_upside_down_the_hand_is_someone_elses():
    view = framing.from_opposite(left_hand())
    assert view.labels.tolist() == [OTHER_HAND]
    assert np.array_equal(view.image, left_hand().image[::-1, ::-1])


def test_pasting_moves_the_wearer_and_nothing_else():
    cutout = replace(left_hand(), image=np.maximum(left_hand().image, 100))
    scene = Example(np.full((240, 320, 3), 30, np.uint8), np.zeros((0, 4)), np.zeros(0, int))
    view = pasting.paste(cutout, scene, np.random.default_rng(0))
    assert (view.image[:60] == 30).all()
    assert view.image[[120, 120, 200], [150, 170, 160]].argmax(axis=1).tolist() == [0, 2, 1]
    assert view.boxes.tolist() == [BOX.tolist()]


@seeds
def test_recolouring_changes_the_hand_and_leaves_the_original_alone(seed):
    example = left_hand()
    view = recolouring.recolour(example, example.image, np.random.default_rng(seed))
    assert (view.image != example.image).any(axis=2)[example.mask == HAND].mean() > 0.95
    assert np.array_equal(example.image, left_hand().image)


def test_without_a_mask_skin_is_found_by_its_colour_and_darkened():
    image = np.full((240, 320, 3), 115, np.uint8)
    cv2.circle(image, (160, 120), 18, (140, 170, 215), -1)
    dark = conditions.darkest_skin(Example(image, BOX[None], np.array([LEFT_HAND]))).image
    assert dark[120, 160] == pytest.approx([34, 42, 60], abs=4)
    assert (dark[101, 141] == 115).all()


def test_a_close_up_hand_is_half_the_picture_high():
    view = conditions.close_up(left_hand())
    assert extents(view.boxes[0]) == pytest.approx([120, 120])
    assert middle_of(view.mask == HAND) == pytest.approx(centres(view.boxes[0]), abs=1)


def test_a_mask_is_used_only_if_it_covers_the_hand(tmp_path):
    example = left_hand()
    cv2.imwrite(str(tmp_path / "a.jpg"), example.image)
    (tmp_path / "masks").mkdir()

    def read(parts):
        cv2.imwrite(str(tmp_path / "masks" / "a.png"), parts)
        still = Still(tmp_path / "a.jpg", example.boxes, example.labels)
        return Example.read(with_masks([still], tmp_path / "masks")[0]).mask

    assert np.array_equal(read(example.mask * 2), example.mask)  # the right hand's values
    assert read(np.roll(example.mask, 35, axis=1)) is None
    with pytest.raises(EmagError, match="not a mask of the same size"):
        read(example.mask[:100])


@seeds
def test_a_reaching_hand_rises_on_a_longer_arm(seed):
    view = framing.reaching(left_hand(), np.random.default_rng(seed))
    assert view.boxes[0, 1] < BOX[1] - 40
    assert view.mask[-1, 160] == ARM
    assert view.mask[round(view.boxes[0, 3]) - 2, 145] == HAND


def test_a_shadow_darkens_the_surroundings_and_not_the_wearer():
    example = replace(left_hand(), image=np.full((240, 320, 3), 200, np.uint8))
    image = pasting.cast_shadow(example, np.random.default_rng(0)).image
    assert image.min() < 170
    assert (image[example.mask > 0] == 200).all()


def test_the_surroundings_end_above_every_hand_and_have_no_box():
    scene = framing.above_hands(left_hand())
    assert (len(scene.boxes), scene.image.max()) == (0, 0)
    assert scene.size[1] > 0.9 * BOX[1]
    assert framing.above_hands(scene).size == scene.size
