"""Where each frame was at a given stamp: tf2's job, for live and recorded transforms alike."""

import bisect
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.stamps import StampCheck
from fruitprom_ros.errors import InputError

MAX_FRAMES = 1000
MAX_SAMPLES = 3000  # for each frame: 3 s at 1 kHz, or a minute at 50 Hz
MAX_GAP = 5 * SECOND  # between two samples, for a pose to be interpolated
_MAX_PARENTS = 4
_LATE = SECOND
_LATE_IN_A_ROW = 3  # samples, which mean that time itself has jumped back

Pose = Sequence[float]  # x, y, z in metres, and a quaternion xyzw
Transform = tuple[str, str, int | None, Pose]  # the arguments of TransformTree.add


class MissingTransform(InputError):
    pass


class _StaticLink:
    span = (-math.inf, math.inf)

    def __init__(self, pose: Pose) -> None:
        self.matrix = matrix_of(pose)

    def at(self, _stamp: int) -> Array:
        return self.matrix


class _MovingLink:
    def __init__(self) -> None:
        self._stamps: list[int] = []
        self._poses: list[Pose] = []
        self._late: list[tuple[int, Pose]] = []
        self._stamp_check = StampCheck()

    @property
    def span(self) -> tuple[float, float]:
        return self._stamps[0], self._stamps[-1]

    def add(self, stamp: int, pose: Pose) -> None:
        self._stamp_check.add(stamp)
        is_late = bool(self._stamps) and stamp < self._stamps[-1] - _LATE
        self._late = [*self._late, (stamp, pose)] if is_late else []
        if len(self._late) < _LATE_IN_A_ROW:
            return self._insert(stamp, pose)
        samples, self._stamps, self._poses, self._late = self._late, [], [], []
        for sample in samples:
            self._insert(*sample)
        return None

    def at(self, stamp: int) -> Array:
        """Raises MissingTransform with the rest of a sentence about this link."""
        stamps, index = self._stamps, bisect.bisect_left(self._stamps, stamp)
        if index < len(stamps) and stamps[index] == stamp:
            return matrix_of(self._poses[index])
        if index in (0, len(stamps)):
            if self._stamp_check.problem:
                raise MissingTransform(f"has stamps that {self._stamp_check.problem}")
            when = f"ends {(stamp - stamps[-1]) / SECOND:.3f} s before" if index else "starts after"
            raise MissingTransform(f"{when} the image")
        if (gap := stamps[index] - stamps[index - 1]) > MAX_GAP:
            raise MissingTransform(f"has a gap of {gap / SECOND:.1f} s round the image")
        before, after = np.array(self._poses[index - 1 : index + 1], float)
        before[3:] *= np.copysign(1, before[3:] @ after[3:])  # q and -q are one rotation
        return matrix_of(after + (stamps[index] - stamp) / gap * (before - after))

    def _insert(self, stamp: int, pose: Pose) -> None:
        same = slice(bisect.bisect_left(self._stamps, stamp), bisect.bisect(self._stamps, stamp))
        self._stamps[same], self._poses[same] = [stamp], [pose]
        del self._stamps[:-MAX_SAMPLES], self._poses[:-MAX_SAMPLES]


class TransformTree:
    def __init__(self) -> None:
        # By child and then by parent, each with the one last heard of at the end.
        self._links: dict[str, dict[str, _StaticLink | _MovingLink]] = {}
        self.static_changes = 0  # so that what is worked out from static links can be cached

    def add(self, parent: str, child: str, stamp: int | None, pose: Pose) -> None:
        """The child's pose in the parent. A static one has no stamp."""
        if not (abs(sum(q * q for q in pose[3:]) - 1) < 0.05 and abs(sum(pose[:3])) < 1e9):
            return  # as tf2 does, for NaN or a quaternion that is not one
        parent, child = parent.lstrip("/"), child.lstrip("/")
        links = self._links.pop(child, {})
        link = links.pop(parent, None)
        self.static_changes += stamp is None or isinstance(link, _StaticLink)
        if stamp is None:
            link = _StaticLink(pose)
        else:
            link = link if isinstance(link, _MovingLink) else _MovingLink()
            link.add(stamp, pose)
        self._links[child] = dict([*links.items(), (parent, link)][-_MAX_PARENTS:])
        if len(self._links) > MAX_FRAMES:  # static frames are never sent again, so they go last
            del self._links[min(self._links, key=lambda name: bool(self._static_links(name)))]

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """(4, 4) that takes points from `source` to `target`. It never extrapolates."""
        up, down = self._ancestry(source, stamp), self._ancestry(target, stamp)
        meeting = next((frame for frame in up if frame in down), None)
        if meeting is None:
            for frame in (*up, *down):
                self._check_one_parent(frame, stamp)
            raise MissingTransform(f"no transform joins {source!r} to {target!r}")
        to_meeting = [np.eye(4), np.eye(4)]
        for side, chain in enumerate((up, down)):
            for child, parent in pairwise(chain[: chain.index(meeting) + 1]):
                to_meeting[side] = self._pose(parent, child, stamp) @ to_meeting[side]
        return to_meeting[0] if meeting == down[0] else np.linalg.solve(*to_meeting[::-1])

    def root(self, frame: str) -> str:
        return self._ancestry(frame, None)[-1]

    def mounts(self, frame: str) -> dict[str, Array]:
        """The (4, 4) pose of `frame` in each ancestor that it is fixed to, the nearest first."""
        child, pose = frame.lstrip("/"), np.eye(4)
        poses = {child: pose}
        while (links := self._static_links(child)) and links[-1][0] not in poses:
            child, pose = links[-1][0], links[-1][1].matrix @ pose
            poses[child] = pose
        return dict(list(poses.items())[1:])

    def mounted_on(self, frame: str) -> dict[str, Array]:
        """The (4, 4) pose in `frame` of each descendant that is fixed to it."""
        frame, mounts = frame.lstrip("/"), {child: self.mounts(child) for child in self._links}
        return {child: poses[frame] for child, poses in mounts.items() if frame in poses}

    def _static_links(self, child: str) -> list[tuple[str, _StaticLink]]:
        links = self._links.get(child, {}).items()
        return [(parent, link) for parent, link in links if isinstance(link, _StaticLink)]

    def _ancestry(self, frame: str, stamp: int | None) -> list[str]:
        chain = [frame.lstrip("/")]
        while (links := self._links.get(chain[-1])) is not None:
            # As in tf2, a frame may pass from one parent to another as time goes on.
            begun = [p for p, link in links.items() if stamp is None or link.span[0] <= stamp]
            if (parent := (begun or list(links))[-1]) in chain:
                break
            chain.append(parent)
        return chain

    def _check_one_parent(self, child: str, stamp: int) -> None:
        spans = {parent: link.span for parent, link in self._links.get(child, {}).items()}
        current = {
            p: span for p, span in spans.items() if span[0] - _LATE < stamp < span[1] + _LATE
        }
        if len(current) > 1:
            starts, ends = zip(*current.values(), strict=True)
            if max(starts) <= min(ends):
                parents = " and ".join(map(repr, sorted(current)))
                raise MissingTransform(f"{child!r} has two parents, {parents}; publish only one")

    def _pose(self, parent: str, child: str, stamp: int) -> Array:
        self._check_one_parent(child, stamp)
        try:
            return self._links[child][parent].at(stamp)
        except MissingTransform as error:
            raise MissingTransform(f"the transform from {parent!r} to {child!r} {error}") from None


def matrix_of(pose: Pose | Array) -> Array:
    """Written out, since SciPy takes ten times as long over one rotation."""
    tx, ty, tz, x, y, z, w = map(float, pose)
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def pose_of(matrix: Array) -> list[float]:
    """(4, 4) -> the seven numbers that `TransformTree.add` takes."""
    return [*matrix[:3, 3].tolist(), *Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()]
