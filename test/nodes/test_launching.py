import pytest
from support.commands import ROOT

from fruitprom_ros.errors import InputError
from fruitprom_ros.nodes.launching import ARGUMENTS, node_options


def options(**arguments):
    return node_options(dict.fromkeys(ARGUMENTS, "") | arguments, ROOT / "config")


def test_with_no_arguments_the_nodes_own_defaults_hold():
    assert [(each["executable"], each["parameters"], each["remappings"]) for each in options()] == [
        ("fruit_detector", [{}], []),
        ("harvest_planner", [{}], []),
    ]


def test_arguments_win_over_the_preset_and_the_file():
    file = str(ROOT / "config/fruitprom.yaml")
    detector, planner = options(
        camera="realsense", depth="/d", params_file=file, model="m", use_sim_time="True"
    )
    assert dict(detector["remappings"]) == {
        "image": "/camera/camera/color/image_raw",
        "depth": "/d",
    }
    assert detector["parameters"] == [file, {"use_sim_time": True, "model": "m"}]
    assert planner["parameters"] == [file, {"use_sim_time": True}]
    assert len(options(planner="false")) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"camera": "kinect"}, "realsense, zed"),
        ({"params_file": "no.yaml"}, "no.yaml"),
        ({"autostart": "y"}, "true or false"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        options(**arguments)
