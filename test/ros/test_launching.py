import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from emag_ros.core.errors import EmagError
from emag_ros.ros.launching import plan
from emag_ros.ros.wiring.parameters import NODES, read_parameter_file

SHIPPED = Path(__file__).parents[2] / "config" / "forecast.yaml"
FILE = """\
/**/preprocess:
  ros__parameters:
    image_topic: /head/image
    mounting: mirrored
    bridge_seconds: 1
/**:
  ros__parameters:
    target_frame: bench
"""


def parameters(launch, executable):
    pairs = [
        argument.split(":=") for argument in launch.executables[executable] if ":=" in argument
    ]
    return {name: yaml.safe_load(value) for name, value in pairs}


def planned(tmp_path, text, encoding="utf-8", **arguments):
    (tmp_path / "p.yaml").write_bytes(text.encode(encoding))
    return plan({"params_file": tmp_path / "p.yaml", **arguments})


def test_the_shipped_file_lists_each_parameter_at_its_default():
    followers = {
        "preprocess": "tags",
        "forecast": "image_topic",
        "speed_scale": "zone_frame",
    }  # they follow another node's
    for node, values in read_parameter_file(SHIPPED, "/emag").items():
        defaults = {k: v for k, v in NODES[node]().values().items() if v != ()}  # rcl takes no []
        defaults.pop(followers.get(node), None)
        assert values == defaults


def test_arguments_override_the_file_and_the_nodes_agree(tmp_path):
    governed = {"speed_scale": "True", "zone_min": "0,0,0", "zone_max": "1,1,1"}
    launch = planned(tmp_path, FILE, mounting="upside_down", namespace="ann", **governed)
    assert parameters(launch, "preprocess") == {
        "__ns": "/ann",
        "use_sim_time": False,
        "image_topic": "/head/image",
        "mounting": "upside_down",
        "bridge_seconds": 1.0,
    }
    assert parameters(launch, "forecast")["image_topic"] == "/head/image"
    assert parameters(launch, "speed_scale")["zone_frame"] == "bench"


def test_any_parameter_is_an_argument_and_a_list_may_be_text():
    zone = {"zone_min": "0,-0.25,0", "zone_max": "[1, 0.5, 1e0]", "target_frame": "bench"}
    launch = plan({"speed_scale": "true", "stop_at": "0.4", "autostart": "False", **zone})
    expected = {"zone_min": [0, -0.25, 0], "zone_max": [1, 0.5, 1], "stop_at": 0.4}
    assert parameters(launch, "speed_scale").items() > expected.items()
    assert parameters(launch, "preprocess")["autostart"] is False


def test_a_bag_turns_on_sim_time_unless_told_otherwise():
    assert parameters(plan({"bag": "a.mcap"}), "forecast")["use_sim_time"] is True
    assert (
        parameters(plan({"bag": "a.mcap", "use_sim_time": "false"}), "forecast")["use_sim_time"]
        is False
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FILE.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (FILE, "utf-16"),
        (FILE.replace("mounting: mirrored", "Mounting: Mirrored").replace("prep", "Prep"), "utf-8"),
        (FILE.replace("/**/preprocess", "/emag/preprocess"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_launch(tmp_path, text, encoding):
    assert planned(tmp_path, text, encoding).executables == planned(tmp_path, FILE).executables


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("mounting", "mountng", "mountng is not a setting; did you mean mounting"),
        (
            "target_frame: bench",
            "qos_overrides./a.publisher.reliability: some",
            "reliability is 'some'",
        ),
        ("seconds: 1", "seconds: 9", "bridge_seconds is 9.0: it must be 0.0 to 2.0"),
        ("preprocess", "preproces", "preproces is not a node; did you mean preprocess"),
        ("/**/preprocess", "preprocess", "write /\\*\\*/preprocess"),
        ("ros__parameters", "ros_parameters", "not under `ros__parameters:`"),
        ("    mounting", "\tmounting", "not valid YAML"),
        ("/**", "/bob", "none of its sections"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, cause):
    with pytest.raises(EmagError, match=cause):
        planned(tmp_path, FILE.replace(old, new).replace("/bob:", "/bob/forecast:"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"device": "gpu"}, "device is 'gpu'"),
        ({"loop": "perhaps"}, "loop is"),
        ({"namespace": "a b"}, "namespace is"),
        ({"speedscale": "true"}, "speedscale is not a launch argument; did you mean speed_scale"),
        ({"zone_mim": "0,0,0"}, "did you mean zone_min"),
        ({"speed_scale": "true"}, "has no zone"),
        ({"speed_scale": "true", "zone_min": "200,0,0", "zone_max": "800,300,500"}, "millimetres"),
        ({"adapters": "ur,abb"}, "adapters is 'abb'"),
        ({"stop_at": "0.4"}, "stop_at is for the speed_scale node, which is off"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(EmagError, match=cause):
        plan(arguments)


def test_planning_a_launch_needs_nothing_from_the_venv():
    """A stock `ros2` runs the launch file on the system's Python."""
    program = "import sys, emag_ros.ros.launching; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"onnxruntime", "av", "mcap", "rosbags", "cv2"} & set(imported)
