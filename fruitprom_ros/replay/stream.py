"""The health of a bag's stream: its rate and gaps, what went wrong, and how long frames took."""

import re
from array import array
from typing import Any

import numpy as np

from fruitprom_ros.camera.frame import SECOND

_GAP = 3  # usual periods
_MOST_LISTED = 20


class StreamLog:
    def __init__(self) -> None:
        self.stamps = array("q")  # of every frame in the bag, ns
        self.latencies = array("f")  # of those that were processed, s
        self.unreadable = self.dropped = 0
        self._problems: dict[str, dict[str, Any]] = {}

    @property
    def first_problem(self) -> str:
        return next((each["what"] for each in self._problems.values()), "it has none")

    def problem(self, what: str, stamp: int) -> None:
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
