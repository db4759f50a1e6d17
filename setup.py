"""For pip, which gives the library and the CLI with no ROS. colcon uses CMakeLists.txt."""

from setuptools import setup

setup()
