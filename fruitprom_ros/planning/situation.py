"""What a plan depends on, beside the fruit and the claims: the time, the cameras and the arm."""

from collections.abc import Mapping
from dataclasses import dataclass

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.maturity import Scale
from fruitprom_ros.planning.cameras import CameraState
from fruitprom_ros.planning.choices import Choices
from fruitprom_ros.planning.inbox import Refusal
from fruitprom_ros.planning.plan import Status
from fruitprom_ros.planning.surroundings import Surroundings


@dataclass(frozen=True)
class Situation:
    now: int  # ns
    scale: Scale
    cameras: Mapping[str, CameraState]  # by frame id, and the latest to send last
    refusals: Mapping[str, Refusal]  # of each camera's latest message, if it could not be used
    surroundings: Surroundings | None  # None until a detector has sent a depth grid
    choices: Choices  # those of the plans before

    @property
    def latest(self) -> CameraState | None:
        return next(reversed(list(self.cameras.values())), None)

    def silent_cameras(self, max_age: float) -> list[str]:
        since = self.now - max_age * SECOND
        return [name for name, each in self.cameras.items() if each.detections.stamp < since]

    def faults(self, max_age: float) -> list[tuple[Status, str]]:
        """Of the cameras that are still sending."""
        silent = self.silent_cameras(max_age)
        faults = (each.fault for name, each in self.cameras.items() if name not in silent)
        return [fault for fault in faults if fault]

    def halt(self, max_age: float) -> tuple[Status, str] | None:
        """Why nothing may be picked, if so."""
        for refusal in self.refusals.values():
            if abs(self.now - refusal.since) <= max_age * SECOND:
                return refusal.status, refusal.why
        if not self.latest:
            return Status.NO_INPUT, "no usable fruit message has arrived"
        age = (self.now - self.latest.detections.stamp) / SECOND
        if abs(age) <= max_age:
            return None
        hint = "; for a bag, set use_sim_time" if abs(age) > 1000 else ""
        return Status.STALE, f"the latest image is {age:.1f} s old{hint}"
