"""Forecast every frame of a video, frame folder or bag, or of a folder of them, without ROS."""

import argparse
import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from emag_ros.cli import options as shared
from emag_ros.core.errors import EmagError
from emag_ros.core.frame import Frame
from emag_ros.ros.launching import ARGUMENTS, node_parameters, settings_of
from emag_ros.ros.wiring.parameters import (
    ForecastSettings,
    PreprocessSettings,
)

if TYPE_CHECKING:
    from emag_ros.pipeline import Pipeline
    from emag_ros.recordings.recording import Recording

_AS_IN_THE_LAUNCH = (
    *("forecast_model", "camera_info_topic", "calibration", "fov", "depth_topic", "target_frame"),
    *("tags", "hand_size", "params_file", "namespace"),
)

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument(
        "input",
        type=Path,
        help="a video, a folder of frames, a ROS 1 or 2 bag, or a folder of them",
    )
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        help="a .jsonl, .csv or .mcap file; repeatable",
    )
    parser.add_argument("--video", type=Path, help="an .mp4 file with the forecasts drawn on")
    parser.add_argument(
        "--start", type=float, default=0.0, help="skip these seconds of each recording"
    )
    parser.add_argument(
        "--end", type=float, default=math.inf, help="stop at these seconds into each recording"
    )
    parser.add_argument(
        "--speed-scale",
        action="store_true",
        help="replay the speed scale for the zones of --params-file, and sum it up",
    )
    for name in _AS_IN_THE_LAUNCH:
        parser.add_argument(f"--{name.replace('_', '-')}", help=ARGUMENTS[name])
    shared.add_reading(parser)
    shared.add_perception(parser)
    shared.add_overwrite(parser)
    parser.set_defaults(run=run, mounting=None, device=None)  # so that a file's values can stand


def run(options: argparse.Namespace) -> None:
    """Stream each recording through the pipeline into the outputs."""
    from emag_ros.outputs.results import open_results
    from emag_ros.planning.replay import Replay
    from emag_ros.recordings.reader import open_recording

    recordings = _recordings(options.input)
    paths = _outputs(options, recordings)
    if not 0 <= options.start < options.end:
        raise EmagError(f"--start is {options.start:g}: it must be from 0 to below --end")
    settings = _settings(options)
    seeing, forecasting = settings["preprocess"], settings["forecast"]
    replay = Replay(settings["speed_scale"]) if options.speed_scale else None
    shared.use_own_threads()
    problems: set[str] = set()
    written = 0
    with ExitStack() as stack:
        writers = [stack.enter_context(open_results(p, overwrite=options.overwrite)) for p in paths]
        for path in recordings:
            topic = options.topic or _topic_in(path, seeing.image_topic)
            with open_recording(path, topic, options.fps, forecasting) as recording:
                pipeline = _pipeline(seeing, forecasting, getattr(recording, "topic", ""))
                frames = _chosen_frames(recording, options)
                if replay:
                    replay.next_recording(recording.transforms)
                for frame, observation, forecast in pipeline.run(frames, options.cores):
                    _warn_once(forecast.problem, frame, problems)
                    limit = replay.update(forecast) if replay else None
                    for write in writers:
                        write(frame, observation, forecast, limit)
                    written += 1
        if not written:
            raise EmagError(f"{options.input}: no frame lies between --start and --end")
    if replay:
        print(replay.summary())


def _recordings(path: Path) -> list[Path]:
    """List the input's recordings. A bag's folder, or one of pictures, is one recording."""
    from emag_ros.recordings.reader import find_recordings

    return (path.is_dir() and find_recordings(path)) or [path]


def _outputs(options: argparse.Namespace, recordings: Sequence[Path]) -> list[Path]:
    paths = [*options.out, *filter(None, [options.video])]
    if not paths and not options.speed_scale:
        raise EmagError("there is nothing to write: give --out, --video or --speed-scale")
    if options.video and options.video.suffix.lower() != ".mp4":
        raise EmagError(f"{options.video}: the video's name must end in .mp4")
    if len({path.resolve() for path in paths}) < len(paths):
        raise EmagError("the outputs must be different files")
    for path in paths:
        # Among recordings, a video or an MCAP file would be taken for one the next time.
        is_recording = path.suffix.lower() in (".mp4", ".mcap")
        for source in [options.input, *recordings]:
            is_inside = path.resolve().is_relative_to(source.resolve())
            if (is_inside and is_recording) or (
                path.exists() and source.exists() and path.samefile(source)
            ):
                raise EmagError(
                    f"{path}: it is the input or inside it; the input and each output must be "
                    "different files"
                )
    return paths


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    """Each node's settings, as a launch with these options would give them."""
    given = {name: str(value) for name in ARGUMENTS if (value := getattr(options, name, None))}
    namespace = "/" + given.pop("namespace", "emag").strip("/")
    file = given.pop("params_file", "")
    parameters = node_parameters(given, file, namespace, replaying=True)
    return {node: settings_of(node, values) for node, values in parameters.items()}


def _topic_in(path: Path, image_topic: str) -> str | None:
    """The nodes' image topic, if a parameter file names one and the bag has it."""
    from emag_ros.recordings.reader import is_bag

    if image_topic == PreprocessSettings().image_topic or not is_bag(path):
        return None
    from emag_ros.recordings.bag import Bag

    with Bag(path) as bag:
        names = (f"/{image_topic.lstrip('/')}{end}" for end in ("", "/compressed"))
        return next((name for name in names if name in bag.topics), None)


def _pipeline(seeing: PreprocessSettings, forecasting: ForecastSettings, topic: str) -> "Pipeline":
    from emag_ros.core.camera import Camera
    from emag_ros.core.topics import is_rectified
    from emag_ros.pipeline import Pipeline

    file = forecasting.calibration
    return Pipeline(
        detector_model=seeing.detector_model,
        forecast_model=forecasting.forecast_model,
        device=seeing.device,
        mounting=seeing.mounting,
        bridge_seconds=seeing.bridge_seconds,
        camera=Camera.from_file(file, rectified=is_rectified(topic)) if file else None,
        fov=forecasting.fov,
        tags=forecasting.tags,
        hand_size=forecasting.hand_size,
        target_frame=forecasting.target_frame,
        depth_topic=forecasting.depth_topic,
    )


def _chosen_frames(recording: "Recording", options: argparse.Namespace) -> Iterator[Frame]:
    """Yield the frames from --start to before --end, named for their recording in a folder."""
    path, start, end = recording.path, options.start, options.end
    name = "" if path == options.input else str(path.relative_to(options.input))
    first_ns = None
    for frame in tqdm(
        recording, name or "forecasting", recording.frame_count, unit="frame", disable=None
    ):
        first_ns = frame.stamp_ns if first_ns is None else first_ns
        elapsed = (frame.stamp_ns - first_ns) / 1e9
        if elapsed >= end:
            return
        if elapsed >= start or not start:  # a bag's time may jump back
            yield replace(frame, recording=name)


def _warn_once(problem: str, frame: Frame, said: set[str]) -> None:
    """Log a problem, unless one that differs only in its numbers has been logged."""
    kind = re.sub(r"\d+", "", problem)
    if problem and kind not in said:
        said.add(kind)
        _log.warning("frame %d: %s", frame.index, problem)
