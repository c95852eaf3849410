"""Turns recordings into training data. No labels: a later frame is an earlier one's truth."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from emag_ros.core.errors import EmagError
from emag_ros.learning.preparation import workers
from emag_ros.learning.preparation.clips import Clip
from emag_ros.learning.preparation.prepare_clip import Job, Options
from emag_ros.learning.preparation.prepared import MANIFEST, PreparedClip

_MOST_FAILURES_NAMED = 10
# What 0.2.0's shipped detectors prepared is kept and added to, though they have been replaced.
_ONCE_SHIPPED = ("457b623ca5ea1cc1", "5780f106a8e9fcae")


def prepare(
    clips: Sequence[Clip], root: Path, options: Options, cores: int, dask: str | None = None
) -> None:
    """Prepare what is not yet in `root`. A recording that can't be read doesn't stop the others.

    `dask` is the address of a scheduler, whose workers then do the work.
    """
    if options.detector_model and options.detector_model.is_file():
        options = replace(options, detector_model=options.detector_model.resolve())
    elif dask and options.device == "auto":  # so that all workers take the same shipped file
        options = replace(options, device="cpu")
    # A bad model or device fails here, and not once for each clip.
    detector = _digest(options.perception().detector_path.read_bytes())
    root = root.resolve()
    earlier = {clip.name: clip for clip in map(PreparedClip.load, root.glob(f"*/{MANIFEST}"))}
    by_source = {clip.source: clip for clip in earlier.values() if clip.samples is None}
    jobs = []
    for clip in clips:
        entry = _entry(clip, options, detector)
        # Unless told otherwise, a held-out recording stays held out, under whatever name.
        if known := earlier.get(clip.name) or by_source.get(entry.source):
            entry = replace(entry, **{label: getattr(known, label) for label in clip.defaulted})
        if entry.part_paths(root):
            shipped = not (options.detector_model or clip.detections)
            entry = _continued(entry, PreparedClip.load(root / clip.name / MANIFEST), root, shipped)
        jobs.append(Job(root, entry, options, clip.detections and clip.detections.resolve()))
    jobs.sort(key=lambda job: -job.clip.made_from["bytes"])  # so that the workers end together

    results = workers.on_dask(jobs, dask, root) if dask else workers.on_this_machine(jobs, cores)
    hidden = True if len(jobs) < 2 else None
    done = tqdm(results, "preparing", len(jobs), unit="clip", disable=hidden)
    if failures := [failure for failure in done if failure]:
        raise EmagError(
            f"{len(failures)} of {len(clips)} recordings were not prepared: "
            + "; ".join(failures[:_MOST_FAILURES_NAMED])
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _entry(clip: Clip, options: Options, detector: str) -> PreparedClip:
    files = clip.path.iterdir() if clip.path.is_dir() else [clip.path]
    made_from = {
        "bytes": sum(file.stat().st_size for file in files),
        "detector": f"published, {clip.detections.stat().st_size}" if clip.detections else detector,
        **{name: getattr(options, name) for name in ("mounting", "topic", "fps", "every")},
        "pictures": options.pictures or None,
        "samples": clip.samples and _digest(repr(clip.samples).encode()),
    }
    source = str(clip.path.resolve())
    return PreparedClip(
        clip.name, clip.split, clip.group, clip.activity, source, made_from, samples=clip.samples
    )


def _continued(
    entry: PreparedClip, earlier: PreparedClip, root: Path, shipped: bool
) -> PreparedClip:
    """Add the progress of an earlier run, which must have had the same options."""
    made_from = dict(entry.made_from)
    if shipped and earlier.made_from.get("detector") in _ONCE_SHIPPED:
        del made_from["detector"]
    if changed := [name for name in made_from if earlier.made_from.get(name) != made_from[name]]:
        causes = {"bytes": "recording", "pictures": "--pictures", "samples": "list of samples"}
        raise EmagError(
            f"{root / entry.name}: it was prepared with another "
            f"{causes.get(changed[0], changed[0])}; choose a new folder"
        )
    return replace(entry, frames=earlier.frames, made_from=earlier.made_from)
