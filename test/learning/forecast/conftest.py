import pytest
from commands import emag


@pytest.fixture(scope="session")
def prepared(shifts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    emag("prepare", shifts, "--out", folder, "--cores", 2)
    return folder
