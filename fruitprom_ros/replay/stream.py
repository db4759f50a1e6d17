"""The health of a bag's stream: its rate and gaps, what went wrong, and how long frames took."""

import re
from array import array
from typing import Any

import numpy as np

from fruitprom_ros.camera.frame import SECOND, Frame
from fruitprom_ros.camera.picture_check import picture_problem
from fruitprom_ros.planning import Status
from fruitprom_ros.recordings.recording import Unreadable
from fruitprom_ros.replay.step import Step

_GAP = 3  # usual periods
_MOST_LISTED = 20


class StreamLog:
    def __init__(self) -> None:
        self.stamps = array("q")  # of every frame in the bag, ns
        self.latencies = array("f")  # of those that were processed, s
        self.unreadable = self.dropped = self.detections = 0
        self._problems: dict[str, dict[str, Any]] = {}

    @property
    def first_problem(self) -> str:
        return next((each["what"] for each in self._problems.values()), "it has none")

    def count(self, frame: Frame | Unreadable, is_processed: bool) -> None:
        """Every frame of the bag, before any step that comes of it."""
        self.stamps.append(frame.stamp)
        if isinstance(frame, Unreadable):
            self.unreadable += 1
            self._note(f"unreadable: {frame.why}", frame.stamp)
        elif not is_processed:
            self.dropped += 1

    def add(self, step: Step) -> None:
        frame, plan = step.frame, step.plan
        self.latencies.append(step.latency)
        self.detections += len(step.detections.fruits)
        if problem := picture_problem(frame.rgb):
            self._note(problem, frame.stamp)
        # Each fault is named once, by its cause, and not again by what follows from it.
        if frame.stamp_problem:
            return self._note(f"no picks: {frame.stamp_problem}", frame.stamp)
        if frame.depth_problem:
            self._note(f"no 3D: {frame.depth_problem}", frame.stamp)
        is_explained = frame.depth_problem and frame.depth_problem in plan.status_text
        if plan.status not in (Status.OK, Status.NOTHING_TO_PICK) and not is_explained:
            self._note(f"no picks: {plan.status_text}", frame.stamp)
        elif not is_explained:
            for warning in plan.warnings:
                self._note(warning, frame.stamp)
        return None

    def _note(self, what: str, stamp: int) -> None:
        """Those that differ only in their numbers are counted as one."""
        kind = re.sub(r"[\d.]+", "", what)
        if kind in self._problems or len(self._problems) < _MOST_LISTED:
            first = {"what": what, "first_at": (stamp - self.stamps[0]) / SECOND, "frames": 0}
            self._problems.setdefault(kind, first)["frames"] += 1

    def summary(self) -> dict[str, Any]:
        """Times are in seconds from the first frame."""
        times = (np.array(self.stamps) - self.stamps[0]) / SECOND
        steps = np.diff(times)
        period = float(np.median(steps[steps > 0])) if (steps > 0).any() else np.inf
        gaps = np.flatnonzero(steps > _GAP * period)
        longest = np.sort(gaps[np.argsort(-steps[gaps])[:_MOST_LISTED]])
        latencies = 1000 * np.quantile(self.latencies, [0.5, 0.99])
        return {
            "frames": len(times),
            "processed": len(self.latencies),
            "unreadable": self.unreadable,
            "dropped_by_rate": self.dropped,
            "duration": float(steps.clip(0).sum()),
            "rate": 1 / period,
            "jumps_back": int((steps < 0).sum()),
            "gap_count": len(gaps),
            "gaps": [{"at": float(times[gap]), "length": float(steps[gap])} for gap in longest],
            "problems": list(self._problems.values()),
            "latency_ms": dict(zip(("median", "p99"), latencies.tolist(), strict=True)),
        }
