"""What the planner tells an arm: the content of a HarvestPlan. The enums have its numbers."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.fruits import FruitRows
from fruitprom_ros.maturity import Scale, Thresholds


class Reason(IntEnum):
    NONE = 0  # it is a pick
    UNCERTAIN = 1
    UNRIPE = 2
    OVERRIPE = 3
    OUT_OF_REACH = 4
    NO_POSITION = 5
    TOO_MANY_FAILURES = 6
    IN_PROGRESS = 7
    PLAN_HALTED = 8
    HIDDEN = 9
    GONE = 10
    NOT_SEEN_LATELY = 11
    CAMERA_SILENT = 12
    CAMERA_BLIND = 13
    WRONG_SIZE = 14
    MOVING = 15
    BLOCKED = 16
    OUTSIDE_WORKSPACE = 17
    UNREACHABLE = 18
    UNVERIFIED = 19


REASON_NAMES = [reason.name.lower() for reason in Reason]
VERDICTS = np.array(["pick", *REASON_NAMES[1:]], object)  # by Reason


class Status(IntEnum):
    OK = 0
    NOTHING_TO_PICK = 1
    NO_INPUT = 2
    STALE = 3
    NO_TRANSFORM = 4
    REFUSED = 5
    BLIND = 6
    NO_DEPTH = 7


class Outcome(IntEnum):
    STARTED = 1
    PICKED = 2
    FAILED = 3
    CANCELLED = 4
    GONE = 5
    UNREACHABLE = 6


@dataclass(frozen=True, eq=False)
class Targets(FruitRows):
    ids: Array  # (N,)
    reasons: Array  # (N,) Reason
    boxes: Array  # (N, 4) the latest, px
    stamps: Array  # (N,) of those boxes, ns
    cameras: Array  # (N,) their frame ids
    positions: Array  # (N, 3) m in the plan's frame, or NaN
    covariances: Array  # (N, 3, 3) m^2
    diameters: Array  # (N,) m
    alpha: Array  # (N,) fused over views
    beta: Array  # (N,)
    window_probabilities: Array  # (N,)
    approaches: Array  # (N, 3) unit vectors along which the gripper travels, or NaN
    clearances: Array  # (N,) m from that path to the nearest other thing, or NaN if not checked
    visible_shares: Array  # (N,) of the fruit in its latest view, or NaN
    viewpoints: Array  # (N, 7) a camera pose as x, y, z and a quaternion xyzw, or NaN
    owners: Array  # (N,) the arm that holds it, or ""
    unreachable_by: Array  # (N,) tuples of arms

    @property
    def picks(self) -> Array:
        return self.reasons == Reason.NONE

    @property
    def verdicts(self) -> list[str]:
        """'PICK', or the reason for a skip."""
        return np.where(self.picks, "PICK", VERDICTS[self.reasons]).tolist()

    @property
    def has_viewpoint(self) -> Array:
        return np.isfinite(self.viewpoints[:, 0])


@dataclass(frozen=True)
class Plan:
    stamp: int  # of the latest image, ns
    frame_id: str
    status: Status
    status_text: str
    targets: Targets  # picks in picking order, then skips
    scale: Scale
    thresholds: Thresholds
    obstacles: Array  # (N,) the Reason that each target would have if it were ripe
    omitted: int = 0  # confirmed fruit that is too far away to be listed
    warnings: tuple[str, ...] = ()  # faults that halt nothing; `status_text` ends with them
