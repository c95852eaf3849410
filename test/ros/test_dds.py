"""The Fast DDS profile of our own processes."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from emag_ros.ros.dds import NODE_ROOM, lossy_advice, own_profile, profile

OLD, NEW = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, ["memory", "udp"]),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_LOCALHOST_ONLY": "0"}, ["memory", "udp"]),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, ["memory"]),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DISTRO": "humble"}, ["memory", "udp"]),
        ({"ROS_LOCALHOST_ONLY": "1", "ROS_DISTRO": "humble"}, ["memory"]),
    ],
)
def test_the_network_is_neither_opened_nor_closed(environment, expected):
    transports = ElementTree.fromstring(profile(NODE_ROOM, environment)).find(
        ".//{*}userTransports"
    )
    assert [each.text for each in transports] == expected


@pytest.mark.parametrize(
    ("distro", "variable"), [("humble", OLD), ("kilted", NEW), ("rolling", NEW)]
)
def test_each_distribution_gets_its_variable(monkeypatch, distro, variable):
    monkeypatch.setattr(os, "environ", {"ROS_DISTRO": distro})
    with own_profile(NODE_ROOM):
        text = Path(os.environ[variable]).read_text()
    assert "leaseAnnouncement" in text
    assert ("throughputController" in text) == (variable == OLD)
    assert os.environ == {"ROS_DISTRO": distro}
    assert variable in lossy_advice("rmw_fastrtps_cpp", os.environ)
    assert "PROFILES" not in lossy_advice("rmw_cyclonedds_cpp") + lossy_advice("rmw_zenoh_cpp")


@pytest.mark.parametrize("variable", [OLD, NEW, "FASTDDS_BUILTIN_TRANSPORTS"])
def test_a_users_own_settings_are_left(monkeypatch, variable):
    monkeypatch.setattr(os, "environ", {variable: "theirs"})
    with own_profile(NODE_ROOM):
        assert os.environ == {variable: "theirs"}
