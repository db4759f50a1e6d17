"""What a frame costs the planner, by the fruit in view and in the map. It needs no ROS.

A still camera faces a wall of fruit at 30 Hz. The boxes are the true ones, every fruit is in reach,
and a third each is ripe, green and uncertain.
"""

import itertools
import time
from dataclasses import replace

import numpy as np

from fruitprom_ros.arrays import lengths
from fruitprom_ros.camera.frame import SECOND, Depth, Frame
from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.cli.options import print_table
from fruitprom_ros.fruits import Detections, Fruits, box_radii
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.perception import perceive
from fruitprom_ros.planning import Planner, PlannerSettings
from fruitprom_ros.rendering.wall import wall_of_fruit

# The fruit in view, and in the map.
SIZES = ((50, 50), (200, 200), (2000, 2000), (200, 2000), (200, 50_000))
BETAS = np.array([(80.0, 1.0), (1.0, 60.0), (12.0, 1.5)])
RADIUS = 0.02  # m
ROUNDS, FRAMES = 8, 15


def wall_detections(detector: Detector, count: int) -> Detections:
    """The wall is moved back until its fruit has the RADIUS."""
    view, intrinsics, centres = wall_of_fruit(1920, 1080, count)
    scale = RADIUS / np.median(box_radii(view.boxes) / intrinsics.fx * centres[:, 2])
    frame = Frame(view.rgb, 0, intrinsics=intrinsics, depth=Depth(scale * view.depth))
    alpha, beta = BETAS[np.arange(count) % len(BETAS)].T
    stages = detector.card.scale.probabilities(alpha, beta)
    fruits = Fruits.in_image(view.boxes, np.full(count, 0.9), alpha, beta, stages)
    return replace(perceive(detector, frame, fruits), has_depth=True, picture_hash=0)


class Row:
    """A planner that has seen the wall at one place after another, until it has `mapped` fruit."""

    def __init__(self, detections: Detections, mapped: int) -> None:
        places = detections.fruits.positions[detections.fruits.located]
        reach = max(PlannerSettings.reach, 0.1 + lengths(places).max())
        self.planner = Planner(PlannerSettings(fixed_frame="odom", reach=reach), TransformTree())
        self._detections, self._stamps = detections, itertools.count(SECOND, SECOND // 30)
        self._x = 0.0
        for _ in range(round(mapped / len(places))):
            self._x += 1.1 * np.ptp(places[:, 0])
            for _ in range(PlannerSettings.confirm_frames):
                self.step()

    def step(self) -> float:
        """ms of this thread's CPU time."""
        stamp, started = next(self._stamps), time.thread_time()
        pose = ("odom", "camera", stamp, [self._x, 0, 0, 0, 0, 0, 1])
        self.plan = self.planner.step(replace(self._detections, stamp=stamp), [pose])
        return 1000 * (time.thread_time() - started)

    def counts(self) -> list[int]:
        picks = int(self.plan.targets.picks.sum())
        return [len(self._detections.fruits), len(self.planner.map()), picks]


def main() -> None:
    detector = Detector.load()
    times: dict[Row, list[float]] = {
        Row(wall_detections(detector, in_view), mapped): [] for in_view, mapped in SIZES
    }
    for _, row in itertools.product(range(ROUNDS), times):  # so that a busy spell slows all alike
        times[row] += [row.step() for _ in range(FRAMES)]
    table = [
        [*row.counts(), float(np.median(each)), float(np.mean(each))] for row, each in times.items()
    ]
    print_table(["in view", "in the map", "picks", "median ms", "mean ms"], *table)


if __name__ == "__main__":
    main()
