"""What the planner checks before it believes a frame's detections."""

import numpy as np

from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import Detections, Fruits
from fruitprom_ros.limits import MAX_FRUIT_PER_FRAME
from fruitprom_ros.tracking.matching import clashes

_PLAUSIBLE_SHAPE = (1e-4, 1e7)  # of alpha and beta, outside which a Beta's moments break down
_LEAST_COVARIANCE = 1e-10 * np.eye(3)  # some publishers leave it at zero


def usable_fruits(detections: Detections, min_score: float) -> Fruits:
    """The fruit whose numbers make sense, in an order that does not depend on the message's."""
    fruits = detections.fruits
    if len(fruits) > MAX_FRUIT_PER_FRAME:
        raise InputError(f"{len(fruits)} fruit are over the limit of {MAX_FRUIT_PER_FRAME} a frame")
    if not all(0 < g.max_std <= 1 and 0 < g.min_probability <= 1 for g in detections.thresholds):
        raise InputError("the model's thresholds are not between 0 and 1")

    x0, y0, x1, y1 = fruits.boxes.T
    sound = (lengths(fruits.boxes) < 1e6) & (x1 > x0 + 0.1) & (y1 > y0 + 0.1)
    sound &= (fruits.scores >= min_score) & (fruits.scores <= 1)
    sound &= is_plausible_beta(fruits.alpha, fruits.beta)
    sound &= not detections.is_blank  # a model can find fruit in the noise of a black picture
    order = np.lexsort((fruits.alpha, y1, x1, y0, x0))
    fruits = fruits[order[sound[order]]]

    placed = (lengths(fruits.positions) < 1e3) & (fruits.positions[:, 2] > 0.001)
    placed &= (fruits.diameters > 1e-4) & (fruits.diameters < 10)
    placed &= lengths(fruits.covariances.reshape(-1, 9)) < 1e3
    placed &= (np.einsum("nii->ni", fruits.covariances) >= 0).all(axis=1)
    if len(unplaced := np.flatnonzero(~placed)):
        for column in (fruits.positions, fruits.covariances, fruits.diameters):
            column[unplaced] = np.nan
    fruits.covariances[:] += _LEAST_COVARIANCE

    # Of two boxes on one fruit, the one with the higher score stays.
    rows = np.flatnonzero(placed)
    spheres = fruits.positions[rows], fruits.diameters[rows]
    inner, outer = (rows[each] for each in clashes(*spheres, *spheres))
    if (inner == outer).all():
        return fruits
    ranks = np.argsort(np.argsort(fruits.scores, kind="stable"))
    return fruits[np.delete(np.arange(len(fruits)), inner[ranks[inner] < ranks[outer]])]


def is_plausible_beta(alpha: Array, beta: Array) -> Array:
    low, high = _PLAUSIBLE_SHAPE
    return (np.minimum(alpha, beta) > low) & (np.maximum(alpha, beta) < high)
