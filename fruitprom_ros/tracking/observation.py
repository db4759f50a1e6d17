"""One frame, as the tracker's steps need it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.depth_grid import DepthGrid, DepthView
from fruitprom_ros.fruits import Detections, Fruits, box_centres, box_radii
from fruitprom_ros.tracking.settings import TrackerSettings
from fruitprom_ros.tracking.tracks import Tracks

CLOSE_UP = 0.25  # m from a camera, within which a wrist camera sees what its gripper holds
_CLOSE_UP_WIDTH = 0.15  # of the image, for a fruit that is too near for depth


@dataclass
class Camera:
    """What the tracker remembers of one camera."""

    name: str
    frames: int = 0
    pose: Array | None = None  # (4, 4) at its latest frame
    stamp: int = 0  # of that frame
    period: int = 1  # ns since the frame before that
    step: Array = field(default_factory=lambda: np.zeros(3))  # that took it there, m
    motion: Array = field(default_factory=lambda: np.zeros(2))  # of its image, px a frame
    grid: DepthGrid | None = None  # its latest, for the field of view

    def jolt(self, pose: Array, stamp: int) -> Array:
        """(3,) m from where it would be at a steady speed, to where odometry puts it."""
        if self.pose is None:
            return np.zeros(3)
        return pose[:3, 3] - self.pose[:3, 3] - self.step * ((stamp - self.stamp) / self.period)


@dataclass(frozen=True)
class Observation:
    camera: Camera
    stamp: int  # ns
    is_mapped: bool  # if not, the plan's frame is the optical frame, and moves with it
    pose: Array  # (4, 4) from the optical frame to the plan's
    earlier_pose: Array  # (4, 4) at this camera's frame before
    jolt: Array  # (3,) as `Camera.jolt` gives it
    move: Array | None  # (4, 4) from the optical frame then to that now, with no map and if known
    has_depth: bool
    view: DepthView | None  # all holes with no depth, and None with no intrinsics either
    image_size: tuple[int, int]  # width and height, px
    fruits: Fruits  # in the plan's frame
    in_camera: Array  # (N, 3) their positions in the optical frame
    is_close_up: Array  # (N,)
    held: Collection[int]  # the ids that an arm has claimed
    settings: TrackerSettings

    @property
    def origin(self) -> Array:
        return self.pose[:3, 3]

    @property
    def cell_size(self) -> float:
        """px"""
        return self.image_size[0] / self.view.grid.depths.shape[1] if self.view else np.nan

    @property
    def memory(self) -> int:
        """ns for which a view counts."""
        return int(self.settings.max_unseen * SECOND)

    def ages(self, tracks: Tracks, rows: Array) -> Array:
        """This camera's frames since it saw each track, or infinity if another saw it last."""
        is_own = tracks.cameras[rows] == self.camera.name
        return np.where(is_own, self.camera.frames - tracks.frames[rows], np.inf)

    def just_saw(self, tracks: Tracks, rows: Array) -> Array:
        """Give or take one missed detection."""
        return self.ages(tracks, rows) <= 2


def observe(
    camera: Camera,
    detections: Detections,
    fruits: Fruits,
    pose: Array | None,
    move: Array | None,
    held: Collection[int],
    settings: TrackerSettings,
) -> Observation:
    """Move `camera` on by a frame, of which `fruits` are the detections to use."""
    is_mapped, pose = pose is not None, np.eye(4) if pose is None else pose
    earlier = pose if camera.pose is None else camera.pose
    jolt = camera.jolt(pose, detections.stamp)
    camera.step, camera.period = pose[:3, 3] - earlier[:3, 3], detections.stamp - camera.stamp
    camera.pose, camera.stamp = pose, detections.stamp
    camera.frames += 1
    camera.grid = grid = detections.depth or _without_depth(camera.grid, detections, fruits)
    return Observation(
        camera,
        detections.stamp,
        is_mapped,
        pose,
        earlier,
        jolt,
        move,
        has_depth=detections.depth is not None,
        view=DepthView(grid, pose) if grid else None,
        image_size=(max(detections.width, 1), max(detections.height, 1)),
        fruits=_in_map(fruits, pose) if is_mapped else fruits,
        in_camera=fruits.positions,
        is_close_up=is_close_up(fruits, detections),
        held=held,
        settings=settings,
    )


def is_close_up(fruits: Fruits, detections: Detections) -> Array:
    is_wide = 2 * box_radii(fruits.boxes) > _CLOSE_UP_WIDTH * max(
        detections.width, detections.height
    )
    return np.where(fruits.located, fruits.positions[:, 2] < CLOSE_UP, is_wide)


def lacks_depth(detections: Detections) -> bool:
    """Fruit that is nearer than depth can measure does not count."""
    fruits, grid = detections.fruits, detections.depth
    if not detections.has_depth or fruits.located.any():
        return False
    if grid is None:
        return bool(detections.depth_problem or len(fruits))
    return bool(np.isnan(grid.depths).all() and not is_close_up(fruits, detections).any())


def _in_map(fruits: Fruits, pose: Array) -> Fruits:
    rotation = pose[:3, :3]
    return fruits.replace(
        positions=fruits.positions @ rotation.T + pose[:3, 3],
        covariances=rotation @ fruits.covariances @ rotation.T,
    )


def _without_depth(
    earlier: DepthGrid | None, detections: Detections, fruits: Fruits
) -> DepthGrid | None:
    """A grid of holes, which still tells what should be in view.

    A detector that sends no grid sends no intrinsics either, but a fruit with a position has them.
    """
    if earlier:
        return replace(earlier, depths=np.full_like(earlier.depths, np.nan))
    if not fruits.located.any() or not detections.width * detections.height:
        return None
    fruits, cell = fruits[fruits.located], max(detections.width, detections.height) / 64
    rays = fruits.positions[:, :2] / fruits.positions[:, 2:]
    sizes = fruits.diameters / 2 / fruits.positions[:, 2]
    focal = float(np.median(box_radii(fruits.boxes) / sizes)) / cell
    cx, cy = np.median(box_centres(fruits.boxes) / cell - focal * rays, axis=0).tolist()
    shape = np.ceil([detections.height / cell, detections.width / cell]).astype(int)
    return DepthGrid(np.full(shape, np.nan, np.float32), focal, focal, cx, cy)
