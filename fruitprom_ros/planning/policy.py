"""The pick rule."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fruitprom_ros.arrays import Array, Rows
from fruitprom_ros.maturity import Thresholds
from fruitprom_ros.planning.plan import Reason


@dataclass(frozen=True, eq=False)
class Decisions(Rows):
    reasons: Array  # (N,) Reason
    window_probabilities: Array  # (N,)
    if_narrow: Array  # (N,) the Reason if it passed the gate on `max_std`, and failed the other


def decide(
    alpha: Array, beta: Array, thresholds: Thresholds, obstacles: Array | int = Reason.NONE
) -> Decisions:
    """`obstacles` (N,) is the Reason that each fruit would have if it were in the window."""
    below, not_above = special.betainc(alpha, beta, np.array(thresholds.window)[:, None])
    sides = np.full(len(alpha), Reason.UNCERTAIN.value)
    sides[below > 0.5], sides[not_above < 0.5] = Reason.UNRIPE, Reason.OVERRIPE
    narrow, likely = thresholds.gates(alpha, beta, within := not_above - below)
    reasons = np.where(narrow, np.where(likely, obstacles, sides), Reason.UNCERTAIN.value)
    return Decisions(reasons, within, sides)
