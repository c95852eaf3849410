"""Time the pipeline by stage, size and interface, with MediaPipe Hands in the same run."""

import argparse
import sys
from pathlib import Path

from emag_ros.cli import options as shared
from emag_ros.core.errors import EmagError
from emag_ros.core.tables import Table, save_tables

_INTERFACES = ("python", "command", "topics")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument(
        "clips", nargs="*", type=Path, help="with hands in view; the rendered sample by default"
    )
    parser.add_argument(
        "--mediapipe", type=Path, metavar="PYTHON", help="a Python that has MediaPipe installed"
    )
    parser.add_argument("--only", nargs="+", choices=_INTERFACES, default=_INTERFACES)
    parser.add_argument(
        "--frames",
        type=shared.positive(int),
        default=60,
        help="how many frames of each clip to time",
    )
    parser.add_argument(
        "--video-seconds",
        type=shared.positive(float),
        default=60.0,
        help="the length of the video that the command is timed on",
    )
    parser.add_argument(
        "--topic-seconds",
        type=shared.positive(float),
        default=10.0,
        help="how long each case on topics runs",
    )
    shared.add_results_folder(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Print each table as it is finished."""
    from emag_ros.bench import in_python
    from emag_ros.bench.footage import load_clips
    from emag_ros.bench.mediapipe_peer import interpreter
    from emag_ros.bench.on_command_line import time_command_line

    if sys.platform != "linux":
        raise EmagError("the benchmark pins processes to cores, which needs Linux")
    if options.out:
        from emag_ros.bench.plot import plot_timings
    if "topics" in options.only:
        from emag_ros.bench.on_topics import time_topics
    shared.make_results_folder(options)
    shared.use_own_threads()
    clips = load_clips(options.clips, options.frames)
    tables: list[Table] = []

    def report(table: Table) -> None:
        print(table.markdown(), flush=True)
        tables.append(table)
        if options.out:
            save_tables(tables, options.out)

    if "python" in options.only:
        report(in_python.time_in_python(clips, interpreter(options.mediapipe)))
        if options.out:
            plot_timings(tables[-1], in_python.STAGES, in_python.PEER, options.out / "timings.png")
    if "command" in options.only:
        report(time_command_line(clips[0], options.video_seconds))
    if "topics" in options.only:
        report(time_topics(clips[0], options.topic_seconds))
