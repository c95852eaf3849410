"""Adds what `ros2 launch` and `ros2 run` look for. The rest is in pyproject.toml."""

from pathlib import Path

from setuptools import Distribution, setup

PACKAGE = "emag_ros"
GENERATED = Path("build/ament")
NODES = ("preprocess", "forecast", "speed_scale", "adapters", "both")
EXECUTABLES = {node: ("emag_ros.ros.main", node) for node in NODES} | {
    "emag": ("emag_ros.cli.main", "main")
}


class DistributionWithData(Distribution):
    """A distribution whose data files reach editable installs too."""

    def has_data(self) -> bool:
        """Answer the question that setuptools asks before an editable install copies data."""
        return True


def generate(name: str, text: str, mode: int) -> str:
    """Write a file for the build to install, and return its path."""
    path = GENERATED / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path.as_posix()


def executable(name: str, module: str, function: str) -> str:
    """Write a program for <venv>/lib/emag_ros that runs with that venv's interpreter."""
    text = Path("scripts/executable.in").read_text()
    text = text.replace("@python@", '$(cd -P "${0%/*}/../.." && pwd)/bin/python3')
    text = text.replace("@module@", module).replace("@function@", function)
    return generate(name, text, 0o755)


def shared(folder: str) -> list[tuple[str, list[str]]]:
    """List a folder's files with their places under share/emag_ros."""
    return [
        (f"share/{PACKAGE}/{path.parent.as_posix()}", [path.as_posix()])
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    ]


setup(
    distclass=DistributionWithData,
    data_files=[
        ("share/ament_index/resource_index/packages", [generate(PACKAGE, "", 0o644)]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"lib/{PACKAGE}", [executable(name, *target) for name, target in EXECUTABLES.items()]),
        *shared("launch"),
        *shared("config"),
    ],
)
