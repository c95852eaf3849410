"""Forecasts as files: JSON lines, CSV, MCAP or an overlay video, by the file's suffix."""

import csv
import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from emag_ros.core.arrays import Array
from emag_ros.core.errors import EmagError
from emag_ros.core.files import new_file
from emag_ros.core.frame import Frame
from emag_ros.core.observation import Observation
from emag_ros.forecasting.forecast import Forecast
from emag_ros.messages.writing import MessageWriter
from emag_ros.outputs import topics
from emag_ros.outputs.hindsight import Hindsight, Moment
from emag_ros.outputs.records import CSV_COLUMNS, FORMAT_VERSION, csv_rows, json_line
from emag_ros.outputs.video_writer import VideoWriter
from emag_ros.planning.limit import Limit

Write = Callable[[Moment], None]


@contextmanager
def open_results(path: Path, *, overwrite: bool = False) -> Iterator[Callable[..., None]]:
    """A function of a frame, its observation, its forecast and perhaps its limit.

    The file appears when the block ends.
    """
    writers: dict[str, Callable[[Path], AbstractContextManager[Write]]] = {
        ".jsonl": _json_lines,
        ".csv": _csv_rows,
        ".mcap": _mcap,
        ".mp4": _overlay_video,
    }
    if path.suffix.lower() not in writers:
        raise EmagError(f"{path}: its name must end in one of {', '.join(writers)}")
    with new_file(path, overwrite) as temporary, writers[path.suffix.lower()](temporary) as write:

        def write_frame(
            frame: Frame, observation: Observation, forecast: Forecast, limit: Limit | None = None
        ) -> None:
            write(Moment(frame, observation, forecast, limit))

        yield write_frame


@contextmanager
def _json_lines(path: Path) -> Iterator[Write]:
    with path.open("w", encoding="utf-8") as file:
        yield lambda m: print(json_line(m.forecast, m.limit, m.frame.recording), end="", file=file)


@contextmanager
def _csv_rows(path: Path) -> Iterator[Write]:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.DictWriter(file, CSV_COLUMNS)
        table.writeheader()
        yield lambda m: table.writerows(csv_rows(m.forecast, m.limit, m.frame.recording))


@contextmanager
def _mcap(path: Path) -> Iterator[Write]:
    """The nodes' topics, but for the flow and the observation, which are bulky."""
    from emag_ros.outputs.mcap_writer import bag_types, mcap_writer  # slow to import

    messages = MessageWriter(bag_types)

    def record(outputs: Mapping[str, topics.Output[Any]], source: object, stamp_ns: int) -> None:
        for topic, output in outputs.items():
            if output.recorded and (message := output.make(source)) is not None:
                add(posixpath.join("/emag", topic), message, stamp_ns)

    def write(moment: Moment, drawn: Array) -> None:
        frame, observation, forecast, limit = moment
        header = messages.header(frame.stamp_ns, frame.frame_id)
        result = topics.Result(messages, header, observation, forecast)
        record(topics.OBSERVATION_OUTPUTS, result, frame.stamp_ns)
        record(topics.FORECAST_OUTPUTS, result, frame.stamp_ns)
        if limit:
            governed = topics.Governed(messages, header.stamp, limit)
            record(topics.LIMIT_OUTPUTS, governed, frame.stamp_ns)
        add("/emag/debug_image/compressed", messages.jpeg(header, drawn), frame.stamp_ns)

    with (
        mcap_writer(path, {"format_version": str(FORMAT_VERSION)}) as add,
        Hindsight(write) as draw,
    ):
        yield draw.add


@contextmanager
def _overlay_video(path: Path) -> Iterator[Write]:
    with (
        VideoWriter(path) as video,
        Hindsight(lambda moment, drawn: video.write(drawn, moment.forecast.stamp)) as draw,
    ):
        yield draw.add
