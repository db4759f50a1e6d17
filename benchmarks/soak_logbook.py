"""Finding stale picks in what was sent during a soak."""

import itertools
from bisect import bisect
from collections import Counter

from scipy.spatial.distance import cdist
from soak_camera import CENTRES, HAZARDS

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.planning import PlannerSettings

IN_FLIGHT = 0.25  # s that a tick of the clock may take to reach the planner
FRAMES_ALLOWED = 5  # for a PICK to end


class Logbook:
    """What the camera, the clock and the planner sent, and when.

    Judging from that, and not from when messages arrive here, keeps this process's own delays out.
    """

    def __init__(self) -> None:
        self.scenes: dict[int, str] = {}  # by stamp
        self.ticks: list[tuple[int, int]] = []  # when each was sent, and its simulated time
        self.plans: list[tuple[int, int, Array]] = []  # when, its stamp, and its picks (N, 3)

    def frames_of(self, scene: str, since: int) -> int:
        """How many frames of a scene the plans from index `since` on have answered."""
        return len({stamp for _, stamp, _ in self.plans[since:] if self.scenes.get(stamp) == scene})

    def stale_picks(self) -> Counter[str]:
        """The plans that held one, by cause."""
        ages = (self._age(sent, stamp) for sent, stamp, picks in self.plans if len(picks))
        causes = Counter(f"{age:.1f} s old" for age in ages if age > PlannerSettings.max_age)
        known = (plan for plan in self.plans if plan[1] in self.scenes)
        for scene, plans in itertools.groupby(known, lambda plan: self.scenes[plan[1]]):
            frames = set()
            for _, stamp, picks in plans:
                frames.add(stamp)
                errors = cdist(picks, HAZARDS.get(scene, CENTRES[::3])).min(axis=1)
                causes[scene] += len(frames) >= FRAMES_ALLOWED and bool((errors > 0.015).any())
        return +causes

    def _age(self, sent: int, stamp: int) -> float:
        """s, the least by any tick that may have been the planner's latest."""
        first, last = (bisect(self.ticks, (sent - ago,)) for ago in (IN_FLIGHT * SECOND, 0))
        return min(abs(now - stamp) for _, now in self.ticks[max(first - 1, 0) : last]) / SECOND
