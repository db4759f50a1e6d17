"""The detector and the planner. Add `-s` to the launch command to list the arguments."""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from fruitprom_ros.nodes.launching import ARGUMENTS, node_options
from launch import LaunchContext, LaunchDescription


def nodes(context: LaunchContext) -> list[Node]:
    config = Path(get_package_share_directory("fruitprom_ros"), "config")
    return [Node(**options) for options in node_options(context.launch_configurations, config)]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
