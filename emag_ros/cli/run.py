"""Start the preprocess and forecast nodes, as `ros2 launch emag_ros forecast.launch.py` does."""

import argparse
import importlib.util
import time

from emag_ros.ros.launching import ARGUMENTS, SWITCHES, plan
from emag_ros.ros.tools.supervisor import Supervisor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    for name, description in ARGUMENTS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=description)
    for name, description in SWITCHES.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", action=argparse.BooleanOptionalAction, help=description
        )
    parser.add_argument(
        "parameters",
        nargs="*",
        type=_assignment,
        metavar="NAME:=VALUE",
        help="set a parameter of any node",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    """Run until Ctrl-C, the bag's end or a node's refusal."""
    for module in "rclpy", "emag_ros.msg":  # importing them would delay the nodes
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(name=module)
    given = {name: getattr(options, name) for name in ARGUMENTS | SWITCHES}
    with Supervisor(plan(given | dict(options.parameters))) as supervisor:
        try:
            while (status := supervisor.poll()) is None:
                time.sleep(0.1)
        except KeyboardInterrupt:  # the usual way to stop
            return 0
    return status


def _assignment(text: str) -> tuple[str, str]:
    name, separator, value = text.partition(":=")
    if not separator:
        raise argparse.ArgumentTypeError(f"{text} is not NAME:=VALUE")
    return name, value
