"""Show the forecasts in RViz, in the frame that they come in."""

import argparse

from emag_ros.ros.launching import full_namespace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand."""
    parser.add_argument("--namespace", default="emag", help="the nodes' namespace")
    parser.add_argument("--use-sim-time", action="store_true", help="follow /clock")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Run until RViz is closed."""
    from emag_ros.ros.tools.rviz import become_rviz

    become_rviz(full_namespace(options.namespace), use_sim_time=options.use_sim_time)
