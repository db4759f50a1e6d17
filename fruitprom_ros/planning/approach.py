"""The way in to each fruit, and the order in which to take them."""

from collections import defaultdict

import numpy as np
from scipy.spatial.distance import cdist

from fruitprom_ros.arrays import Array, lengths, rows
from fruitprom_ros.planning.arm import DIRECTIONS, ArmSettings, alignments
from fruitprom_ros.planning.surroundings import Surroundings

WORTH_A_WAY_IN = 0.01  # the least probability of being in the window


def choose_approaches(
    around: Surroundings, ids: Array, positions: Array, arm: Array, settings: ArmSettings
) -> tuple[Array, Array]:
    """The unit vector (N, 3) along which the gripper should travel, and its clearance (N,) in m.

    It is the path in the arm's cone with the most room, and of those the most direct. A fruit is
    blocked if its clearance is under `gripper_radius`.
    """
    clearances, directness = around.least_of(ids), alignments(arm, positions)
    merits = clearances / settings.gripper_radius + 0.1 * directness
    merits += clearances >= settings.gripper_radius
    best = (merits * settings.is_in_the_cone(directness)).argmax(axis=1)
    return DIRECTIONS[best].astype(float), clearances[np.arange(len(ids)), best].astype(float)


def pick_order(
    positions: Array, diameters: Array, approaches: Array, arm: Array, settings: ArmSettings
) -> list[int]:
    """Indices in `travel_order`, except that a fruit beside another's path goes before it."""
    if len(positions) < 2:
        return list(range(len(positions)))
    gaps, distances = cdist(positions, positions), lengths(positions - arm)
    # For each fruit (rows) and each other's path (columns): how far it lies before the path's end.
    along = positions @ approaches.T
    ahead = along.diagonal() - along
    in_the_way = gaps**2 - ahead**2 < (settings.max_clearance + diameters[:, None] / 2) ** 2
    in_the_way &= (ahead > 0) & (gaps <= settings.gripper_length + diameters.max())
    in_the_way &= distances[:, None] < distances

    before = defaultdict(list)  # only a nearer fruit goes before, so there is no circle
    for first, then in rows(*in_the_way.nonzero()):
        before[then].append(first)
    order: dict[int, None] = {}
    stack = travel_order(positions, arm)[::-1]
    while stack:
        if waiting := before.pop(stack[-1], None):
            stack += waiting
        else:
            order.setdefault(stack.pop())
    return list(order)


def travel_order(points: Array, start: Array) -> list[int]:
    """Indices into `points` (N, D): from `start`, always to the nearest that is left."""
    gaps, onwards, order = cdist(points, points), lengths(points - start), []
    for _ in range(len(points)):
        order.append(nearest := int(onwards.argmin()))
        gaps[:, nearest], onwards = np.inf, gaps[nearest]
    return order
