"""What approaches, pick order and viewpoints add to a frame with 50 fruit in view. Needs ROS.

It is the worst case: a frame in which every fruit is surveyed, and every skip gets a viewpoint.
"""

import numpy as np

from fruitprom_ros.camera.frame import SECOND, Depth
from fruitprom_ros.cli.options import print_table
from fruitprom_ros.depth_grid import DepthView
from fruitprom_ros.inference.perception import coarsen
from fruitprom_ros.messages.common import point_messages, pose_messages
from fruitprom_ros.nodes.running import ros_types
from fruitprom_ros.planning.approach import choose_approaches, pick_order
from fruitprom_ros.planning.arm import ArmSettings
from fruitprom_ros.planning.surroundings import Surroundings, survey
from fruitprom_ros.planning.viewpoints import choose_viewpoints
from fruitprom_ros.rendering.wall import wall_of_fruit
from fruitprom_ros.simulation.benchmark import race

FRUIT = 50


def main() -> None:
    wall, intrinsics, centres = wall_of_fruit(1280, 720, FRUIT)
    view = DepthView(coarsen(Depth(wall.depth), intrinsics), np.eye(4))
    ids, diameters, arm, settings = (
        np.arange(FRUIT),
        np.full(FRUIT, 0.04),
        np.zeros(3),
        ArmSettings(),
    )
    ripe = ids % 3 == 0
    looks = np.full(FRUIT, settings.max_looks)[~ripe]
    frame = ids, centres, diameters, view, arm, SECOND, settings, np.ones(FRUIT, bool)
    seen = survey(Surroundings.empty(), *frame)

    def everything() -> None:
        around = survey(seen, *frame)
        approaches, _ = choose_approaches(around, ids, centres, arm, settings)
        pick_order(centres[ripe], diameters[ripe], approaches[ripe], arm, settings)
        poses = choose_viewpoints(around, ids[~ripe], centres[~ripe], looks, arm, 2.0, settings)
        point_messages(ros_types, approaches, "Vector3")
        pose_messages(ros_types, poses)

    jobs = {
        "survey alone": lambda: survey(seen, *frame),
        "all, with the message fields": everything,
    }
    times = race(jobs, seconds=2)
    print_table(
        ["", "median ms", "p99 ms"], *([name, *each.values()] for name, each in times.items())
    )


if __name__ == "__main__":
    main()
