"""The tables of `emag evaluate forecaster`. Hold is what the others are held to."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from emag_ros.core.arrays import Array
from emag_ros.core.tables import Figure, Table
from emag_ros.core.task import HORIZONS
from emag_ros.forecasting.features import CENTRE, hand_boxes
from emag_ros.forecasting.forecast import CHI_SQUARED_90
from emag_ros.learning.preparation.windows import Windows
from emag_ros.learning.scoring import zones
from emag_ros.learning.scoring.bootstrap import Bootstrap, blocks_of
from emag_ros.learning.scoring.evaluate import Scored
from emag_ros.learning.scoring.outcomes import Outcomes

REACH_PIXELS = 30

Row = dict[str, Figure | float]


def split_tables(scored: Scored) -> list[Table]:
    """Tabulate all that is measured on one split."""
    split, systems, hold = scored.name, scored.outcomes, scored.outcomes["hold"]
    report = _Report(scored)
    fraction = hold.answered.sum() / hold.asked.sum()
    kinds: dict[str, Callable[[Outcomes], Row]] = {
        f"errors in pixels, on the {hold.answered.sum()} hand windows ({fraction:.1%}) "
        "that all systems answer": report.errors,
        "error by horizon": report.by_horizon,
        "ADE by activity": report.by_activity,
        "anchored waypoints and head motion, in pixels": report.anchored,
        "90% ellipses and the in-view probability": report.uncertainty,
        "warning of an entry into a zone": report.warning,
    }
    return [
        Table(f"{split}: {title}", {name: row(outcomes) for name, outcomes in systems.items()})
        for title, row in kinds.items()
    ]


def summary(splits: Sequence[Scored], milliseconds: Mapping[str, float]) -> Table:
    """Tabulate each system on every split, with its ADE's relative rise from the first split."""
    table = Table("all splits")
    for system, time in milliseconds.items():
        row = table.rows[system] = {}
        for scored in splits:
            distance = scored.outcomes[system].own_frame.distance
            ade = row[f"{scored.name} ADE"] = float(np.nanmean(distance))
            row[f"{scored.name} FDE"] = float(np.nanmean(distance[..., -1]))
            if scored is splits[0]:
                first = ade
            else:
                row[f"relative loss on {scored.name}"] = ade / first - 1
        row["ms a forecast"] = time
    return table


def is_reach(windows: Windows) -> Array:
    """Say whether each hand (W, 2) gets more than REACH_PIXELS away from where it is."""
    travel = np.linalg.norm(windows.later - windows.now[:, :, None], axis=-1)
    reaches: Array = (travel * windows.pixels_a_unit[:, None, None] > REACH_PIXELS).any(axis=-1)
    return reaches


class _Report:
    def __init__(self, scored: Scored) -> None:
        footage, windows = scored.footage, scored.windows
        self._windows, self._hold = windows, scored.outcomes["hold"]
        self._first = next(iter(scored.outcomes.values()))
        clips = footage.clip_of[windows.frames]
        self._bootstrap = Bootstrap(blocks_of(clips, footage.times[windows.frames]))
        self._activity = np.array([clip.activity for clip in footage.clips])[clips]
        self._positions_now = hand_boxes(footage.totals[windows.frames])[..., CENTRE]

    def errors(self, outcomes: Outcomes) -> Row:
        mean, distance = self._bootstrap.mean, outcomes.own_frame.distance
        reaches = np.where(is_reach(self._windows)[..., None], distance, np.nan)
        return {
            "ADE": mean(distance),
            "FDE": mean(distance[..., -1]),
            "ADE / hold's": self._bootstrap.ratio(distance, self._hold.own_frame.distance),
            "the first row's ADE / this": self._bootstrap.ratio(
                self._first.own_frame.distance, distance
            ),
            "ADE of reaches": mean(reaches),
            "FDE of reaches": mean(reaches[..., -1]),
        }

    def by_horizon(self, outcomes: Outcomes) -> Row:
        return self._each_horizon(outcomes.own_frame.distance, "")

    def by_activity(self, outcomes: Outcomes) -> Row:
        distance, activities = outcomes.own_frame.distance, self._activity[:, None, None]
        return {
            activity: self._bootstrap.mean(np.where(activities == activity, distance, np.nan))
            for activity in np.unique(activities).tolist()
        }

    def anchored(self, outcomes: Outcomes) -> Row:
        mean, errors = self._bootstrap.mean, outcomes.anchored
        return {
            "anchored ADE": mean(errors.distance),
            "anchored FDE": mean(errors.distance[..., -1]),
            "held by 90% ellipses": mean(held_by_ellipses(errors.mahalanobis_squared)),
            "head's corner error": mean(outcomes.corner_error),
            "over a still head's": self._bootstrap.ratio(
                outcomes.corner_error, self._hold.corner_error
            ),
        }

    def uncertainty(self, outcomes: Outcomes) -> Row:
        errors = outcomes.own_frame
        held = held_by_ellipses(errors.mahalanobis_squared)
        circles = np.full(errors.area.shape, np.nan)  # round hold, and holding just as many
        for horizon in np.flatnonzero(np.isfinite(held).any(axis=(0, 1))):
            coverage = np.nanmean(held[..., horizon])
            radius = np.nanquantile(self._hold.own_frame.distance[..., horizon], coverage)
            circles[..., horizon] = np.pi * radius**2
        in_view = np.isfinite(self._windows.later[..., 0])
        best_constant = in_view[outcomes.answered].mean(axis=0)
        return {
            **self._each_horizon(held, "held at "),
            "area, px²": self._bootstrap.mean(errors.area),
            "area / fixed circle's": self._bootstrap.ratio(errors.area, circles),
            "Brier score": self._bootstrap.mean(outcomes.brier),
            "Brier / best constant's": self._bootstrap.ratio(
                outcomes.brier, (best_constant - in_view) ** 2
            ),
        }

    def warning(self, outcomes: Outcomes) -> Row:
        alarms, false_alarms = zones.warnings(outcomes, self._windows, self._positions_now)
        return {
            "seconds of warning": self._bootstrap.mean(zones.seconds_of_warning(alarms)),
            "entries missed": self._bootstrap.mean(1 - alarms[..., 0]),
            "false alarms": self._bootstrap.mean(false_alarms),
        }

    def _each_horizon(self, values: Array, prefix: str) -> Row:
        return {
            f"{prefix}{seconds:g} s": self._bootstrap.mean(values[..., horizon])
            for horizon, seconds in enumerate(HORIZONS)
        }


def held_by_ellipses(mahalanobis_squared: Array) -> Array:
    """Return 1 where the 90% ellipse held the truth, 0 where it did not, and NaN for no truth."""
    return np.where(np.isnan(mahalanobis_squared), np.nan, mahalanobis_squared <= CHI_SQUARED_90)
