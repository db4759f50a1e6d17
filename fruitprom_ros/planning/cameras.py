"""Where each camera is, and whether it can still see. If not, its picks end, with the cause."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.transforms import MissingTransform, TransformTree
from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import Detections
from fruitprom_ros.maturity import Interval
from fruitprom_ros.planning.plan import Status
from fruitprom_ros.planning.settings import PlannerSettings
from fruitprom_ros.tracking.observation import lacks_depth

MAX_CAMERAS = 16
_FRAMES_WITHOUT_DEPTH = 5  # in a row. Fewer may be no more than a slower depth stream.
_SIZES_FADE = 0.97  # a frame
_LEAST_MOVE, _CLEAR_MOVE = 0.0003, 0.01  # m, of a point 1 m from the camera


class BadStamp(InputError):
    pass


@dataclass(frozen=True)
class CameraState:
    detections: Detections  # its latest
    arm: Array  # (3,) where reach was measured from then, in the plan's frame
    to_workspace: Array | None  # (4, 4) from the plan's frame then, unless that is its own frame
    frames_without_depth: int = 0
    # While its picture has stayed the very same: for how many frames it has moved, and how far.
    moving_frames: int = 0
    travel: float = 0.0  # m
    is_frozen: bool = False
    sizes: tuple[float, ...] = (0, 0, 0)  # of its recent fruit: too small, right, too large

    @property
    def has_wrong_unit(self) -> bool:
        """If over a third is off one way, so is the rest, even where its size could be right."""
        too_small, right, too_large = self.sizes
        return max(too_small, too_large) > right / 2 + 1

    @property
    def repeats_an_old_picture(self) -> bool:
        """One move under the same picture may also be a jump of odometry. The next frame tells."""
        return self.is_frozen or self.travel > _CLEAR_MOVE

    @property
    def fault(self) -> tuple[Status, str] | None:
        name = self.detections.frame_id
        if self.detections.is_blank:
            return Status.BLIND, f"the picture from {name!r} is blank: is its lens covered?"
        if self.repeats_an_old_picture:
            return Status.BLIND, f"the picture from {name!r} is frozen, while the camera moves"
        if self.frames_without_depth >= _FRAMES_WITHOUT_DEPTH:
            cause = self.detections.depth_problem or "it holds no readings"
            return Status.NO_DEPTH, f"{name!r} has no depth: {cause}"
        return None

    def following(
        self, earlier: "CameraState", transforms: TransformTree, diameters: Array, crop: Interval
    ) -> "CameraState":
        """With the counts that run on from that camera's frame before."""
        now, before = self.detections, earlier.detections
        counts = np.bincount(np.searchsorted(crop, diameters[diameters > 0]), minlength=3)
        counts *= counts > 1  # one thing says nothing of the unit
        state = replace(
            self,
            frames_without_depth=(earlier.frames_without_depth + 1) * lacks_depth(now),
            sizes=tuple(counts + _SIZES_FADE * np.array(earlier.sizes)),
        )
        if not now.picture_hash or now.picture_hash != before.picture_hash:
            return state
        matrix = move_between(transforms, now.frame_id, before.stamp, now.stamp)
        move = 0.0 if matrix is None else float(np.abs(matrix - np.eye(4)).max())
        has_moved = move > _LEAST_MOVE
        frames, travel = (
            (earlier.moving_frames + 1) * has_moved,
            (earlier.travel + move) * has_moved,
        )
        is_frozen = earlier.is_frozen or (frames >= 2 and travel > _CLEAR_MOVE)
        return replace(state, moving_frames=frames, travel=travel, is_frozen=is_frozen)


def check_stamp(
    detections: Detections, earlier: CameraState | None, now: int, max_age: float
) -> None:
    early = (detections.stamp - now) / SECOND
    if not detections.stamp:
        raise BadStamp("the images' stamps are zero")
    is_repeated = earlier and detections.stamp == earlier.detections.stamp
    if is_repeated and (abs(early) > max_age or "stamps" in detections.depth_problem):
        raise BadStamp("the images' stamps do not advance")
    if early > max_age:
        raise BadStamp(
            f"the image is stamped {early:.1f} s ahead; check the clocks and use_sim_time"
        )


def check_company(
    detections: Detections, cameras: Mapping[str, CameraState], max_age: float
) -> None:
    """Raise InputError unless this frame's camera can share a map with `cameras`."""
    own, since = detections.frame_id, detections.stamp - max_age * SECOND
    if own not in cameras and len(cameras) == MAX_CAMERAS:
        raise InputError(f"{own!r} is over the limit of {MAX_CAMERAS} cameras")
    for name, camera in cameras.items():
        other = camera.detections
        if name != own and other.stamp > since and other.scale != detections.scale:
            raise InputError(f"{own!r} and {name!r} use different maturity scales")


def place(
    detections: Detections, transforms: TransformTree, settings: PlannerSettings
) -> tuple[Array | None, CameraState]:
    """The camera's pose in the map, if there is one, and where the arm and workspace were."""
    name, stamp = detections.frame_id, detections.stamp
    frame = settings.fixed_frame or name
    pose = transforms.lookup(frame, name, stamp) if settings.fixed_frame else None
    arm = np.zeros(3) if pose is None else pose[:3, 3]
    if settings.reach_frame:
        arm = transforms.lookup(frame, settings.reach_frame, stamp)[:3, 3]
    to_workspace = None
    if settings.workspace_frame:
        to_workspace = transforms.lookup(settings.workspace_frame, frame, stamp)
    return pose, CameraState(detections, arm, to_workspace)


def move_between(transforms: TransformTree, camera: str, start: int, end: int) -> Array | None:
    """(4, 4) from its optical frame at `start` to that at `end`, if its transforms tell.

    It goes by the root of the camera's tree, so it needs no map.
    """
    if (root := transforms.root(camera)) == camera.lstrip("/"):
        return None
    try:
        first, last = (transforms.lookup(root, camera, stamp) for stamp in (start, end))
    except MissingTransform:
        return None
    return np.linalg.solve(last, first)
