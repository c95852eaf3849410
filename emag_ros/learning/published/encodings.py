"""A frozen CNN's encodings of the footage, computed once and kept in the run's folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from emag_ros.core.arrays import Array
from emag_ros.core.files import new_file
from emag_ros.core.task import STEP
from emag_ros.forecasting.frame_feed import FrameFeed, stacked
from emag_ros.forecasting.history import nearest_frames
from emag_ros.learning.digest import digest
from emag_ros.learning.preparation.footage import Footage
from emag_ros.learning.published.task import Published
from emag_ros.learning.training import processes

_FRAMES_A_FILE, _FRAMES_AT_ONCE = 1024, 16
_NEAR_ENOUGH = STEP / 3  # a frame this near a step stands for it, so neighbours share their frames


class CachedFeed(FrameFeed):
    """Feeds the windows that end at the frames `ends`, from about four frames a second."""

    def __init__(
        self,
        description: Mapping[str, Any],
        footage: Footage,
        ends: Array,
        network: Published,
        folder: Path,
    ) -> None:
        super().__init__(description, footage)
        self._footage, self._cached = footage, np.unique(ends)
        exact = super()._pick(ends, footage.oldest[ends])
        for step, lag in enumerate(self._lags):
            nearest = self._pick(ends, footage.oldest[ends])[:, step]
            far = np.abs(footage.times[nearest] - footage.times[ends] + lag) > _NEAR_ENOUGH
            self._cached = np.union1d(self._cached, exact[far, step])
        with processes.first_goes_first():
            self._files = self._encode_all(network.to(processes.device()), folder)

    def _pick(self, newest: Array, oldest: Array) -> Array:
        times, cached = self._footage.times, self._cached
        bounds = np.searchsorted(cached, oldest), np.searchsorted(cached, newest)
        return cached[nearest_frames(times[cached], times[newest, None] - self._lags, *bounds)]

    def _encoding(self, frame: int) -> Array:
        file, place = divmod(int(np.searchsorted(self._cached, frame)), _FRAMES_A_FILE)
        return self._files[file][place]

    def _encode_all(self, network: Published, folder: Path) -> list[Array]:
        # Named for what they are of, so that other footage or another CNN never reads them.
        first_encoding = self._encoded(network, self._cached[:1])
        standards = [values.cpu().numpy() for values in network.standard.state_dict().values()]
        name = digest(self._footage.digest, self._cached, first_encoding, standards)
        folder = folder / f"encodings-{name}"
        folder.mkdir(parents=True, exist_ok=True)
        files = []
        for first in tqdm(range(0, len(self._cached), _FRAMES_A_FILE), "encoding", disable=None):
            path = folder / f"{first}.npy"
            if not path.exists():
                encodings = self._encoded(network, self._cached[first : first + _FRAMES_A_FILE])
                with new_file(path, overwrite=True, keep_partial=False) as temporary:
                    np.save(temporary, encodings)
            files.append(np.asarray(np.load(path, mmap_mode="r")))
        return files

    @torch.inference_mode()
    def _encoded(self, network: Published, frames: Array) -> Array:
        parts = []
        for batch in np.array_split(frames, -(-len(frames) // _FRAMES_AT_ONCE)):
            arrays = stacked([self._footage.pictures(frame) for frame in batch])
            tensors = {k: torch.tensor(v, device=processes.device()) for k, v in arrays.items()}
            parts.append(network.encode(**tensors).half().cpu().numpy())
        return np.concatenate(parts)
