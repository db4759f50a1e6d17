"""The tracker's own table: a row for each thing that it follows."""

from dataclasses import dataclass

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.fruits import FruitRows
from fruitprom_ros.maturity import Scale
from fruitprom_ros.tracking.fusion import Viewpoints

# A track's state. Only a confirmed one is a target. The last two are followed so that a fruit
# that is off the plant makes no new target.
TENTATIVE, CONFIRMED, PICKED, CARRIED = range(4)


@dataclass(frozen=True, eq=False)
class Tracks(FruitRows):
    """T tracks. Positions are in the plan's frame, in m, and NaN until depth has given one."""

    ids: Array  # (T,)
    states: Array  # (T,)
    still_frames: Array  # (T,) that showed it since it last moved, less a tentative one's misses
    firm_frames: Array  # (T,) up for each high score, and down for each low one
    gone_frames: Array  # (T,) in which depth has seen through its place

    # Its latest detection.
    cameras: Array  # (T,) frame ids
    frames: Array  # (T,) that camera's count of frames then
    stamps: Array  # (T,) ns
    boxes: Array  # (T, 4) px
    expected_boxes: Array  # (T, 4) those boxes, moved with the image since
    in_camera: Array  # (T, 3) in the optical frame
    visible_shares: Array  # (T,)

    # The Kalman filter.
    positions: Array  # (T, 3)
    covariances: Array  # (T, 3, 3) m^2
    diameters: Array  # (T,)
    is_verified: Array  # (T,) located since the map was loaded, and since odometry last jumped

    # Whether it hangs still.
    homes: Array  # (T, 3) where it last hung at rest
    stops: Array  # (T, 3) where its latest move took it
    stop_stamps: Array  # (T,) when
    moves: Array  # (T,) since it was last at rest
    riding_frames: Array  # (T,) up when it moves with the camera, and down when it stays behind

    # Its maturity.
    viewpoints: Viewpoints
    alpha: Array  # (T,) fused
    beta: Array  # (T,)

    @classmethod
    def new(cls, ids: Array) -> "Tracks":
        def filled(value: object, *shape: int, kind: type | None = None) -> Array:
            return np.full((len(ids), *shape), value, kind)

        return cls(
            ids=ids,
            states=filled(TENTATIVE),
            still_frames=filled(0),
            firm_frames=filled(0),
            gone_frames=filled(0),
            cameras=filled("", kind=object),
            frames=filled(0),
            stamps=filled(0),
            boxes=filled(0.0, 4),
            expected_boxes=filled(0.0, 4),
            in_camera=filled(np.nan, 3),
            visible_shares=filled(np.nan),
            positions=filled(np.nan, 3),
            covariances=filled(np.nan, 3, 3),
            diameters=filled(np.nan),
            is_verified=filled(True),
            homes=filled(np.nan, 3),
            stops=filled(np.nan, 3),
            stop_stamps=filled(0),
            moves=filled(0),
            riding_frames=filled(0),
            viewpoints=Viewpoints.none(len(ids)),
            alpha=filled(1.0),
            beta=filled(1.0),
        )

    @classmethod
    def empty(cls) -> "Tracks":
        return cls.new(np.empty(0, np.int64))

    def shift(self, by: Array, rows: Array | slice = slice(None)) -> None:
        """Follow a move (3,) of the plan's frame, which is no move of the fruit."""
        for column in (self.positions, self.homes, self.stops):
            column[rows] += by

    def follow_image(self, camera: str, by: Array) -> None:
        """Follow a move (2,) of a camera's image, in px."""
        self.expected_boxes[:] += (self.cameras == camera)[:, None] * by[[0, 1, 0, 1]]

    def count_stages(self, scale: Scale) -> Array:
        rows = self.states == CONFIRMED
        stages = scale.probabilities(self.alpha[rows], self.beta[rows]).argmax(axis=1)
        return np.bincount(stages, minlength=len(scale.stages))

    def forget_maturity(self) -> None:
        self.viewpoints.frames[:] = 0
        self.alpha[:] = self.beta[:] = 1
