"""Stills of the rendered sample, so that the detector finds its hands too."""

from pathlib import Path

from emag_ros.learning.detection.stills import Still, save_still
from emag_ros.sample import Scene

_SIZES = [(341, 256), (456, 256), (256, 256)]
_STILLS_A_SCENE = 6
_WITH_HANDS = 4  # of those; if all had hands, a tool on a bare bench would be taken for one


def render_stills(folder: Path, count: int) -> list[Still]:
    """Write `count` stills into `folder`. They never show scene 0, which is the demo."""
    stills = []
    for number in range(count):
        seed, moment = divmod(number, _STILLS_A_SCENE)
        if moment == 0:
            scene = Scene(seed + 1, _SIZES[seed % len(_SIZES)])
        render = scene.render if moment < _WITH_HANDS else scene.render_without_hands
        frame = render(moment * 3.7)
        path = folder / f"{number}.jpg"
        stills.append(save_still(path, frame.image, frame.hand_boxes, frame.held_boxes))
    return stills
