"""Where to put the camera next, to settle a fruit that is uncertain, hidden or blocked."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.planning.arm import DIRECTIONS, ArmSettings, alignments
from fruitprom_ros.planning.surroundings import Surroundings

UP = np.array([0.0, 0.0, 1.0])  # in a fixed frame, by REP 103
_FROM_ABOVE = 0.6  # what a view from above gains: fruit colours last at its stalk
_A_LOOK_MOVES = 0.1  # the probability of being in the window, at most, as a rule


def allow_looks(window_probabilities: Array, min_probability: float, max_looks: int) -> Array:
    """(N,) A fruit that a look has left far from both verdicts would only waste another."""
    margins = np.minimum(window_probabilities - 0.5, min_probability - window_probabilities)
    return np.where(margins > _A_LOOK_MOVES, min(max_looks, 1), max_looks)


def choose_viewpoints(
    around: Surroundings,
    ids: Array,
    positions: Array,
    looks_allowed: Array,
    arm: Array,
    reach: float,
    settings: ArmSettings,
    up: Array = UP,
) -> Array:
    """(N, 7) poses of the optical frame, as x, y, z and a quaternion x, y, z, w. NaN is none.

    Each faces its fruit from `look_distance`, upright, inside the arm's cone and reach. Turning
    round a sphere brings skin into view in proportion to the angle, so a line of sight is worth
    its angle from the nearest earlier one, times the share of it that is likely to be open.
    """
    poses = np.full((len(ids), 7), np.nan)
    known, directness = around.of(ids), alignments(arm, positions)
    room = (known.least + known.most.clip(max=settings.max_clearance)) / 2
    worth = np.arccos(known.viewed.clip(-1, 1)) * (room / settings.gripper_radius).clip(0.05, 1)
    worth *= 1 - _FROM_ABOVE * (DIRECTIONS @ up)

    distances, back = lengths(positions - arm)[:, None], settings.look_distance
    reachable = distances**2 + back**2 - 2 * distances * back * directness <= reach**2
    worth = np.where(reachable & settings.is_in_the_cone(directness), worth, 0)
    offered = (worth.max(axis=1) > 0) & (known.looks < looks_allowed)
    best = worth[offered].argmax(axis=1)
    poses[offered, :3] = positions[offered] - back * DIRECTIONS[best]
    poses[offered, 3:] = _upright_orientations(tuple(up))[best]
    return poses


@cache
def _upright_orientations(up: tuple[float, ...]) -> Array:
    """(D, 4) quaternions of an optical frame that faces along each direction."""
    forward = DIRECTIONS.astype(float)
    right = np.cross(forward, up)
    right /= lengths(right)[:, None]
    axes = np.stack([right, np.cross(forward, right), forward], axis=2)
    return np.asarray(Rotation.from_matrix(axes).as_quat())
