"""A bag into the real nodes, on simulated time. It takes detect.launch.py's arguments too."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, Shutdown
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    detect = PathJoinSubstitution([FindPackageShare("fruitprom_ros"), "launch", "detect.launch.py"])
    names = ("bag", "speed", "image_topic")
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The bag's folder or file."),
            DeclareLaunchArgument("speed", default_value="1", description="Against real time."),
            DeclareLaunchArgument(
                "image_topic", default_value="", description="If the bag has several."
            ),
            IncludeLaunchDescription(detect, launch_arguments=[("use_sim_time", "true")]),
            Node(
                package="fruitprom_ros",
                executable="bag_player",
                namespace=LaunchConfiguration("namespace"),
                parameters=[
                    {n: ParameterValue(LaunchConfiguration(n), value_type=str) for n in names}
                ],
                output="screen",
                on_exit=Shutdown(),
            ),
        ]
    )
