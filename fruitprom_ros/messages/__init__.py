"""Our values to ROS messages and back, with no rclpy, for the nodes and for bags alike.

Builders take `types`, which gives the constructor for a name such as 'std_msgs/Header'. Numbers
go in through `tolist`, because rclpy sends a NumPy scalar or an int in a float field as about 0.
"""
