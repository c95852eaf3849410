"""Runs a launch plan's processes where there is no `ros2 launch`."""

import logging
import os
import signal
import subprocess
import sys
import time

from emag_ros.core.errors import REFUSED
from emag_ros.ros.launching import Plan

_RESPAWN_DELAY = 0.5  # seconds
_TIME_TO_STOP = 1.5

_log = logging.getLogger(__name__)


class Supervisor:
    """Starts the processes on entering, and stops them on leaving."""

    def __init__(self, plan: Plan) -> None:
        self._environment = {**os.environ, **plan.environment}
        self._commands = {
            name: ["emag_ros.ros.main", name, "--ros-args", *arguments]
            for name, arguments in plan.executables.items()
        }
        for name, arguments in plan.commands.items():
            self._commands[name] = ["emag_ros.cli.main", name, *arguments]
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "Supervisor":
        for name in self._commands:
            self._start(name)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGTERM)
        deadline = time.monotonic() + _TIME_TO_STOP
        for process in self.processes.values():
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def poll(self) -> int | None:
        """Respawn a node that died. Gives an exit status once the bag ends or a node refuses."""
        for name, process in self.processes.items():
            status = None if name == "rviz" else process.poll()  # its window may be closed
            if status == REFUSED or (status is not None and name == "play"):
                return status
            if status is not None:
                _log.warning("%s ended with status %d; starting it again", name, status)
                time.sleep(_RESPAWN_DELAY)
                self._start(name)
        return None

    def _start(self, name: str) -> None:
        command = [sys.executable, "-m", *self._commands[name]]
        self.processes[name] = subprocess.Popen(command, env=self._environment)
