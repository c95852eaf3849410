"""Prepared data on disk: a folder for each clip, with its rows in parts and a `clip.json`.

`clip.json` is written first and rewritten last, so it tells a finished clip from one to resume.
"""

import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError, check_version
from emag_ros.core.files import new_file

FORMAT_VERSION = 1
MANIFEST = "clip.json"


@dataclass(frozen=True)
class PreparedClip:
    """What `clip.json` holds.

    Each part has, for N frames (repeats are left out): `frame` and `time` (N,); `starts` (N,), true
    where a history begins; `size` (N, 2); `rows` and `appearance` as `features` encodes them;
    and `homography` (N, 3, 3) from the previous frame, in view units, NaN when unknown. A clip
    with pictures also has `picture_bytes` (N,): the length of each frame's record in the
    `.pictures` file beside the part.
    """

    name: str
    split: str
    group: str
    activity: str
    source: str  # the recording's path
    made_from: dict[str, Any]  # all that the rows depend on: recording, detector and options
    frames: int | None = None  # in the recording; None until the clip is finished
    samples: Sequence[float] | None = None  # as a `Clip`'s

    def save(self, root: Path) -> None:
        """Write the manifest."""
        (root / self.name).mkdir(parents=True, exist_ok=True)
        with new_file(root / self.name / MANIFEST, overwrite=True, keep_partial=False) as path:
            path.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}))

    @classmethod
    def load(cls, manifest: Path) -> "PreparedClip":
        """Read a manifest. The folder's name is the clip's, even after a renaming."""
        try:
            fields = json.loads(manifest.read_bytes())
            check_version(manifest, fields.pop("format_version"), FORMAT_VERSION)
            return cls(**{**fields, "name": manifest.parent.name})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EmagError(f"{manifest}: not the manifest of a prepared clip: {error}") from error

    def part_paths(self, root: Path) -> list[Path]:
        """List the parts written so far, in order."""
        return sorted((root / self.name).glob("part-*.npz"))

    def add_part(
        self, root: Path, number: int, frames: Sequence[dict[str, Any]], pictures: Sequence[bytes]
    ) -> None:
        """Write a part. One that exists is refused, so two writers can't both add the same."""
        columns: dict[str, Any] = {name: np.array([f[name] for f in frames]) for name in frames[0]}
        path = root / self.name / f"part-{number:06d}.npz"
        with new_file(path, overwrite=False, keep_partial=False) as temporary:
            if pictures:
                columns["picture_bytes"] = np.array(list(map(len, pictures)))
                with new_file(pictures_path(path), overwrite=True, keep_partial=False) as beside:
                    beside.write_bytes(b"".join(pictures))
            np.savez(temporary, **columns)

    def parts(self, root: Path) -> Iterator[dict[str, Array]]:
        """Read each part's arrays."""
        return map(read_arrays, self.part_paths(root))


def pictures_path(part: Path) -> Path:
    """Name the file that holds a part's picture records, one after another."""
    return part.with_suffix(".pictures")


def read_arrays(path: Path) -> dict[str, Array]:
    """Read the arrays of an .npz file."""
    try:
        with np.load(path) as file:
            return dict(file)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise EmagError(f"{path}: not a whole .npz file: {error}") from error


def list_prepared(root: Path) -> list[PreparedClip]:
    """List the clips in a folder that `emag prepare` wrote, finished or not."""
    clips = [PreparedClip.load(manifest) for manifest in sorted(root.glob(f"*/{MANIFEST}"))]
    if not clips:
        raise EmagError(f"{root}: it holds no prepared clips; make them with emag prepare")
    return clips
