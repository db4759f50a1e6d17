"""The fruit of a source that a person could best judge."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.calibration.grading.appearance import Appearance
from fruitprom_ros.calibration.grading.constellation import constellation
from fruitprom_ros.calibration.grading.shots import Shot
from fruitprom_ros.camera.photos import encode_photo
from fruitprom_ros.fruits import Fruits, box_areas, box_overlaps
from fruitprom_ros.inference.locating import locate

SURROUNDINGS = 3  # a picture's side, in fruit
_PICTURE_SIDE = 384  # px
_BACKDROP = (222, 222, 222)
_MIN_SCORE = 0.5
_MIN_SIDE, _AMPLE_SIDE = 14, 80  # px
_AMPLE_LIGHT = 110  # of 255, in the brightest channel
_BURNT_OUT = 245
_ODOMETRY_ERROR = 0.04  # m
_SAME_BOX = 0.25  # of the smaller box, lying inside the other
_BIN_WIDTH = 0.25  # of log-odds
_KEPT_IN_A_BIN = 30


@dataclass(frozen=True, eq=False)
class Candidate:
    source: str
    stamp: int | None  # ns, of its frame in a stream
    fruit: Fruits  # one row
    clarity: float  # 0 to 1
    picture: bytes = field(repr=False)  # JPEG
    constellation: Array = field(repr=False)  # of the fruit round it

    def __lt__(self, other: "Candidate") -> bool:
        return self.clarity < other.clarity

    def may_be(self, other: "Candidate") -> bool:
        """Whether the two may be one fruit: by where they hang if that is known, or by looks."""
        if (self.source, self.stamp) == (other.source, other.stamp):
            boxes = self.fruit.boxes, other.fruit.boxes
            return box_overlaps(*boxes).item() > _SAME_BOX * box_areas(np.vstack(boxes)).min()
        gap = math.dist(self.fruit.positions[0], other.fruit.positions[0])
        if math.isfinite(gap):
            return gap < max(self.fruit.diameters[0], _ODOMETRY_ERROR)
        return self._appearance.matches(other._appearance)

    @cached_property
    def _appearance(self) -> Appearance:
        return Appearance.of(self.picture)


class Survey:
    """It keeps the clearest few fruit at each degree of ripeness, so memory stays flat."""

    def __init__(self) -> None:
        self._bins: dict[int, list[Candidate]] = defaultdict(list)  # heaps
        self._readings = [np.empty((0, 2))]

    @property
    def candidates(self) -> list[Candidate]:
        return [candidate for kept in self._bins.values() for candidate in kept]

    @property
    def readings(self) -> Array:
        """(N, 2) alpha and beta of every fruit that was found, clear or not."""
        return np.concatenate(self._readings)

    def add(self, shot: Shot, found: Fruits) -> None:
        frame, fruits = shot.frame, found[shot.is_new(found.boxes)]
        self._readings.append(np.column_stack([fruits.alpha, fruits.beta]))
        fruits = _placed(fruits[fruits.scores >= _MIN_SCORE], shot)
        stamp = None if shot.seen is None else frame.stamp
        for row, log_odds in enumerate(np.log(fruits.alpha / fruits.beta)):
            box, kept = fruits.boxes[row], self._bins[round(log_odds / _BIN_WIDTH)]
            clarity = fruits.scores[row] * _clarity(frame.rgb, box)
            is_full = len(kept) == _KEPT_IN_A_BIN
            if clarity > (kept[0].clarity if is_full else 0):
                looks = _surroundings(frame.rgb, box), constellation(box, found)
                candidate = Candidate(frame.source, stamp, fruits[row], clarity, *looks)
                (heapq.heapreplace if is_full else heapq.heappush)(kept, candidate)


def _placed(fruits: Fruits, shot: Shot) -> Fruits:
    """With positions in the bag's root frame, if it has any. Then fruit with none is left out."""
    if shot.pose is None or not (fruits := locate(fruits, shot.frame)).located.any():
        return fruits
    fruits = fruits[fruits.located]
    return fruits.replace(positions=fruits.positions @ shot.pose[:3, :3].T + shot.pose[:3, 3])


def _clarity(rgb: Array, box: Array) -> float:
    """1 for a large, well lit, whole fruit. A narrow box is a fruit that is partly hidden."""
    sides = box[2:] - box[:2]
    is_cut_off = (box[:2] < 2).any() or (box[2:] > np.array(rgb.shape[1::-1]) - 2).any()
    if is_cut_off or sides.min() < _MIN_SIDE:
        return 0.0
    x0, y0, x1, y1 = (box + np.concatenate([sides, -sides]) / 4).astype(int)
    step = 1 + int(sides.min()) // 24
    middle = rgb[y0:y1:step, x0:x1:step]
    has_colour = middle[..., 1] < _BURNT_OUT  # by green, since ripe fruit often fills up red
    light = min(middle.max(axis=2).mean() / _AMPLE_LIGHT, 1) * has_colour.mean() ** 3
    return float(min(sides.min() / _AMPLE_SIDE, 1) * light * sides.min() / sides.max())


def _surroundings(rgb: Array, box: Array) -> bytes:
    """A square JPEG with the fruit in its middle. What lies outside the image is grey."""
    side = round(SURROUNDINGS * max(box[2:] - box[:2]))
    left, top = ((box[:2] + box[2:] - side) / 2).round().astype(int).tolist()
    part = rgb[max(top, 0) : top + side, max(left, 0) : left + side]
    zoom = _PICTURE_SIDE / side
    resampling = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    part = cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=resampling)
    shift = np.array([[1, 0, max(-left, 0) * zoom], [0, 1, max(-top, 0) * zoom]]).round()
    picture = cv2.warpAffine(part, shift, (_PICTURE_SIDE,) * 2, borderValue=_BACKDROP)
    return encode_photo(picture, quality=85)
