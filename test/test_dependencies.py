from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement

FROM_ROSDEP = {"numpy", "opencv-python-headless", "pillow", "pyyaml", "tqdm"}
FOR_TRAINING_DATA = {"protobuf"}


def declared():
    return [each for each in map(Requirement, requires("emag_ros")) if each.name != "emag_ros"]


def test_every_dependency_has_a_floor():
    assert [str(each) for each in declared() if ">=" not in str(each.specifier)] == []


def test_a_stock_ros_gets_the_same_floors():
    files = Path(__file__).parents[1].glob("deploy/requirements*.txt")
    lines = [line for file in files for line in file.read_text().splitlines()]
    left_out = FROM_ROSDEP | FOR_TRAINING_DATA
    expected = {str(each) for each in declared() if not each.marker and each.name not in left_out}
    assert {line for line in lines if ">=" in line} == expected
