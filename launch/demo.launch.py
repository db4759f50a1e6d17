"""The real nodes, with a simulated row, camera and picker. config/fruitprom.rviz shows it."""

from launch.actions import IncludeLaunchDescription, Shutdown
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    detect = PathJoinSubstitution([FindPackageShare("fruitprom_ros"), "launch", "detect.launch.py"])
    return LaunchDescription(
        [
            IncludeLaunchDescription(detect, launch_arguments=[("fixed_frame", "odom")]),
            Node(
                package="fruitprom_ros",
                executable="demo_robot",
                output="screen",
                on_exit=Shutdown(),
            ),
        ]
    )
