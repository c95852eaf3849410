"""Compiles ../msg by the repository's CMakeLists.txt, and TF's message, against the ROS wheels."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent

# Installed under the venv's root. The rest of share/emag_ros belongs to the main distribution.
PREFIX_FILES = (
    "lib/*.so",
    "share/*/msg/*",
    "share/ament_index/resource_index/rosidl_interfaces/*",
)


def sourced_ros() -> Path | None:
    """Find an installation of ROS in the environment that did not come from wheels."""
    for entry in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        prefix = Path(entry)
        has_rclpy = (prefix / "share/rclpy").is_dir()
        if has_rclpy and not any(prefix.glob("lib/*/site-packages/ros_rclpy-*.dist-info")):
            return prefix
    return None


def compile_messages(source: Path, build: Path, stage: Path) -> None:
    """Build a package's messages into `stage`, with the Python part in `stage`/python."""
    import ament_package

    # The build requirements are in <prefix>/lib/pythonX.Y/site-packages, in pip's overlay too.
    prefix = str(Path(ament_package.__file__).parents[4])
    environment = {
        "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1),
        **os.environ,
        "AMENT_PREFIX_PATH": prefix,
        "CMAKE_PREFIX_PATH": prefix,
    }
    configure = [
        f"-S{source}",
        f"-B{build}",
        f"-DCMAKE_PROJECT_INCLUDE={HERE / 'mend_wheels.cmake'}",
        "--no-warn-unused-cli",
        "-DEMAG_MESSAGES_ONLY=ON",
        "-DBUILD_TESTING=OFF",
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_INSTALL_PREFIX={stage}",
        "-DCMAKE_INSTALL_RPATH=$ORIGIN",
        "-DPYTHON_INSTALL_DIR=python",
        f"-DPython3_EXECUTABLE={sys.executable}",
    ]
    for arguments in (configure, ["--build", str(build)], ["--install", str(build)]):
        subprocess.run(["cmake", *arguments], env=environment, check=True)


class BuildMessages(build_ext):
    """Puts the generated modules inside the `emag_ros` package, and the libraries beside ROS's."""

    def run(self) -> None:
        """Build from nothing, since a CMake cache would name pip's last, deleted, environment."""
        if self.editable_mode:
            sys.exit("error: generated code can't be editable; install ./pip_ros without -e.")
        stage = Path(self.build_temp).resolve()
        library = Path(self.build_lib)
        for stale in (stage, library):
            shutil.rmtree(stale, ignore_errors=True)
        for source in (REPOSITORY, HERE / "tf2_msgs"):
            with tempfile.TemporaryDirectory() as build:
                compile_messages(source, Path(build), stage)

        by_products = shutil.ignore_patterns("__pycache__", "*.c", "*.egg-info")
        shutil.copytree(stage / "python", library, ignore=by_products)
        (library / "emag_ros/__init__.py").unlink()  # The main distribution has the real one.
        self.distribution.data_files = [
            (str(path.parent.relative_to(stage)), [os.path.relpath(path)])
            for pattern in PREFIX_FILES
            for path in sorted(stage.glob(pattern))
        ]


if ros := sourced_ros():
    sys.exit(
        f"error: a ROS 2 is sourced ({ros}), and PyPI's ROS wheels must not be mixed with it. "
        "Build with colcon (docs/install.md), or use a shell with no ROS sourced."
    )
if not (REPOSITORY / "msg").is_dir():
    sys.exit("error: pip_ros builds only inside the emag_ros repository, whose msg/ it compiles.")

# The empty extension makes setuptools run build_ext and tag the wheel for this platform.
setup(ext_modules=[Extension("emag_ros.msg", [])], cmdclass={"build_ext": BuildMessages})
