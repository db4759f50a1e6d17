"""Which fruit to ask about, in an order that a grower can stop at any point of."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from fruitprom_ros.arrays import Array
from fruitprom_ros.calibration.grading.repeats import Repeats
from fruitprom_ros.calibration.grading.survey import Candidate
from fruitprom_ros.maturity import Scale

# Distances along the scale are in log-odds of maturity.
_EDGE_STD = 1.5  # how far a farm's edge may lie from the model's
_EVEN_SHARE = 0.25  # of the questions, spread over all that the source shows
_CLARITY_WORTH = 0.15  # how far off its mark a fruit may be, for being e times as clear
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def choose(candidates: Sequence[Candidate], scale: Scale, count: int) -> list[Candidate]:
    """At most `count` different fruit: clear ones, all along the scale, and most near its edges."""
    log_odds = np.log([each.fruit.alpha[0] / each.fruit.beta[0] for each in candidates])
    costs = -_CLARITY_WORTH * np.log([each.clarity for each in candidates])
    chosen, repeats = [], Repeats(candidates, log_odds)
    for mark in _marks(log_odds, scale, min(count, len(candidates))):
        while np.isfinite(costs).any():
            best = int((costs + np.abs(log_odds - mark)).argmin())
            costs[best] = np.inf
            if best not in repeats:
                chosen.append(candidates[best])
                repeats.add(best)
                break
    return chosen


def _marks(log_odds: Array, scale: Scale, count: int) -> Array:
    """(count,) places to ask at. Steps of the golden ratio keep every prefix evenly spread."""
    grid = np.linspace(log_odds.min(), log_odds.max(), 200)
    bumps = np.exp(-(((grid[:, None] - special.logit(scale.edges)) / _EDGE_STD) ** 2) / 2).sum(1)
    density = (1 - _EVEN_SHARE) * bumps / bumps.sum() + _EVEN_SHARE / len(grid)
    return np.interp((0.9 + _GOLDEN_RATIO * np.arange(count)) % 1, density.cumsum(), grid)
