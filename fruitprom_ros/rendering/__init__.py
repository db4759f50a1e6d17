"""A synthetic tomato row whose fruit have a known position and maturity."""

from fruitprom_ros.rendering.renderer import Light, View, camera_pose, render
from fruitprom_ros.rendering.row import Row, RowPlan, grow_row

__all__ = ["Light", "Row", "RowPlan", "View", "camera_pose", "grow_row", "render"]
