"""A zone where TF puts it now: its distance, and how much of it a camera sees."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.planning.entry import Entry, first_entry
from emag_ros.planning.limit import ZoneState
from emag_ros.planning.settings import UNNAMED, GovernorSettings, ZoneSettings
from emag_ros.spatial.transforms import TransformTree

_LATTICE = np.array(list(product(np.linspace(0, 1, 4), repeat=3)))  # through a unit cube


@dataclass(frozen=True)
class Zone:
    """Points and paths are in the cell's frame."""

    name: str
    settings: ZoneSettings
    margin: float  # metres round the box within which a hand's centre means that it touches
    pose: Array | None  # (4, 4) of the zone's frame
    problem: str = ""  # why there is no pose

    @property
    def label(self) -> str:
        """For a sentence."""
        return "the zone" if self.name == UNNAMED else f"zone {self.name}"

    @cached_property
    def state(self) -> ZoneState:
        """Its place alone, with nothing about hands."""
        low, high = np.array([self.settings.min, self.settings.max])
        centre = np.eye(4)
        centre[:3, 3] = (low + high) / 2
        pose = None if self.pose is None else tuple((self.pose @ centre).ravel().tolist())
        return ZoneState(self.name, self.settings.mode, pose, tuple((high - low).tolist()))

    def distance(self, point: Array) -> float:
        """Metres that a hand's centre at `point` is from touching the zone."""
        local = self._local(point)
        return float(np.linalg.norm(local - local.clip(*self._grown)))

    def entry(self, paths: Array, times: Array) -> Entry:
        """For drawn paths (3, P, draws)."""
        local = self._local(paths.reshape(3, -1).T)
        return first_entry(local.T.reshape(paths.shape), times, *self._grown)

    def reachable_points(self, head: Array, reach: float) -> Array:
        """(N, 3): a lattice through the part of the box that is within `reach` of `head`."""
        assert self.pose is not None
        local, reach = self._local(head), reach + self.margin
        low, high = np.clip([local - reach, local + reach], self.settings.min, self.settings.max)
        points = low + _LATTICE * (high - low)
        distances = np.linalg.norm(points - local, axis=1)
        return (
            points[distances <= max(reach, distances.min())] @ self.pose[:3, :3].T
            + self.pose[:3, 3]
        )

    @cached_property
    def _grown(self) -> tuple[Array, Array]:
        return np.subtract(self.settings.min, self.margin), np.add(self.settings.max, self.margin)

    def _local(self, points: Array) -> Array:
        assert self.pose is not None
        return (points - self.pose[:3, 3]) @ self.pose[:3, :3]


class Cell:
    """The zones, and the fixed frame in which they and the hands meet."""

    def __init__(self, settings: GovernorSettings, transforms: TransformTree) -> None:
        self._settings, self._transforms = settings, transforms
        self.frame = settings.zone_frame
        self._zones = [
            Zone(name, zone, settings.hand_radius, np.eye(4))
            for name, zone in settings.all_zones().items()
        ]

    def zones(self, stamp: float | None) -> list[Zone]:
        """The zones at a stamp, or for None wherever TF last had them."""
        return [self._placed(zone, stamp) for zone in self._zones]

    def pose_of(self, frame: str, stamp: float | None) -> Array:
        """(4, 4). A transform that lags by up to `stale_after` is used as it is."""
        if frame == self.frame:
            return np.eye(4)
        newest = self._transforms.newest(self.frame, frame)
        if (
            stamp is None
            or newest is None
            or 0 <= stamp - newest / 1e9 + 1e-6 <= self._settings.stale_after
        ):
            return self._transforms.lookup(self.frame, frame, None)
        return self._transforms.lookup(self.frame, frame, round(stamp * 1e9))

    def _placed(self, zone: Zone, stamp: float | None) -> Zone:
        if zone.settings.frame == self.frame:
            return zone
        try:
            return Zone(
                zone.name, zone.settings, zone.margin, self.pose_of(zone.settings.frame, stamp)
            )
        except EmagError as error:
            return Zone(zone.name, zone.settings, zone.margin, None, str(error))
