"""Forecast every frame of a video, frame folder or bag, without ROS."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from emag_ros.cli import options as shared
from emag_ros.core.errors import EmagError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument("input", type=Path, help="a video, a folder of frames, or a ROS 1 or 2 bag")
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        help="a .jsonl, .csv or .mcap file; repeatable",
    )
    parser.add_argument("--video", type=Path, help="an .mp4 file with the forecasts drawn on")
    parser.add_argument(
        "--forecast-model", default="default", help="an ONNX file, or hold, mean, cvm or kf"
    )
    shared.add_reading(parser)
    shared.add_perception(parser)
    shared.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Stream the recording through the pipeline into each output."""
    from emag_ros.outputs.results import open_results
    from emag_ros.pipeline import Pipeline
    from emag_ros.recordings.reader import open_recording

    paths = [*options.out, *filter(None, [options.video])]
    if not paths:
        raise EmagError("there is nothing to write: give --out or --video")
    if options.video and options.video.suffix.lower() != ".mp4":
        raise EmagError(f"{options.video}: the video's name must end in .mp4")
    if len({path.resolve() for path in (options.input, *paths)}) <= len(paths):
        raise EmagError("the input and each output must be different files")
    shared.use_own_threads()
    pipeline = Pipeline(
        detector_model=options.detector_model,
        forecast_model=options.forecast_model,
        device=options.device,
        mounting=options.mounting,
    )
    with ExitStack() as stack:
        recording = stack.enter_context(open_recording(options.input, options.topic, options.fps))
        writers = [stack.enter_context(open_results(p, overwrite=options.overwrite)) for p in paths]
        frames = tqdm(recording, "forecasting", recording.frame_count, unit="frame", disable=None)
        for result in pipeline.run(frames, options.cores):
            for write in writers:
                write(*result)
