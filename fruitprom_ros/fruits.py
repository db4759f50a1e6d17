"""The fruit seen in one image."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fruitprom_ros import maturity
from fruitprom_ros.arrays import Array, Rows
from fruitprom_ros.depth_grid import DepthGrid
from fruitprom_ros.maturity import TOMATO_DIAMETERS, Scale, Thresholds


class FruitRows(Rows):
    """What every table of fruit has, be it of detections, tracks or targets."""

    alpha: Array
    beta: Array
    positions: Array

    @property
    def mean(self) -> Array:
        return maturity.mean(self.alpha, self.beta)

    @property
    def std(self) -> Array:
        return maturity.std(self.alpha, self.beta)

    @property
    def located(self) -> Array:
        return np.isfinite(self.positions[:, 0])


@dataclass(frozen=True, eq=False)
class Fruits(FruitRows):
    """N fruit. Positions are in the camera's optical frame, and NaN where depth gave none."""

    boxes: Array  # (N, 4) x0, y0, x1, y1 in pixels, from the image's top left corner
    scores: Array  # (N,) that it is a fruit, 0 to 1
    alpha: Array  # (N,) of the Beta distribution over maturity
    beta: Array  # (N,)
    stage_probabilities: Array  # (N, S) least ripe first
    positions: Array  # (N, 3) centres, m
    covariances: Array  # (N, 3, 3) m^2
    diameters: Array  # (N,) m

    @classmethod
    def in_image(
        cls, boxes: Array, scores: Array, alpha: Array, beta: Array, stage_probabilities: Array
    ) -> "Fruits":
        """Fruit with no position yet."""
        count = len(boxes)
        unknown = (np.full(shape, np.nan) for shape in ((count, 3), (count, 3, 3), count))
        return cls(boxes, scores, alpha, beta, stage_probabilities, *unknown)

    @classmethod
    def empty(cls, stage_count: int) -> "Fruits":
        none = np.empty(0)
        return cls.in_image(np.empty((0, 4)), none, none, none, np.empty((0, stage_count)))

    @property
    def stages(self) -> Array:
        """(N,) the index of each fruit's most probable stage."""
        return self.stage_probabilities.argmax(axis=1)


@dataclass(frozen=True)
class ScoreCalibration:
    """An affine map of a score's log-odds, to the probability that someone would label it a fruit.

    Training makes light of faint false alarms, so a network's own 0.4 is seldom a fruit.
    """

    gain: float = 1.0
    shift: float = 0.0

    def __call__(self, scores: Array) -> Array:
        return special.expit(self.gain * special.logit(scores) + self.shift)

    def inverse(self, score: float) -> float:
        return float(special.expit((special.logit(score) - self.shift) / self.gain))


@dataclass(frozen=True)
class Detections:
    """What the detector tells the planner about one image: the content of a FruitArray."""

    stamp: int  # ns
    frame_id: str
    width: int
    height: int
    fruits: Fruits
    scale: Scale
    model_hash: str
    thresholds: tuple[Thresholds, ...] = ()
    has_depth: bool = False  # the camera has depth, whether or not this image got any
    depth: DepthGrid | None = None
    depth_problem: str = ""  # why this image got none
    diameters: tuple[float, float] = TOMATO_DIAMETERS  # of the crop's least and largest fruit, m
    picture_hash: int = 0  # the same for the same picture, and 0 where it is not known
    is_blank: bool = False  # the picture shows nothing, as when the lens is covered


def box_areas(boxes: Array) -> Array:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def box_centres(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def box_radii(boxes: Array) -> Array:
    """Half the longer side, which a leaf or the image's edge changes least."""
    return np.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]) / 2


def box_overlaps(first: Array, second: Array) -> Array:
    """(N, 4), (M, 4) -> (N, M) areas of intersection."""
    a, b = first.T[:, :, None], np.ascontiguousarray(second.T)
    width = np.minimum(a[2], b[2]) - np.maximum(a[0], b[0])
    height = np.minimum(a[3], b[3]) - np.maximum(a[1], b[1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def box_iou(first: Array, second: Array) -> Array:
    """(N, 4), (M, 4) -> (N, M) intersection over union."""
    overlaps = box_overlaps(first, second)
    return overlaps / (box_areas(first)[:, None] + box_areas(second) - overlaps + 1e-9)
