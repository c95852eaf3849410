"""What a governor must still know after a respawn: live changes, and hands left in zones."""

import hashlib
import json
from pathlib import Path
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.planning.settings import GovernorSettings


class Journal:
    """A small file in `folder`, found again only by the same `run` with the same settings."""

    def __init__(self, folder: Path, run: str, started_with: GovernorSettings) -> None:
        self._started_with = started_with.values()
        key = hashlib.sha256(json.dumps([run, self._started_with], sort_keys=True).encode())
        self.path = folder / f"emag_speed_scale_{key.hexdigest()[:16]}.json"
        self._written = ""

    def read(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The settings that were changed, and the governor's snapshot; both empty at first."""
        try:
            saved = json.loads(self.path.read_text("utf-8"))
            return saved["changes"], saved["snapshot"]
        except FileNotFoundError:
            return {}, []
        except (OSError, ValueError, KeyError) as error:
            raise EmagError(f"{self.path}: the zones set live can't be read: {error}") from error

    def write(self, settings: GovernorSettings, snapshot: list[dict[str, Any]]) -> None:
        """Replace the file, if there is anything new to put in it."""
        changes = {k: v for k, v in settings.values().items() if v != self._started_with.get(k)}
        text = json.dumps({"changes": changes, "snapshot": snapshot})
        if text != self._written:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                temporary = self.path.with_suffix(".new")
                temporary.write_text(text, "utf-8")
                temporary.replace(self.path)
            except OSError as error:
                raise EmagError(f"{self.path}: can't be written: {error.strerror}") from error
            self._written = text
