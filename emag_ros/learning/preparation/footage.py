"""Prepared clips as one long table on one time axis, whose bulk stays on disk."""

import tempfile
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.view import View
from emag_ros.forecasting.features import MOTIONS, PATCH_SIDE, ROW_LENGTH
from emag_ros.forecasting.history import read_steps
from emag_ros.forecasting.pictures import Pictures
from emag_ros.learning.digest import digest
from emag_ros.learning.preparation import picture_records
from emag_ros.learning.preparation.prepared import PreparedClip, list_prepared, pictures_path

_PAUSE = 10.0  # seconds on the time axis between one history and the next


class Footage:
    """N frames. A *run* is an unbroken history: a clip has one, or more where its stamps jump."""

    def __init__(self, roots: Sequence[Path], splits: Collection[str] = ()) -> None:
        listed = [(root, clip) for root in roots for clip in list_prepared(root)]
        chosen = [
            (root, clip)
            for root, clip in listed
            if (not splits or clip.split in splits) and clip.part_paths(root)
        ]
        if not chosen:
            raise EmagError(
                f"{', '.join(map(str, roots))}: no clip of the split {' or '.join(splits)} is "
                f"there, only of: {', '.join(sorted({clip.split for _, clip in listed}))}"
            )
        self.clips: list[PreparedClip] = [clip for _, clip in chosen]
        columns = self._load(chosen)
        self.clip_of: Array = columns["clip"]  # (N,) indices into `clips`
        groups = np.unique([clip.group for clip in self.clips], return_inverse=True)[1]
        self.group_of: Array = groups[self.clip_of]  # (N,) a number for each group
        self.frame: Array = columns["frame"]  # (N,) in the recording
        self.stamp: Array = columns["time"]  # (N,) seconds, on the recording's clock
        self.size: Array = columns["size"]  # (N, 2) source pixels
        self.extent: Array = columns["extent"]  # (N, 2) view units
        self.homography: Array = columns["homography"]  # (N, 3, 3)
        self._records: Array = columns["record"]  # (N, 3): the part, and the first byte and length
        self._parts = [path for root, clip in chosen for path in clip.part_paths(root)]
        self.times: Array = np.cumsum(columns["interval"])
        run, starts = np.cumsum(columns["starts"]) - 1, np.flatnonzero(columns["starts"])
        self.oldest: Array = starts[run]  # (N,) the first frame of each frame's run
        self.last: Array = np.append(starts[1:], len(run))[run] - 1

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def digest(self) -> str:
        """The digest of all that training reads, whatever the clips' names and folders."""
        samples = [clip.samples for clip in self.clips]
        columns = self.times, self.totals, self.appearance, self.homography, self.extent
        return digest(columns, self.group_of, samples)

    def inputs(self, frames: Array, lags: Sequence[float]) -> tuple[Array, Array, Array]:
        """Read the steps, appearance and extent at `frames`, just as the live forecaster does."""
        steps = read_steps(self.times, self.totals, frames, self.oldest[frames], np.array([lags]))
        return steps, self.appearance[frames], self.extent[frames]

    def frames_of(self, clip: int) -> Array:
        """Return the frames of one of `clips`."""
        return np.arange(*np.searchsorted(self.clip_of, [clip, clip + 1]))

    def pictures(self, frame: int) -> Pictures:
        """Read from disk what a CNN is given of one frame."""
        part, first, length = self._records[frame].tolist()
        path = pictures_path(self._parts[part])
        if not length:
            raise EmagError(
                f"{path.parent}: this model reads pictures, and none were kept; "
                "prepare the clips into a new folder with --pictures"
            )
        try:
            picture, flow = picture_records.unpack(
                np.fromfile(path, np.uint8, length, offset=first)
            )
        except EmagError as error:
            raise EmagError(f"{path}: {error}") from error
        return Pictures.of(picture, flow, self.totals[frame], self.extent[frame])

    def view(self, frame: int) -> View:
        """Return the size and mounting of one frame."""
        mounting = self.clips[self.clip_of[frame]].made_from["mounting"]
        width, height = self.size[frame].tolist()
        return View(width, height, mounting)

    def _load(self, clips: Sequence[tuple[Path, PreparedClip]]) -> dict[str, Array]:
        """Map `totals` and `appearance` from temporary files, and return the small columns."""
        small: list[dict[str, Array]] = []
        time, travelled = 0.0, np.zeros(MOTIONS.stop - MOTIONS.start)
        with tempfile.TemporaryFile() as totals, tempfile.TemporaryFile() as appearance:
            for number, (root, clip) in enumerate(clips):
                for part in clip.parts(root):
                    interval = np.where(part["starts"], _PAUSE, np.diff(part["time"], prepend=time))
                    rows = part.pop("rows").astype(np.float64)
                    rows[:, MOTIONS] = travelled + np.cumsum(
                        rows[:, MOTIONS] * interval[:, None], 0
                    )
                    time, travelled = part["time"][-1], rows[-1, MOTIONS]
                    totals.write(rows.tobytes())
                    appearance.write(part.pop("appearance").tobytes())
                    sizes, which = np.unique(part["size"], axis=0, return_inverse=True)
                    extents = [View(w, h, clip.made_from["mounting"]).extent for w, h in sizes]
                    part["extent"] = np.array(extents)[which.ravel()]
                    lengths = part.pop("picture_bytes", np.zeros(len(rows), int))
                    part["record"] = np.column_stack(
                        [np.full(len(rows), len(small)), np.cumsum(lengths) - lengths, lengths]
                    )
                    small.append({**part, "interval": interval, "clip": np.full(len(rows), number)})
            totals.flush()
            appearance.flush()
            self.totals = np.asarray(np.memmap(totals, np.float64, "r")).reshape(-1, ROW_LENGTH)
            self.appearance = np.asarray(np.memmap(appearance, np.uint8, "r")).reshape(
                -1, 3, PATCH_SIDE, PATCH_SIDE
            )
        return {name: np.concatenate([part[name] for part in small]) for name in small[0]}
