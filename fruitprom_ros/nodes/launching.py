"""The logic of the launch files, free of `launch` so that tests can run it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fruitprom_ros.errors import InputError
from fruitprom_ros.settings import read_yaml

TOPICS = ("image", "depth", "camera_info")
# An empty argument is not passed on, so that the parameter file and the nodes' defaults hold.
ARGUMENTS = {
    "camera": "A preset for the three topics: realsense, zed, oak or usb_cam.",
    "image": "The colour topic, raw or compressed.",
    "depth": "The depth topic.",
    "camera_info": "The colour camera's info topic. By default, the image's sibling.",
    "namespace": "For both nodes and their topics.",
    "planner": "false starts only the detector, for a second camera.",
    "fruits": "The topic between the two nodes.",
    "params_file": "A file like config/fruitprom.yaml.",
    "model": "A bundled model's name, or a file's path.",
    "device": "auto, cpu, eager, cuda or cuda:N.",
    "window": "What to pick: a stage, half_ripe..ripe or 0.3..0.9.",
    "fixed_frame": "The frame of the map, such as odom.",
    "use_sim_time": "true takes the time from /clock.",
    "autostart": "false leaves configuring and activating to a lifecycle manager.",
}
_OWN_ARGUMENTS = {
    "fruit_detector": ("model", "device"),
    "harvest_planner": ("window", "fixed_frame"),
}


def node_options(arguments: Mapping[str, str], config: Path) -> list[dict[str, Any]]:
    """The keywords of launch_ros's Node, for each node to start. `config` is our config folder."""
    given = {name: value for name, value in arguments.items() if value and name in ARGUMENTS}
    presets = read_yaml(config / "cameras.yaml")
    if given.get("camera", "") not in ("", *presets):
        raise InputError(f"camera: {given['camera']!r} is not one of {', '.join(presets)}")
    topics = presets.get(given.get("camera", ""), {}) | {
        n: given[n] for n in (*TOPICS, "fruits") if n in given
    }

    shared = {
        name: _is_true(name, given[name]) for name in ("use_sim_time", "autostart") if name in given
    }
    files = [str(Path(given["params_file"]).expanduser())] if "params_file" in given else []
    if files:
        read_yaml(Path(files[0]))  # launch would go on without a file that is missing
    nodes = list(_OWN_ARGUMENTS)[: 2 if _is_true("planner", given.get("planner", "true")) else 1]
    return [
        {
            "package": "fruitprom_ros",
            "executable": node,
            "namespace": given.get("namespace"),
            "parameters": [
                *files,
                shared | {n: given[n] for n in _OWN_ARGUMENTS[node] if n in given},
            ],
            "remappings": list(topics.items()),
            "output": "screen",
        }
        for node in nodes
    ]


def _is_true(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise InputError(f"{name}: expected true or false, got {text!r}")
    return text.lower() in ("true", "1")
