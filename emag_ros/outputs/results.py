"""Forecasts as files: JSON lines, CSV, MCAP or an overlay video, by the file's suffix."""

import csv
import json
import posixpath
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.core.frame import Frame
from emag_ros.core.observation import Observation
from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs.overlay import Overlay
from emag_ros.outputs.topics import FORECAST_OUTPUTS, OBSERVATION_OUTPUTS, Output, Result
from emag_ros.outputs.video_writer import VideoWriter

FORMAT_VERSION = 1

Write = Callable[[Frame, Observation, Forecast], None]

CSV_COLUMNS = (
    *("frame", "stamp", "width", "height", "status"),
    *("hand", "score", "unseen_for", "hand_x", "hand_y"),
    *("dt", "x", "y", "cov_xx", "cov_xy", "cov_yy"),
    *("anchored_x", "anchored_y", "anchored_cov_xx", "anchored_cov_xy", "anchored_cov_yy"),
    *("in_view", "format_version"),
)
_FRAME_FIELDS = ("frame", "stamp", "size", "status", "homography", "objects", "left", "right")
_WHERE_KNOWN = (
    *("point_frame", "head_pose", "head_pose_cov", "pose_source", "pose_age"),
    *("depth_missing", "transform_missing", "problem", "degraded_reason"),
)


@contextmanager
def open_results(path: Path, *, overwrite: bool = False) -> Iterator[Write]:
    """A function that writes one frame's results. The file appears when the block ends."""
    writers: dict[str, Callable[[Path], AbstractContextManager[Write]]] = {
        ".jsonl": _json_lines,
        ".csv": _csv_rows,
        ".mcap": _mcap,
        ".mp4": _overlay_video,
    }
    if path.suffix.lower() not in writers:
        raise EmagError(f"{path}: its name must end in one of {', '.join(writers)}")
    with new_file(path, overwrite) as temporary, writers[path.suffix.lower()](temporary) as write:
        yield write


def json_line(forecast: Forecast) -> str:
    """One frame's record, with every number as it is in Python."""
    record = {name: getattr(forecast, name) for name in (*_FRAME_FIELDS, "head_motion")}
    record |= {name: value for name in _WHERE_KNOWN if (value := getattr(forecast, name))}
    return json.dumps({**record, "format_version": FORMAT_VERSION}, default=_fields) + "\n"


def _fields(record: Any) -> dict[str, Any]:
    assert is_dataclass(record)
    return {
        name: value
        for name, value in vars(record).items()
        if value is not None or name not in ("ray", "point", "range_source", "radius", "velocity")
    }


@contextmanager
def _json_lines(path: Path) -> Iterator[Write]:
    with path.open("w", encoding="utf-8") as file:

        def write(_: Frame, __: Observation, forecast: Forecast) -> None:
            file.write(json_line(forecast))

        yield write


@contextmanager
def _csv_rows(path: Path) -> Iterator[Write]:
    """A row for each hand and waypoint, and one with empty cells for a frame without hands."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(CSV_COLUMNS)

        def write(_: Frame, __: Observation, forecast: Forecast) -> None:
            frame = [forecast.frame, forecast.stamp, *forecast.size, forecast.status.value]
            rows = [
                [
                    *(side, hand.score, hand.unseen_for, *hand.xy),
                    *(w.dt, *w.xy, *w.cov, *w.anchored, *w.anchored_cov, w.in_view),
                ]
                for side, hand in forecast.hands.items()
                for w in hand.waypoints
            ] or [[""] * (len(CSV_COLUMNS) - len(frame) - 1)]
            table.writerows([*frame, *row, FORMAT_VERSION] for row in rows)

        yield write


@contextmanager
def _mcap(path: Path) -> Iterator[Write]:
    """The nodes' topics, but for the flow and the observation, which are bulky."""
    from emag_ros.outputs.mcap_writer import bag_types, mcap_writer  # slow to import

    messages, overlay = MessageWriter(bag_types), Overlay()
    outputs: dict[str, Output[Any]] = {**OBSERVATION_OUTPUTS, **FORECAST_OUTPUTS}
    with mcap_writer(path, {"format_version": str(FORMAT_VERSION)}) as add:

        def write(frame: Frame, observation: Observation, forecast: Forecast) -> None:
            header = messages.header(frame.stamp_ns, frame.frame_id)
            result = Result(messages, header, observation, forecast)
            for topic, output in outputs.items():
                if output.recorded and (message := output.make(result)) is not None:
                    add(posixpath.join("/emag", topic), message, frame.stamp_ns)
            drawn = messages.jpeg(header, overlay.draw(frame.image, observation, forecast))
            add("/emag/debug_image/compressed", drawn, frame.stamp_ns)

        yield write


@contextmanager
def _overlay_video(path: Path) -> Iterator[Write]:
    overlay = Overlay()
    with VideoWriter(path) as video:
        yield lambda frame, observation, forecast: video.write(
            overlay.draw(frame.image, observation, forecast), forecast.stamp
        )
