"""Where to put the camera next, to settle a fruit that is uncertain, hidden or blocked."""

from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.planning.arm import DIRECTIONS, ArmSettings, alignments
from fruitprom_ros.planning.surroundings import Surroundings

UP = (0.0, 0.0, 1.0)  # in a fixed frame, by REP 103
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
    up: tuple[float, ...] = UP,
) -> Array:
    """(N, 7) poses of the optical frame, as x, y, z and a quaternion x, y, z, w. NaN is none.

    Each faces its fruit from `look_distance`, upright, inside the arm's cone and reach. Turning
    round a sphere brings skin into view in proportion to the angle, so a line of sight is worth
    its angle from the nearest earlier one, times the share of it that is likely to be open.
    """
    known, directness = around.of(ids), alignments(arm, positions)
    room = known.least + np.minimum(known.most, settings.max_clearance)
    openness = (room / settings.max_clearance).clip(0.05, 1)
    poses, preferences = _looks_at_the_origin(settings.look_distance, up)
    worth = np.arccos(known.viewed.clip(-1, 1)) * openness * preferences

    # By the law of cosines, a viewpoint is in reach from this alignment on.
    distances, back = lengths(positions - arm), settings.look_distance
    least = (distances**2 + (back**2 - reach**2)) / (2 * back * np.maximum(distances, 1e-9))
    worth *= settings.is_in_the_cone(directness) & (directness >= least[:, None])
    poses = poses.take(best := worth.argmax(axis=1), axis=0)
    poses[:, :3] += positions
    is_offered = (worth[np.arange(len(ids)), best] > 0) & (known.looks < looks_allowed)
    return np.where(is_offered[:, None], poses, np.nan)


@lru_cache(maxsize=8)
def _looks_at_the_origin(distance: float, up: tuple[float, ...]) -> tuple[Array, Array]:
    """The upright pose (D, 7) that faces it along each direction, and a weight (D,) for each."""
    forward = DIRECTIONS.astype(float)
    right = np.cross(forward, up)
    right /= lengths(right)[:, None]
    axes = np.stack([right, np.cross(forward, right), forward], axis=2)
    poses = np.hstack([-distance * forward, Rotation.from_matrix(axes).as_quat()])
    return poses, (1 - _FROM_ABOVE * (forward @ up)).astype(np.float32)
