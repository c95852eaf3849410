"""Prepares one recording, in this process or a worker's. It can be stopped and run again."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from emag_ros.core.clock import LONGEST_GAP
from emag_ros.core.errors import EmagError
from emag_ros.core.observation import Observation
from emag_ros.core.task import HORIZONS, PAPER_LAGS, STEP
from emag_ros.forecasting import features
from emag_ros.forecasting.pictures import encode_pictures
from emag_ros.learning.digest import digest
from emag_ros.learning.preparation import picture_records
from emag_ros.learning.preparation.prepared import PreparedClip, read_arrays
from emag_ros.perception.lookahead import observe_frames
from emag_ros.perception.perception import Perception
from emag_ros.recordings.reader import Frame, open_recording

PART_FRAMES = 3600  # bounds the memory, and what an interruption loses

_RUN_UP = 60  # frames seen again on resuming, so that the history goes on unbroken
_BEFORE, _AFTER = PAPER_LAGS[-1] + 1.5 * STEP, HORIZONS[-1] + STEP / 2  # seconds round a sample


@dataclass(frozen=True)
class Options:
    """How recordings are read and seen."""

    detector_model: Path | None = None
    device: str = "auto"
    mounting: str = "upright"
    topic: str | None = None
    fps: float = 30.0
    every: int = 1  # keep one frame in this many
    pictures: bool = False  # keep each frame's picture and dense flow too

    def perception(self) -> Perception:
        """Make the same perception as live frames get."""
        return Perception(self.detector_model, self.device, self.mounting)


@dataclass(frozen=True)
class Job:
    """All that a worker needs. Its paths are absolute."""

    root: Path
    clip: PreparedClip
    options: Options
    detections: Path | None

    def run(self, cores: int = 1, show_progress: bool = False) -> str | None:
        """Go on after the clip's last part. Returns what went wrong, if anything did."""
        try:
            clip = self._with_content()
            if clip.frames is None:
                self._prepare(clip, cores, show_progress)
            else:
                clip.save(self.root)  # its split or group may have been changed
        except (EmagError, OSError) as error:
            return str(error)
        return None

    def _with_content(self) -> PreparedClip:
        """Note the recording's digest. That reads all of it, so it is a worker's task."""
        content, made_from = digest(Path(self.clip.source), self.detections), self.clip.made_from
        if made_from.get("content", content) != content:
            raise EmagError(
                f"{self.root / self.clip.name}: it was prepared with another recording; "
                "choose a new folder"
            )
        return replace(self.clip, made_from={**made_from, "content": content})

    def _prepare(self, clip: PreparedClip, cores: int, show_progress: bool) -> None:
        root, options = self.root, self.options
        done = clip.part_paths(root)
        stored = last = int(read_arrays(done[-1])["frame"][-1]) if done else -1
        published = None
        if self.detections:
            from emag_ros.learning.preparation.epic_detections import PublishedDetections

            published = PublishedDetections(self.detections).at
        with open_recording(Path(clip.source), options.topic, options.fps) as recording:
            clip.save(root)
            hidden = None if show_progress else True
            frames: Iterable[Frame] = tqdm(
                recording, clip.name, recording.frame_count, unit="frame", disable=hidden
            )
            if clip.samples:
                frames = _round_samples(frames, clip.samples)
            first = stored - _RUN_UP * options.every
            frames = (f for f in frames if f.index > first and f.index % options.every == 0)
            part, pictures, numbers = [], [], itertools.count(len(done))
            for frame, seen in observe_frames(options.perception(), frames, cores, published):
                last = frame.index
                if last > stored and not seen.repeated:
                    part.append(_columns(last, seen))
                    if options.pictures:
                        pictures.append(picture_records.pack(*encode_pictures(seen)))
                if len(part) == PART_FRAMES:
                    clip.add_part(root, next(numbers), part, pictures)
                    part, pictures = [], []
        if part:
            clip.add_part(root, next(numbers), part, pictures)
        replace(clip, frames=last + 1).save(root)


def _round_samples(frames: Iterable[Frame], samples: Sequence[float]) -> Iterator[Frame]:
    """Keep the frames that the samples need, and those in gaps too short to break a history."""
    for frame in frames:
        coming = bisect.bisect_left(samples, frame.stamp - _AFTER)
        if coming == len(samples):
            return
        gap = samples[coming] - samples[coming - 1] - _BEFORE - _AFTER
        if frame.stamp >= samples[coming] - _BEFORE or (coming and gap <= LONGEST_GAP):
            yield frame


def _columns(frame: int, observation: Observation) -> dict[str, Any]:
    row = features.encode(observation)
    return {
        "frame": frame,
        "time": observation.time,
        "starts": observation.interval == 0,
        "size": (observation.view.width, observation.view.height),
        "rows": row,
        "appearance": features.encode_appearance(observation, row),
        "homography": features.ego_motion(observation),
    }
