"""Errors of odometry, found from the pattern of the fruit, which they leave intact."""

import numpy as np

from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.tracking import kalman
from fruitprom_ros.tracking.matching import Pairs, common_shift
from fruitprom_ros.tracking.observation import Observation
from fruitprom_ros.tracking.tracks import CONFIRMED, Tracks

MAX_JUMP = 0.35  # m that the map follows
_JOLT = 0.03  # m, from which a change in odometry's step is suspect
_LONG_UNSEEN = 3 * SECOND


def is_suspect(jolt: Array) -> bool:
    return bool(jolt @ jolt > _JOLT**2)


def find_jump(tracks: Tracks, frame: Observation, matches: Pairs) -> Array | None:
    """The move (3,) that lays the map on this frame's fruit, if that beats `matches` clearly."""
    fruits, seen = frame.fruits, frame.fruits.located
    has_jolted = is_suspect(frame.jolt)
    if not has_jolted and 2 * len(matches[0]) >= seen.sum():
        return None
    rows = np.flatnonzero((tracks.states == CONFIRMED) & tracks.located)
    if not (len(rows) and seen.any()):
        return None

    radii = fruits.diameters[seen] / 2
    colour = np.median(radii)  # so that fruit half the scale apart is not the same
    best = common_shift(
        np.column_stack([fruits.positions[seen], colour * fruits.mean[seen]]),
        radii,
        np.column_stack([tracks.positions[rows], colour * tracks.mean[rows]]),
        MAX_JUMP,
        guess=frame.jolt,
    )
    # Three inliers are a pattern. Fewer will do if they were just seen, and if odometry agrees.
    is_the_jolt = has_jolted and lengths(best.shift - frame.jolt) < colour
    inliers = rows[best.inliers]
    just_seen = frame.just_saw(tracks, inliers)
    support = len(inliers) + 0.5 * just_seen.sum() + 1.5 * is_the_jolt
    convinces = support >= 3 and best.share > 0.4 and best.gain + is_the_jolt >= 2
    return best.shift if convinces and best.share * len(radii) > len(matches[0]) else None


def follow_drift(tracks: Tracks, frame: Observation, matches: Pairs) -> None:
    """Fruit that comes back into view shows how far odometry has drifted for all that is as old."""
    seen, rows = matches
    is_old = tracks.stamps < frame.stamp - _LONG_UNSEEN
    if not is_old[rows].any():
        return
    fruits = frame.fruits[seen]
    returned = is_old[rows] & (kalman.variances(fruits.covariances) < (fruits.diameters / 2) ** 2)
    offsets = (fruits.positions - tracks.positions[rows])[returned]
    tracks.shift(offsets.sum(axis=0) / (len(offsets) + 1), is_old)
