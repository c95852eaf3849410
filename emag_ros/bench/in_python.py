"""`Pipeline.update` by size and by stage, on one core, in turns with MediaPipe Hands."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from tqdm import tqdm

from emag_ros.bench.footage import RATE, SIZES, Frames, at_size
from emag_ros.bench.machine import pinned
from emag_ros.bench.mediapipe_peer import mediapipe
from emag_ros.core.tables import Table
from emag_ros.pipeline import Pipeline

WHOLE, PEER = "Pipeline.update", "MediaPipe Hands"
STAGES = ("detector", "flow and homography", "forecast")

_WARM_UP_FRAMES = 3

Timings = dict[str, list[float]]  # milliseconds for each frame


def time_in_python(clips: Sequence[Frames], peer: Path | None) -> Table:
    """Time each stage, as medians in milliseconds. The detector's includes the one downscale."""
    table = Table("Python, one core: median milliseconds a frame")
    with pinned(1), ExitStack() as stack:
        pipeline = Pipeline()
        peer_process = stack.enter_context(mediapipe(peer, tracking=True)) if peer else None
        if peer_process:
            peer_process.time(clips[0][0])  # or its start-up would slow our first turn
        for name, size in tqdm(SIZES.items(), "in Python", disable=None):
            timings: Timings = defaultdict(list)
            for clip in clips:
                frames = [at_size(image, size) for image in clip]
                turn = _time_whole(pipeline, frames) | _time_stages(pipeline, frames)
                if peer_process:
                    turn[PEER] = [1e3 * peer_process.time(frame) for frame in frames]
                for what, times in turn.items():
                    timings[what] += times[_WARM_UP_FRAMES:]
            medians = {what: float(np.median(times)) for what, times in timings.items()}
            row = table.rows[name] = {**medians}
            row["p99 / median"] = float(np.percentile(timings[WHOLE], 99)) / medians[WHOLE]
            if peer_process:
                for what in WHOLE, STAGES[0], STAGES[2]:
                    row[f"{what} / MediaPipe"] = medians[what] / medians[PEER]
    return table


def _time_whole(pipeline: Pipeline, frames: Frames) -> Timings:
    pipeline.reset()
    marks = [time.perf_counter()]
    for index, image in enumerate(frames):
        pipeline.update(image, index / RATE)
        marks.append(time.perf_counter())
    return {WHOLE: (1e3 * np.diff(marks)).tolist()}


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
