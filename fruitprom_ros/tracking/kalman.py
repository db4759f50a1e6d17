"""A Kalman filter for positions that stand still, but for sway and the drift of odometry."""

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.fruits import Fruits
from fruitprom_ros.tracking.tracks import Tracks

_PROCESS_NOISE = 0.004**2 / SECOND  # m^2 a ns
_MAX_PROCESS_NOISE = 0.015**2  # m^2: a fruit is on a stalk
_IDENTITY = np.eye(3)


def variances(covariances: Array) -> Array:
    """(N, 3, 3) -> (N,) the expected squared error."""
    return covariances[:, 0, 0] + covariances[:, 1, 1] + covariances[:, 2, 2]


def process_noise(unseen: Array) -> Array:
    """m^2 on each axis, after `unseen` ns."""
    return np.minimum(_PROCESS_NOISE * np.abs(unseen), _MAX_PROCESS_NOISE)


def update(tracks: Tracks, rows: Array, fruits: Fruits, stamp: int) -> None:
    noise = process_noise(stamp - tracks.stamps[rows])
    prior = tracks.covariances.take(rows, 0) + noise[:, None, None] * _IDENTITY
    gains = prior @ np.linalg.inv(prior + fruits.covariances)
    positions, diameters = tracks.positions.take(rows, 0), tracks.diameters[rows]
    tracks.positions[rows] = positions + (gains @ (fruits.positions - positions)[..., None])[..., 0]
    posterior = gains @ fruits.covariances
    tracks.covariances[rows] = (posterior + posterior.transpose(0, 2, 1)) / 2
    tracks.diameters[rows] = diameters + variances(gains) / 3 * (fruits.diameters - diameters)


def restart(tracks: Tracks, rows: Array, fruits: Fruits) -> None:
    tracks.positions[rows], tracks.covariances[rows] = fruits.positions, fruits.covariances
    tracks.diameters[rows] = fruits.diameters
