"""Knowing a fruit again by the fruit round it.

Leaves look different from each side, and so defeat feature matching. Round fruit does not, and
the fruit of a truss hang at about one distance, so their pattern changes little.
"""

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.fruits import Fruits, box_centres

_NEIGHBOURS, _MIN_SCORE = 8, 0.4
_SIZE_WEIGHT = 20  # in choosing neighbours: a fruit of another size hangs at another distance
# How far two views of one neighbour differ, as standard deviations.
_OFFSET_STD, _PARALLAX = 0.15, 0.15  # diameters, and the share of the offset that is added
_LOG_SIZE_STD, _LOG_ODDS_STD = 0.15, 0.5


def constellation(box: Array, fruits: Fruits) -> Array:
    """(K, 4) for the nearest of a picture's `fruits` to the one in `box`, padded with NaN.

    Each has x and y in that fruit's diameters, the log of its relative size, and its log-odds.
    """
    others = fruits[(fruits.scores >= _MIN_SCORE) & (fruits.boxes != box).any(axis=1)]
    diameter, sizes = max(box[2:] - box[:2]), (others.boxes[:, 2:] - others.boxes[:, :2]).max(1)
    offsets = (box_centres(others.boxes) - box_centres(box[None])) / diameter
    rows = np.column_stack([offsets, np.log(sizes / diameter), np.log(others.alpha / others.beta)])
    nearest = rows[np.linalg.norm(rows[:, :3] * [1, 1, _SIZE_WEIGHT], axis=1).argsort()]
    return np.vstack([nearest, np.full((_NEIGHBOURS, 4), np.nan)])[:_NEIGHBOURS].astype(np.float32)


def shared_neighbours(one: Array, others: Array) -> Array:
    """(K, 4), (N, K, 4) -> (N,) how many neighbours match. Each counts from 0 to 1."""
    first, second = one.T[:, None, :, None], others.transpose(2, 0, 1)[:, :, None]
    reach = (np.hypot(*first[:2]) + np.hypot(*second[:2])) / 2
    x, y, size, log_odds = first - second
    squared_errors = (
        (x**2 + y**2) / (_OFFSET_STD + _PARALLAX * reach) ** 2
        + (size / _LOG_SIZE_STD) ** 2
        + (log_odds / _LOG_ODDS_STD) ** 2
    )
    matches = np.nan_to_num(np.exp(-squared_errors / 2))
    return np.minimum(matches.max(axis=1).sum(axis=1), matches.max(axis=2).sum(axis=1))
