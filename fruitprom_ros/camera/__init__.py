"""Images, depth, lenses and poses, with no ROS in them."""
