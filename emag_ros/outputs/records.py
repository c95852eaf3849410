"""A frame's results as a line of JSON, or as rows of a table."""

import json
from dataclasses import is_dataclass
from typing import Any

from emag_ros.forecasting.forecast import Forecast, Hand, Numbers, Point, Waypoint
from emag_ros.planning.limit import Limit

FORMAT_VERSION = 1

_BOX = ("box_x1", "box_y1", "box_x2", "box_y2")
_HAND_POINT = ("hand_point_x", "hand_point_y", "hand_point_z")
_POINT = ("point_x", "point_y", "point_z")
_POINT_COV = tuple(f"point_cov_{axes}" for axes in ("xx", "xy", "xz", "yy", "yz", "zz"))
_IN_PIXELS = (
    *("dt", "x", "y", "cov_xx", "cov_xy", "cov_yy"),
    *("anchored_x", "anchored_y", "anchored_cov_xx", "anchored_cov_xy", "anchored_cov_yy"),
    "in_view",
)
# New columns go at the end, for programs that count them.
CSV_COLUMNS = (
    *("frame", "stamp", "width", "height", "status"),
    *("hand", "score", "unseen_for", "hand_x", "hand_y", *_IN_PIXELS, "format_version"),
    *(*_BOX, "point_frame", "range_source", *_HAND_POINT, *_POINT, *_POINT_COV),
    *("speed_scale", "reason", "recording"),
)
_FRAME_FIELDS = ("frame", "stamp", "size", "status", "homography", "objects", "left", "right")
_WHERE_KNOWN = (
    *("point_frame", "head_pose", "head_pose_cov", "pose_source", "pose_age"),
    *("depth_missing", "transform_missing", "problem", "degraded_reason"),
)


def json_line(forecast: Forecast, limit: Limit | None = None, recording: str = "") -> str:
    """One frame's record, with every number as it is in Python."""
    record = {"recording": recording} if recording else dict[str, Any]()
    record |= {name: getattr(forecast, name) for name in (*_FRAME_FIELDS, "head_motion")}
    record |= {name: value for name in _WHERE_KNOWN if (value := getattr(forecast, name))}
    if limit:
        zones = {
            zone.name: {"chance": zone.chance, "seconds": zone.seconds, "occupied": zone.occupied}
            for zone in limit.zones
            if zone.chance is not None
        }
        record |= {"speed_scale": limit.scale, "reason": limit.reason, "zones": zones}
    return json.dumps({**record, "format_version": FORMAT_VERSION}, default=_fields) + "\n"


def csv_rows(
    forecast: Forecast, limit: Limit | None = None, recording: str = ""
) -> list[dict[str, Any]]:
    """A row for each hand and waypoint, or one without them. What is unknown is left out."""
    frame = {
        "frame": forecast.frame,
        "stamp": forecast.stamp,
        "width": forecast.size[0],
        "height": forecast.size[1],
        "status": forecast.status.value,
        "format_version": FORMAT_VERSION,
        "point_frame": _as_text(forecast.point_frame),
        "recording": _as_text(recording),
    }
    if limit:
        frame |= {"speed_scale": limit.scale, "reason": _as_text(limit.reason)}
    return [
        frame | _hand_cells(side, hand) | _waypoint_cells(waypoint)
        for side, hand in forecast.hands.items()
        for waypoint in hand.waypoints
    ] or [frame]


def _fields(record: Any) -> dict[str, Any]:
    assert is_dataclass(record)
    return {
        name: value
        for name, value in vars(record).items()
        if value is not None or name not in ("ray", "point", "range_source", "radius", "velocity")
    }


def _hand_cells(side: str, hand: Hand) -> dict[str, Any]:
    return {
        "hand": side,
        "score": hand.score,
        "unseen_for": hand.unseen_for,
        "range_source": hand.range_source,
        **_cells(("hand_x", "hand_y"), hand.xy),
        **_cells(_BOX, hand.box),
        **_cells(_HAND_POINT, hand.point.xyz if hand.point else None),
    }


def _waypoint_cells(w: Waypoint) -> dict[str, float]:
    in_pixels = (w.dt, *w.xy, *w.cov, *w.anchored, *w.anchored_cov, w.in_view)
    return _cells(_IN_PIXELS, in_pixels) | _point_cells(w.point)


def _point_cells(point: Point | None) -> dict[str, float]:
    if point is None:
        return {}
    upper_triangle = tuple(point.cov[index] for index in (0, 1, 2, 4, 5, 8))
    return _cells(_POINT, point.xyz) | _cells(_POINT_COV, upper_triangle)


def _cells(columns: tuple[str, ...], values: Numbers | None) -> dict[str, float]:
    return dict(zip(columns, values, strict=True)) if values else {}


def _as_text(text: str) -> str:
    """A spreadsheet would run a file's name that looks like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
