"""The paper's task, in which EMAG as published and its baselines are written, as a forecast model.

They see T = 8 steps, newest first, and give both hands' positions at F = 4 horizons. Their
coordinates run from -2 to 2 across the picture and down it, whatever its shape.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from emag_ros.core.arrays import Array
from emag_ros.core.homographies import CORNERS, NEAREST_HORIZON
from emag_ros.core.task import HORIZONS, PAPER_LAGS
from emag_ros.forecasting import features as row
from emag_ros.forecasting.baselines import Hold
from emag_ros.forecasting.pictures import FLOW_SIDE, PICTURE_SIDE
from emag_ros.learning.forecast.model_file import Calibrated, example_windows
from emag_ros.learning.preparation.windows import SCORING_HEIGHT
from emag_ros.learning.published.resnet import ResNet

T, F = len(PAPER_LAGS), len(HORIZONS)

_SPAN = 4.0  # of the coordinates, which gives positions about a unit's spread
_SMOOTH_PIXELS = 5.0  # the hand loss's beta
_LOWEST_SCORES = (0, 0, 0.5, 0.5)  # of the hands' boxes and the objects'


class Window(NamedTuple):
    """What is observed, for B windows."""

    boxes: Tensor  # (B, T, 4, 4): left, right and two objects as x1, y1, x2, y2; 0 where missing
    present: Tensor  # (B, T, 4) bool
    encodings: Tensor  # (B, T, n): what `encode` gave for each step's frame
    homographies: Tensor  # (B, T, 9) from the step before, standardised
    recorded: Tensor  # (B, T, 1) bool; false before the history began
    motion_known: Tensor  # (B, T, 1) bool: whether the homography is

    @property
    def hands(self) -> Tensor:
        """The hands' centres, (B, T, 2, 2)."""
        return (self.boxes[:, :, :2, :2] + self.boxes[:, :, :2, 2:]) / 2

    @property
    def last_seen(self) -> Tensor:
        """Each hand's newest centre, (B, 2, 2)."""
        present = self.present[:, :, :2, None].float()
        return (self.hands * present * (present.cumsum(1) == 1)).sum(1)


class Future(NamedTuple):
    """The targets of training: what happened after B windows."""

    hands: Tensor  # (B, F, 2, 2)
    seen: Tensor  # (B, F, 2) bool
    homographies: Tensor  # (B, F, 9) from the step before, standardised
    motion_known: Tensor  # (B, F) bool: whether the homography is
    pixels: Tensor  # (B, 1, 1, 2) in a unit of x and of y, at the scoring height


class Estimate(NamedTuple):
    """An architecture's answer."""

    hands: Tensor  # (B, F, 2, 2)
    homographies: Tensor | None = None  # as the future's
    losses: tuple[tuple[str, Tensor], ...] = ()  # its own, beside the hand loss


class Architecture(nn.Module, ABC):
    """One of the published systems."""

    encoding_length = 0  # of a frame; 0 for one that reads no pictures

    def encode(self, pictures: Tensor, flows: Tensor, boxes: Tensor) -> Tensor:
        """Encode standardised squares (N, 3, side, side) as (N, encoding_length).

        `boxes` (N, 4, 4) are normalised to the picture.
        """
        raise NotImplementedError

    @abstractmethod
    def forward(self, window: Window, future: Future | None = None) -> Estimate:
        """Forecast from a window. `future` is given in training alone."""


class Standard(nn.Module):
    """Takes a training set's mean and deviation out of values (..., n)."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(length))
        self.register_buffer("deviation", torch.ones(length))

    def fit(self, values: Array) -> None:
        """Measure known `values`. What never varies, such as h33, keeps a deviation of 1."""
        values = values.reshape(-1, len(self.mean))
        if not len(values := values[np.isfinite(values[:, 0])]):
            return
        deviation = np.array([column.std(dtype=np.float64) for column in values.T])
        self.mean.copy_(torch.tensor(values.mean(axis=0, dtype=np.float64)))
        self.deviation.copy_(torch.tensor(np.where(deviation > 1e-7, deviation, 1)))

    def forward(self, values: Tensor) -> Tensor:
        """Return the standardised values."""
        return (values - self.mean) / self.deviation


class Published(Calibrated):
    """An architecture with a model file's inputs and outputs. Its ellipses are fixed circles.

    `masks_unobserved` hides bridged hands, doubtful objects, unknown homographies and the steps
    before a history, as well as absent boxes. A network must be run as it was trained.
    """

    def __init__(
        self, architecture: Architecture, from_last_position: bool, masks_unobserved: bool = True
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self._from_last_position, self._masks_unobserved = from_last_position, masks_unobserved
        self._frozen: list[ResNet] = []
        self.standard = nn.ModuleDict()
        if architecture.encoding_length:
            self.outputs = (*self.outputs, "new_encodings")
            for name, length in ("pictures", 3), ("flows", 2), ("homographies", 9):
                self.standard[name] = Standard(length)

    def fit_standards(self, inputs: Mapping[str, Array]) -> None:
        """Take the means and deviations of a `FrameFeed`'s inputs."""
        for name, standard in self.standard.items():
            assert isinstance(standard, Standard)
            standard.fit(inputs[name])

    def freeze_cnns(self) -> None:
        """Leave what encodes a frame as it is, statistics too, so that encodings can be cached."""
        self._frozen = [part for part in self.modules() if isinstance(part, ResNet)]
        for cnn in self._frozen:
            cnn.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> "Published":
        """Set the mode of all but the frozen CNNs."""
        super().train(mode)
        for cnn in self._frozen:
            cnn.eval()
        return self

    def encode(self, pictures: Tensor, flows: Tensor, boxes: Tensor) -> Tensor:
        """Encode frames, as `frame_feed.stacked` gives them, into (N, encoding_length)."""
        rgb = self.standard["pictures"](pictures.float()).flip(-1)
        flows = functional.pad(self.standard["flows"](flows), (0, 1))
        return self.architecture.encode(rgb.permute(0, 3, 1, 2), flows.permute(0, 3, 1, 2), boxes)

    def forward(
        self, steps: Tensor, appearance: Tensor, extent: Tensor, **frames: Tensor
    ) -> tuple[Tensor, ...]:
        """Return what `prediction.predict` reads. `frames` are a `FrameFeed`'s inputs."""
        window, new_encodings = self._window(steps, extent, frames)
        estimate = self.architecture(window)
        positions = (estimate.hands + self._origin(window)) * extent[:, None, None] / _SPAN
        now = row.hand_boxes(steps[:, 0])[:, :, None, row.CENTRE]
        offsets = positions.transpose(1, 2) - now
        variances = steps.new_tensor(Hold.deviations)[:, None, None] ** 2
        circles = (variances * steps.new_tensor([1, 0, 1])).expand(*offsets.shape[:3], 2, 3)
        covariances, in_view = self.calibrated(circles, torch.full_like(offsets[..., 0], 3.0))
        corners = steps.new_zeros((steps.shape[0], F, 4, 2))
        if estimate.homographies is not None:
            corners = self._corners(estimate.homographies)
        return offsets, covariances, in_view, corners, *new_encodings

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the losses on a batch from `PublishedBatches`."""
        extent = batch["extent"][:, None, None]
        window, _ = self._window(batch["steps"], batch["extent"], batch)
        seen = batch["later"][..., 0].isfinite()
        motion, motion_known = self._motion(batch["later_homographies"])
        future = Future(
            (batch["later"].nan_to_num() * _SPAN / extent - self._origin(window)),
            seen,
            motion,
            motion_known[..., 0] & batch["recorded"],
            extent / extent[..., 1:] * SCORING_HEIGHT / _SPAN,
        )
        estimate = self.architecture(window, future)
        error = (estimate.hands.float() - future.hands) * future.pixels * seen[..., None]
        hand = functional.smooth_l1_loss(error, torch.zeros_like(error), beta=_SMOOTH_PIXELS)
        return {"hand": hand, **dict(estimate.losses)}

    def example_inputs(self, count: int) -> dict[str, Array]:
        """Make random inputs for `count` windows, whose leading axes differ for the exporter."""
        inputs, rng = example_windows(count, T), np.random.default_rng(count)
        inputs["steps"][..., : row.BOXES.stop : row.BOX_FIELDS] = rng.random((count, T, 4)) < 0.8
        inputs["steps"][..., row.SCORE : row.BOXES.stop : row.BOX_FIELDS] += 0.3
        inputs["steps"][..., row.UNSEEN_FOR : row.BOXES.stop : row.BOX_FIELDS] = 0
        inputs["steps"][..., row.IN_HISTORY] = np.arange(T) < T - 1
        if not (length := self.architecture.encoding_length):
            return inputs
        new, known = (count + 1, count + 2) if count > 1 else (1, 1)
        return inputs | {
            "pictures": rng.integers(0, 256, (new, PICTURE_SIDE, PICTURE_SIDE, 3), np.uint8),
            "flows": rng.standard_normal((new, FLOW_SIDE, FLOW_SIDE, 2), np.float32),
            "boxes": np.sort(rng.random((new, 4, 2, 2), np.float32), axis=2).reshape(new, 4, 4),
            "encodings": rng.random((known, length), np.float32),
            "picked": rng.integers(0, new + known, (count, T)),
            "homographies": rng.normal(np.eye(3), 0.01, (count, T, 3, 3)).astype(np.float32),
        }

    def _window(
        self, steps: Tensor, extent: Tensor, frames: dict[str, Tensor]
    ) -> tuple[Window, list[Tensor]]:
        fields = steps[..., row.BOXES].unflatten(-1, (4, row.BOX_FIELDS))
        present = fields[..., row.PRESENT] > 0.5
        recorded = torch.ones_like(present[..., :1])
        if self._masks_unobserved:
            present = row.is_seen(fields) & (
                fields[..., row.SCORE] >= steps.new_tensor(_LOWEST_SCORES)
            )
            recorded = steps[..., row.IN_HISTORY, None] > 0.5
        fields = fields / fields[..., :1].clamp(min=0.5) * present[..., None]
        centre, size = (
            fields[..., part] * _SPAN / extent[:, None, None] for part in (row.CENTRE, row.SIZE)
        )
        boxes = torch.cat([centre - size / 2, centre + size / 2], -1)
        if not self.architecture.encoding_length:
            return Window(boxes, present, steps[..., :0], steps[..., :0], recorded, recorded), []
        new = self.encode(frames["pictures"], frames["flows"], frames["boxes"])
        encodings = torch.cat([frames["encodings"], new])[frames["picked"]]
        motion, motion_known = self._motion(frames["homographies"])
        return Window(boxes, present, encodings, motion, recorded, recorded & motion_known), [new]

    def _motion(self, homographies: Tensor) -> tuple[Tensor, Tensor]:
        """Standardise homographies (B, N, 3, 3), and say which are known (B, N, 1)."""
        entries = homographies.flatten(2)
        known = entries[..., 8:] > 0  # the last entry is 1, or NaN
        standardised = self.standard["homographies"](entries) if self.standard else entries
        return standardised.where(known, 0), known

    def _origin(self, window: Window) -> Tensor | float:
        return window.last_seen[:, None] if self._from_last_position else 0.0

    def _corners(self, standardised: Tensor) -> Tensor:
        """Return how far the steps' homographies (B, F, 9) carry CORNERS, (B, F, 4, 2)."""
        standard = self.standard["homographies"]
        assert isinstance(standard, Standard)
        steps = (standardised * standard.deviation + standard.mean).unflatten(-1, (3, 3))
        corners = steps.new_tensor(CORNERS)
        points, carried = functional.pad(corners, (0, 1), value=1), []
        for step in steps.unbind(1):
            points = points @ step.transpose(1, 2)
            carried.append(points[..., :2] / points[..., 2:].clamp(min=NEAREST_HORIZON))
        return torch.stack(carried, 1) - corners
