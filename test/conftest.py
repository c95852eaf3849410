"""Fixtures that tests in several folders use."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real footage and bags, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}")
    return folder
