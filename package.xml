<?xml version="1.0"?>
<package format="3">
  <name>fruitprom_ros</name>
  <version>0.1.0</version>
  <description>Fruit detection with a Beta distribution over maturity, and a harvest planner that skips what it is unsure of.</description>
  <maintainer email="maintainers@fruitprom.invalid">FruitProm maintainers</maintainer>
  <license>Apache-2.0</license> <!-- the code -->
  <license>CC-BY-4.0</license> <!-- the weights of tomato-open and strawberry -->
  <license>CC-BY-NC-SA-4.0</license> <!-- the weights of tomato, tomato-dense and tomato-rtdetr -->

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>

  <!-- Python libraries such as torch come from pip: see docs/install.md. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>ament_cmake_pytest</test_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
