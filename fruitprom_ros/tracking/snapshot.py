"""What the tracker tells the rest of the program. It shares no memory with the tracker."""

from dataclasses import dataclass, field

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.depth_grid import DepthView
from fruitprom_ros.fruits import FruitRows
from fruitprom_ros.tracking.motion import is_moving
from fruitprom_ros.tracking.tracks import CONFIRMED, Tracks
from fruitprom_ros.tracking.visibility import is_hidden


@dataclass(frozen=True, eq=False)
class Estimates(FruitRows):
    """N confirmed fruit."""

    ids: Array  # (N,)
    cameras: Array  # (N,) the frame id of the camera that saw it last
    stamps: Array  # (N,) when, ns
    boxes: Array  # (N, 4) where, px
    positions: Array  # (N, 3) m in the plan's frame, or NaN
    covariances: Array  # (N, 3, 3) m^2
    diameters: Array  # (N,) m
    alpha: Array  # (N,) fused over views
    beta: Array  # (N,)
    visible_shares: Array  # (N,) in its latest view, or NaN
    firm_frames: Array  # (N,) it is surely a fruit from `confirm_frames` on
    is_hidden: Array  # (N,) from every side that it was seen from
    is_gone: Array  # (N,) depth has seen through its place
    is_moving: Array  # (N,)
    is_verified: Array  # (N,) located since the map was loaded, and since odometry last jumped

    @classmethod
    def of(cls, tracks: Tracks, rows: Array | None = None) -> "Estimates":
        """Of `rows`, or else of the confirmed tracks."""
        rows = np.flatnonzero(tracks.states == CONFIRMED) if rows is None else rows
        return cls(
            **{name: vars(tracks)[name].take(rows, axis=0) for name in _COPIED},
            is_hidden=is_hidden(tracks.viewpoints)[rows],
            is_gone=tracks.gone_frames[rows] > 0,
            is_moving=is_moving(tracks.moves[rows]),
        )


_COPIED = [name for name in Estimates.__annotations__ if name in Tracks.__annotations__]


@dataclass(frozen=True)
class Snapshot:
    tracks: Estimates  # those near the cameras, the arm and what they see
    far_away: int = 0  # how many more the map holds
    view: DepthView | None = None  # the latest frame's depth, if it had any

    # What the latest frame changed.
    merged: dict[int, int] = field(default_factory=dict)  # a duplicate's id, to the one that stays
    removed: tuple[int, ...] = ()  # ids that have ended in any other way
    still_hanging: tuple[int, ...] = ()  # ids that were reported as picked, and were not
