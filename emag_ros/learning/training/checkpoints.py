"""A training run's state, as one safetensors file in its folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from emag_ros.core.errors import EmagError, check_version
from emag_ros.core.files import new_file
from emag_ros.core.settings import Settings

FORMAT_VERSION = 1
FILE_NAME = "checkpoint.safetensors"
TRAINING_ONLY = "training_only"  # a network's submodule of this name is not exported

_CHANGES = {"data": "other data", "content": "other data", "start": "another --from"}


@dataclass(frozen=True)
class Checkpoint:
    """All that is needed to go on training, or to export."""

    step: int
    record: dict[str, Any]  # what is being trained, and how
    parts: dict[str, dict[str, Tensor]]  # "network", "average", and each optimiser's state

    def save(self, folder: Path) -> None:
        """Replace the folder's checkpoint in one step, so that there always is a whole one."""
        tensors = {
            f"{part}/{name}": tensor.detach().cpu().contiguous()
            for part, state in self.parts.items()
            for name, tensor in state.items()
        }
        header = {"format_version": FORMAT_VERSION, "step": self.step, "record": self.record}
        with new_file(folder / FILE_NAME, overwrite=True, keep_partial=False) as path:
            path.write_bytes(safetensors.torch.save(tensors, {"emag": json.dumps(header)}))

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        """Read the checkpoint of the run in `folder`."""
        path = folder / FILE_NAME
        parts: dict[str, dict[str, Tensor]] = {}
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["emag"])
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    part, name = key.split("/", 1)
                    parts.setdefault(part, {})[name] = file.get_tensor(key)
        except (OSError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise EmagError(f"{path}: not the checkpoint of a training run: {error}") from error
        check_version(path, header["format_version"], FORMAT_VERSION)
        return cls(header["step"], header["record"], parts)


def check_resumable(folder: Path, record: Mapping[str, Any], recipe: Settings) -> Checkpoint | None:
    """Return the checkpoint in `folder`, if it has one, and refuse that of another run.

    A record has the model's `description`, the `recipe`, the size of the `data`, the digest of its
    `content`, and that of the model file that was the `start`, or None. What an earlier release
    did not record is not compared, except that a setting it lacked must be at its default.
    """
    if not (folder / FILE_NAME).exists():
        return None
    checkpoint = Checkpoint.load(folder)
    defaults = {name: setting.default for name, setting in recipe.declarations().items()}
    stored = {**checkpoint.record, "recipe": defaults | checkpoint.record.get("recipe", {})}
    stored, record = json.loads(json.dumps([stored, record]))  # tuples become lists
    changes = {
        _CHANGES.get(name, f"another {name}"): None
        for name in record
        if name in stored and _differ(stored[name], record[name])
    }
    if changes:
        raise EmagError(
            f"{folder}: it holds a run with {' and '.join(changes)}; choose a new folder"
        )
    return checkpoint


def _differ(stored: Any, wanted: Any) -> bool:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return any(_differ(stored[name], wanted[name]) for name in stored.keys() & wanted.keys())
    return stored != wanted
