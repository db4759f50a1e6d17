"""Where each frame was at a given stamp: tf2's job, for live and recorded transforms alike."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.errors import InputError

MAX_FRAMES = 1000
MAX_SAMPLES = 3000  # for each frame: 3 s at 1 kHz, or a minute at 50 Hz
_JUMP_BACK = SECOND

Transform = tuple[str, str, int | None, Sequence[float]]  # the arguments of TransformTree.add


class MissingTransform(InputError):
    pass


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    poses: list[Sequence[float]] = field(default_factory=list)  # x, y, z, and a quaternion xyzw


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    def add(self, parent: str, child: str, stamp: int | None, pose: Sequence[float]) -> None:
        """The child's x, y, z (m) and quaternion xyzw in the parent. A static one has no stamp."""
        if not (abs(sum(q * q for q in pose[3:]) - 1) < 0.05 and abs(sum(pose[:3])) < 1e9):
            return  # as tf2 does, for NaN or a quaternion that is not one
        parent, child = parent.lstrip("/"), child.lstrip("/")
        link = self._links.pop(child, None)
        if stamp is None or link is None or link.static or link.parent != parent:
            link = _Link(parent, static=stamp is None)
        elif stamp < link.stamps[-1] - _JUMP_BACK:
            link = _Link(parent, static=False)
        index = bisect.bisect(link.stamps, stamp or 0)
        link.stamps.insert(index, stamp or 0)
        link.poses.insert(index, pose)
        del link.stamps[:-MAX_SAMPLES], link.poses[:-MAX_SAMPLES]

        self._links[child] = link
        if len(self._links) > MAX_FRAMES:  # static frames are never sent again, so they go last
            del self._links[min(self._links, key=lambda name: self._links[name].static)]

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """(4, 4) that takes points from `source` to `target`. It never extrapolates."""
        up, down = self._ancestry(source), self._ancestry(target)
        meeting = next((frame for frame in up if frame in down), None)
        if meeting is None:
            raise MissingTransform(f"no transform joins {source!r} to {target!r}")
        to_meeting = [np.eye(4), np.eye(4)]
        for side, chain in enumerate((up, down)):
            for child in chain[: chain.index(meeting)]:
                to_meeting[side] = self._pose(child, stamp) @ to_meeting[side]
        return np.linalg.solve(to_meeting[1], to_meeting[0])

    def root(self, frame: str) -> str:
        return self._ancestry(frame)[-1]

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame.lstrip("/")]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _pose(self, child: str, stamp: int) -> Array:
        link = self._links[child]
        index = 0 if link.static else bisect.bisect_left(link.stamps, stamp)
        if index == len(link.stamps) or (not link.static and stamp < link.stamps[0]):
            late = stamp - link.stamps[-1]
            when = f"ends {late / SECOND:.3f} s before" if late > 0 else "starts after"
            raise MissingTransform(
                f"the transform from {link.parent!r} to {child!r} {when} the image"
            )
        pose = np.array(link.poses[index], float)
        if not link.static and link.stamps[index] != stamp:
            before = np.array(link.poses[index - 1], float)
            before[3:] *= np.copysign(1, before[3:] @ pose[3:])  # q and -q are one rotation
            share = (link.stamps[index] - stamp) / (link.stamps[index] - link.stamps[index - 1])
            pose += share * (before - pose)
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
        return matrix


def pose_of(matrix: Array) -> list[float]:
    """(4, 4) -> the seven numbers that `TransformTree.add` takes."""
    return [*matrix[:3, 3].tolist(), *Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()]
