"""Imports point one way: the interfaces and `learning` use the core, never the reverse."""

import ast
from pathlib import Path

import pytest

import emag_ros

ROOT = Path(emag_ros.__file__).parent


def importers(module):
    """The top-level folders and files of the package that import `module`."""
    found = set()
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            if any(f"{name}.".startswith(f"{module}.") for name in names):
                found.add(path.relative_to(ROOT).parts[0])
    return found - {"msg"}


@pytest.mark.parametrize(
    ("module", "allowed"),
    [
        ("rclpy", {"ros"}),
        ("torch", {"learning"}),
        ("emag_ros.ros", {"ros", "bench", "cli"}),
        ("emag_ros.learning", {"learning", "cli"}),
        ("emag_ros.bench", {"bench", "cli"}),
        ("emag_ros.cli", {"cli"}),
    ],
)
def test_who_imports_what(module, allowed):
    assert importers(module) == allowed
