"""What the planner knows of the arm: its gripper, and the directions that it can come from."""

import math
from dataclasses import dataclass

import numpy as np

from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.settings import Settings, setting


def _fibonacci_sphere(count: int) -> Array:
    heights = 1 - (2 * np.arange(count) + 1) / count
    bearings, rings = np.pi * (3 - np.sqrt(5)) * np.arange(count), np.sqrt(1 - heights**2)
    points = np.column_stack([rings * np.cos(bearings), heights, rings * np.sin(bearings)])
    return points.astype(np.float32)


# (D, 3) the ways in which a gripper or a line of sight may travel to a fruit, about 13° apart.
# They are fixed in the plan's frame, so what one view shows of a direction adds to the others'.
DIRECTIONS = _fibonacci_sphere(256)


@dataclass(frozen=True)
class ArmSettings(Settings):
    gripper_radius: float = setting(
        0.025,
        "The radius of a cylinder that holds the open gripper. A fruit with no free path this "
        "wide is skipped as `blocked`. Set it to your gripper's.",
        unit="m",
        between=(0.002, 0.25),
    )
    gripper_length: float = setting(
        0.15,
        "How far that cylinder reaches back from the fruit's skin. Set it to the length of the "
        "straight move with which your arm ends a pick.",
        unit="m",
        between=(0.02, 1),
    )
    approach_cone: float = setting(
        1.0,
        "The largest angle between an approach, or a viewpoint's line of sight, and the line from "
        "`reach_frame` to the fruit. Lower it for an arm with a stiff wrist.",
        unit="rad",
        between=(0.2, 1.5),
        live=True,
    )
    look_distance: float = setting(
        0.35,
        "The distance from a viewpoint to its fruit. Keep it above your camera's least depth "
        "plus `gripper_length`.",
        unit="m",
        between=(0.05, 3),
        live=True,
    )
    max_looks: int = setting(
        2,
        "A fruit is offered no more viewpoints after this many close looks. Raise it to trade "
        "time for yield, or set 0 if the camera is not on the arm.",
        between=(0, 20),
        live=True,
    )

    @property
    def max_clearance(self) -> float:
        """m. More room than this makes no path better."""
        return 2 * self.gripper_radius

    def is_in_the_cone(self, alignments: Array) -> Array:
        return alignments >= math.cos(self.approach_cone)


def alignments(origin: Array, positions: Array) -> Array:
    """(N, D) the cosine between each direction and the line from `origin` to each position."""
    lines = (positions - origin).astype(np.float32)
    return lines / np.maximum(lengths(lines), 1e-9)[:, None] @ DIRECTIONS.T
