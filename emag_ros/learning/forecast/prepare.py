"""Turns recordings into training data. No labels: a later frame is an earlier one's truth."""

import hashlib
import multiprocessing
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from emag_ros.errors import EmagError
from emag_ros.forecasting import features
from emag_ros.learning.clips import Clip
from emag_ros.learning.forecast.prepared import MANIFEST, PreparedClip, read_arrays
from emag_ros.observation import Observation
from emag_ros.perception.lookahead import observe_frames
from emag_ros.perception.perception import Perception
from emag_ros.recordings.reader import open_recording

PART_FRAMES = 3600  # bounds the memory, and what an interruption loses


@dataclass(frozen=True)
class Options:
    """How recordings are read and seen."""

    detector_model: Path | None = None
    device: str = "auto"
    mounting: str = "upright"
    topic: str | None = None
    fps: float = 30.0
    every: int = 1  # keep one frame in this many

    def perception(self) -> Perception:
        """The same perception as live frames get."""
        return Perception(self.detector_model, self.device, self.mounting)


def prepare(clips: Sequence[Clip], root: Path, options: Options, cores: int) -> None:
    """Prepare what is not yet in `root`. A recording that can't be read doesn't stop the others."""
    # A bad model or device fails here, and not once for each clip.
    detector = hashlib.sha256(options.perception().detector_path.read_bytes())
    entries = [_entry(clip, root, options, detector.hexdigest()[:16]) for clip in clips]
    for entry in entries:
        if entry.frames is not None:
            entry.save(root)  # its split or group may have been changed
    pending = [entry for entry in entries if entry.frames is None]
    pending.sort(key=lambda entry: -entry.made_from["bytes"])  # so that the workers end together

    processes = min(cores, len(pending))
    work = partial(_prepare_clip, root, options, cores // max(processes, 1), processes <= 1)
    if processes <= 1:
        results = list(map(work, pending))
    else:
        with multiprocessing.get_context("spawn").Pool(processes, _start_worker) as pool:
            done = pool.imap_unordered(work, pending)
            results = list(tqdm(done, "preparing", len(pending), unit="clip", disable=None))
    if failures := [failure for failure in results if failure]:
        raise EmagError(
            f"{len(failures)} of {len(clips)} recordings were not prepared: {'; '.join(failures)}"
        )


def _entry(clip: Clip, root: Path, options: Options, detector: str) -> PreparedClip:
    """The clip's manifest, with the progress of an earlier run."""
    files = clip.path.iterdir() if clip.path.is_dir() else [clip.path]
    made_from = {
        "bytes": sum(file.stat().st_size for file in files),
        "detector": detector,
        **{name: getattr(options, name) for name in ("mounting", "topic", "fps", "every")},
    }
    source = str(clip.path.resolve())
    entry = PreparedClip(clip.name, clip.split, clip.group, clip.activity, source, made_from)
    if not entry.part_paths(root):
        return entry
    earlier = PreparedClip.load(root / clip.name / MANIFEST)
    if changed := [name for name in made_from if earlier.made_from.get(name) != made_from[name]]:
        cause = "recording" if changed[0] == "bytes" else changed[0]
        raise EmagError(
            f"{root / clip.name}: it was prepared with another {cause}; choose a new folder"
        )
    return replace(entry, frames=earlier.frames)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the workers
    cv2.setNumThreads(1)


def _prepare_clip(
    root: Path, options: Options, cores: int, show_progress: bool, clip: PreparedClip
) -> str | None:
    """Go on after the clip's last part. Returns what went wrong, if anything did."""
    done = clip.part_paths(root)
    last = int(read_arrays(done[-1])["frame"][-1]) if done else -1
    try:
        with open_recording(Path(clip.source), options.topic, options.fps) as recording:
            clip.save(root)
            hidden = None if show_progress else True
            frames = tqdm(recording, clip.name, recording.frame_count, unit="frame", disable=hidden)
            resume_after = last
            wanted = (f for f in frames if f.index > resume_after and f.index % options.every == 0)
            part = []
            for frame, observation in observe_frames(options.perception(), wanted, cores):
                last = frame.index
                if not observation.repeated:
                    part.append(_columns(frame.index, observation))
                if len(part) == PART_FRAMES:
                    clip.add_part(root, part)
                    part = []
        if part:
            clip.add_part(root, part)
        replace(clip, frames=last + 1).save(root)
    except EmagError as error:
        return str(error)
    return None


def _columns(frame: int, observation: Observation) -> dict[str, Any]:
    row, appearance = features.encode(observation)
    homography = features.ego_motion(observation)
    return {
        "frame": frame,
        "time": observation.time,
        "starts": observation.interval == 0,
        "size": (observation.view.width, observation.view.height),
        "rows": row,
        "appearance": appearance,
        "homography": np.full((3, 3), np.nan) if homography is None else homography,
    }
