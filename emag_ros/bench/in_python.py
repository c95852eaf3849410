"""`Pipeline.update` by size and by stage, on one core, in turns with MediaPipe Hands."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from emag_ros.bench.footage import RATE, SIZES, Frames, at_size
from emag_ros.bench.machine import pinned
from emag_ros.bench.mediapipe_peer import mediapipe
from emag_ros.core.arrays import Array
from emag_ros.core.tables import Table
from emag_ros.pipeline import Pipeline
from emag_ros.planning.governor import Governor, GovernorSettings
from emag_ros.spatial.tags import DEFAULT_DICTIONARY, Tag, TagMap, codes_of

WHOLE, PEER = "Pipeline.update", "MediaPipe Hands"
IN_CELL = "with tags and the governor"
STAGES = ("detector", "flow and homography", "forecast")

_WARM_UP_FRAMES = 3
_TAG_METRES = 0.08

Timings = dict[str, list[float]]  # milliseconds for each frame


def time_in_python(clips: Sequence[Frames], peer: Path | None) -> Table:
    """Time each stage, as means in milliseconds. The detector's includes the one downscale."""
    table = Table("Python, one core: mean milliseconds a frame")
    with pinned(1), ExitStack() as stack:
        pipeline = Pipeline()
        peer_process = stack.enter_context(mediapipe(peer, tracking=True)) if peer else None
        if peer_process:
            peer_process.time(clips[0][0])  # or its start-up would slow our first turn
        for name, size in tqdm(SIZES.items(), "in Python", disable=None):
            timings: Timings = defaultdict(list)
            for clip in clips:
                frames = [at_size(image, size) for image in clip]
                pipeline.reset()
                turn = {WHOLE: _time_each(pipeline.update, frames)} | _time_stages(pipeline, frames)
                if peer_process:
                    turn[PEER] = [1e3 * peer_process.time(frame) for frame in frames]
                turn[IN_CELL] = _time_in_cell(frames)
                for what, times in turn.items():
                    timings[what] += times[_WARM_UP_FRAMES:]
            means = {what: float(np.mean(times)) for what, times in timings.items()}
            row = table.rows[name] = {**means}
            row["p99 / mean"] = float(np.percentile(timings[WHOLE], 99)) / means[WHOLE]
            for what in (WHOLE, IN_CELL) if peer_process else ():
                row[f"MediaPipe / {what}"] = means[PEER] / means[what]
    return table


def _time_each(update: Callable[[Array, float], object], frames: Frames) -> list[float]:
    marks = [time.perf_counter()]
    for index, image in enumerate(frames):
        update(image, index / RATE)
        marks.append(time.perf_counter())
    return (1e3 * np.diff(marks)).tolist()


def _time_in_cell(frames: Frames) -> list[float]:
    """Paint two tags on the frames, so that real footage has a pose and all of the path runs."""
    cell = frames[0].shape[0] // 60  # pixels; a tag is 8 cells wide, in a white margin of 1
    tags = {}
    for number in range(2):
        code = cv2.aruco.generateImageMarker(codes_of(DEFAULT_DICTIONARY), number, 8 * cell)
        printed = np.pad(code, cell, constant_values=255)[..., None]
        for image in frames:
            image[2 * cell : 12 * cell, (2 + 16 * number) * cell :][:, : 10 * cell] = printed
        pose = np.eye(4)
        pose[0, 3] = 2 * _TAG_METRES * number
        tags[number] = Tag(number, _TAG_METRES, pose)
    pipeline = Pipeline(fov=80, tags=TagMap("base_link", tags))
    governor = Governor(GovernorSettings(zone_min=(0.2, -0.4, 0.0), zone_max=(0.6, 0.0, 0.3)))

    def update(image: Array, stamp: float) -> None:
        forecast = pipeline.update(image, stamp)
        assert forecast
        governor.update(forecast, stamp)
        governor.limit(stamp)

    return _time_each(update, frames)


def _time_stages(pipeline: Pipeline, frames: Frames) -> Timings:
    pipeline.reset()
    marks = []
    for index, image in enumerate(frames):
        began = time.perf_counter()
        found = pipeline.perception.detect(image)
        detected = time.perf_counter()
        observation = pipeline.perception.observe(found, index / RATE)
        observed = time.perf_counter()
        assert observation
        pipeline.forecaster.update(observation)
        marks.append((began, detected, observed, time.perf_counter()))
    return dict(zip(STAGES, (1e3 * np.diff(marks)).T.tolist(), strict=True))
