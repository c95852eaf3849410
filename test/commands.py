"""Runs the `emag` command."""

import subprocess
import sys

EMAG = [sys.executable, "-m", "emag_ros.cli.main"]


def emag(*arguments, status=0, **options):
    """As a process of its own, which must end with `status`."""
    command = [*EMAG, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=False, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def emag_here(*arguments):
    """In this process, which spares importing torch again."""
    from emag_ros.cli.main import parser

    options = parser().parse_args(list(map(str, arguments)))
    options.run(options)
