"""Follows both hands' ranges, reading each source on each frame."""

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.boxes import centres, extents
from emag_ros.core.camera import Camera
from emag_ros.core.homographies import apply
from emag_ros.core.observation import Observation
from emag_ros.spatial.depth import DepthRange
from emag_ros.spatial.hand_size import SizeRange
from emag_ros.spatial.hand_track import HandTrack
from emag_ros.spatial.ranging import RangeSource, Sight


class HandRanges:
    """`tracks` holds the left hand's and the right's, or None for a hand that isn't there."""

    def __init__(self, camera: Camera, size: SizeRange) -> None:
        self.size = size
        self.tracks: list[HandTrack | None] = [None, None]
        self._camera = camera
        self._depth: RangeSource = DepthRange()

    def update(self, observation: Observation, depth: Array | None, bench: Array | None) -> None:
        """Take one frame. `bench` is its plane (4,) in the optical frame, if that is known."""
        now, size = observation.time, observation.view.size
        sides = [side for side, hand in enumerate(observation.hands) if hand]
        hands = [hand for hand in observation.hands if hand]
        before, self.tracks = self.tracks, [None, None]
        if not hands:
            return
        boxes = np.array([hand.box for hand in hands])
        # Where each hand would be now had it stayed put, while the head moved.
        carried = centres(boxes)
        for index, side in enumerate(sides):
            if track := before[side]:
                carried[index] = centres(track.sight.box) * size
        if observation.homography is not None:
            carried = apply(observation.homography, carried)
        rays, slopes = self._camera.rays(np.vstack([centres(boxes), carried]))
        angles = (np.linalg.norm(slopes[: len(hands)], axis=1) * extents(boxes)).tolist()

        for index, (side, hand) in enumerate(zip(sides, hands, strict=True)):
            sight = Sight(hand.box / np.tile(size, 2), rays[index], tuple(angles[index]), depth)
            track, carried_ray = before[side], rays[len(hands) + index]
            by_size = self.size.read(sight)
            if by_size is None:
                continue
            is_new = track is None or not track.is_continued_by(now, sight, carried_ray)
            if track is None or is_new:
                track = HandTrack(now, sight)
            is_seen, elapsed = hand.unseen_for == 0, now - track.range.time
            over_bench = None if bench is None else (float(bench[3]), float(-bench[:3] @ sight.ray))
            track.advance(now, sight, carried_ray if is_seen else None, over_bench)
            if is_seen or is_new:
                by_depth = self._depth.read(sight) if is_seen else None
                track.is_cut = by_size.doubtful
                if track.range.correct(by_size, by_depth) and by_depth:
                    self.size.learn(by_size, by_depth, elapsed)
            self.tracks[side] = track
