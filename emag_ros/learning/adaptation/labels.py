"""The teacher's labels of each recording, and the user's corrections of them.

The teacher's own stay in the work folder. The user edits a copy, which is never written again, so
a correction is whatever differs from the original, whichever editor saved it.
"""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from emag_ros.core.files import new_file
from emag_ros.learning.detection.coco import coco_text, read_coco
from emag_ros.learning.detection.stills import Still

CORRECTED = "corrected"  # a still's tag

_CORRECTED_WEIGHT = 8.0
_ROUNDING = 1.01  # pixels by which an editor may move a box that nobody touched

_log = logging.getLogger(__name__)


class LabelStore:
    """`folder` is the user's, with the pictures and the COCO files to edit. `work` is ours."""

    def __init__(self, folder: Path, work: Path) -> None:
        self.folder, self._work = folder, work
        for path in folder, work:
            path.mkdir(parents=True, exist_ok=True)

    def originals(self, clip: str, label: Callable[[], Iterable[Still]]) -> list[Still]:
        """The teacher's labels of a clip, which `label` makes unless they are there."""
        path = self._work / f"{clip}.json"
        if not (path.exists() and self._pictures_exist(path)):
            _write(path, coco_text(label(), self.folder))
        return read_coco(path, self.folder) if _file_names(path) else []

    def offer(self, originals: Mapping[str, Sequence[Still]]) -> None:
        """Write a COCO file to edit, of the clips that are in none yet."""
        index = self._work / "offered.index"
        files: dict[str, str] = json.loads(index.read_bytes()) if index.exists() else {}
        new = [c for c in originals if c not in files or not (self.folder / files[c]).exists()]
        if stills := [still for clip in new for still in originals[clip]]:
            names = (f"labels{f'-{n}' if n > 1 else ''}.json" for n in range(1, 10**6))
            name = next(name for name in names if not (self.folder / name).exists())
            _write(self.folder / name, coco_text(stills, self.folder))
            _write(index, json.dumps(files | dict.fromkeys(new, name)))

    def corrected(self, originals: Sequence[Still]) -> dict[Path, Still]:
        """The stills as the user's files have them, by path. One that is in none was deleted.

        Where several files correct a still, the one that was saved last holds.
        """
        by_name = {still.path.name: still for still in originals}
        result: dict[Path, Still] = {}
        for path in sorted(self.folder.glob("[!.]*.json"), key=lambda path: path.stat().st_mtime):
            stills = read_coco(path)
            for still in stills:
                if (original := by_name.get(still.path.name)) is None:
                    continue
                result.setdefault(original.path, original)
                if _differ(original, still):
                    result[original.path] = replace(
                        original,
                        boxes=still.boxes,
                        labels=still.labels,
                        weight=_CORRECTED_WEIGHT,
                        tags=(CORRECTED,),
                    )
            if others := sum(still.path.name not in by_name for still in stills):
                _log.warning("%s: %d pictures are of other recordings, and not used", path, others)
        return result

    def _pictures_exist(self, path: Path) -> bool:
        return all((self.folder / name).exists() for name in _file_names(path))


def _file_names(path: Path) -> list[str]:
    return [image["file_name"] for image in json.loads(path.read_bytes())["images"]]


def _differ(first: Still, second: Still) -> bool:
    """Whether some box has no like in the other still, whatever their order."""
    same = np.abs(first.boxes[:, None] - second.boxes).max(axis=2) <= _ROUNDING
    same &= first.labels[:, None] == second.labels
    return not (same.any(axis=0).all() and same.any(axis=1).all())


def _write(path: Path, text: str) -> None:
    with new_file(path, overwrite=True, keep_partial=False) as temporary:
        temporary.write_text(text)
