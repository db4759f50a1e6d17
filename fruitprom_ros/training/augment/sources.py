"""The photographs that crops are cut from, and how often each is drawn."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.datasets import Dataset, Labels
from fruitprom_ros.training.recipe import Recipe

_MINED_WEIGHT = 3  # against other negatives


@dataclass(frozen=True, eq=False)
class CropLabels(Labels):
    datasets: Array  # (N,) the index of the dataset whose convention each label follows


class Photo(NamedTuple):
    rgb: Array  # (H, W, 3) uint8, shared: copy it to change it
    labels: CropLabels  # in pixels of `rgb`
    is_negative: bool = False  # its boxes then mark things that only look like fruit


class Sources:
    def __init__(
        self,
        recipe: Recipe,
        labelled: Sequence[Dataset],
        rendered: Dataset | None = None,
        negatives: Sequence[Dataset] = (),
    ) -> None:
        self._recipe, self._labelled, self._rendered = recipe, list(labelled), rendered
        self._negatives = list(negatives)
        self._negative_weights = _weights(negatives)
        self._other_crops = [d for d in negatives if any(len(image.labels) for image in d.images)]
        self.labelled_count = sum(len(dataset.images) for dataset in labelled)
        self.has_negatives = bool(negatives) and recipe.negative_share > 0

        datasets = [*labelled, *filter(None, [rendered]), *negatives]
        paths = [image.path for dataset in datasets for image in dataset.images]
        with ThreadPoolExecutor(4) as readers:
            cached = paths[: recipe.cached_photos]
            self._cache = dict(zip(cached, readers.map(self._read, cached), strict=True))

    def add_mined(self, mined: Dataset) -> None:
        self._negatives.append(mined)
        self._negative_weights = np.append(
            self._negative_weights, _MINED_WEIGHT * _weights([mined])
        )

    def any(self, rng: Generator) -> Photo:
        """From all the datasets, in the recipe's shares."""
        if self.has_negatives and rng.random() < self._recipe.negative_share:
            return self.negative(rng)
        return self.positive(rng)

    def positive(self, rng: Generator) -> Photo:
        """Labelled or rendered."""
        if self._rendered and rng.random() < self._recipe.rendered_share:
            return self._draw(self._rendered, len(self._labelled), rng)
        return self.labelled(rng)

    def labelled(self, rng: Generator) -> Photo:
        index = _choose(_weights(self._labelled), rng)
        return self._draw(self._labelled[index], index, rng)

    def negative(self, rng: Generator) -> Photo:
        dataset = self._negatives[_choose(self._negative_weights, rng)]
        return self._draw(dataset, 0, rng)._replace(is_negative=True)

    def other_crop(self, rng: Generator) -> Photo:
        """Or any negative, if there is no other crop."""
        if not self._other_crops:
            return self.negative(rng)
        dataset = self._other_crops[_choose(_weights(self._other_crops), rng)]
        return self._draw(dataset, 0, rng)._replace(is_negative=True)

    def _draw(self, dataset: Dataset, index: int, rng: Generator) -> Photo:
        image = dataset.images[rng.integers(len(dataset.images))]
        rgb = self._cache[image.path] if image.path in self._cache else self._read(image.path)
        boxes = image.labels.boxes * (rgb.shape[1] / image.width)
        return Photo(rgb, CropLabels(boxes, image.labels.intervals, np.full(len(boxes), index)))

    def _read(self, path: Path) -> Array:
        rgb = read_photo(path)
        shrink = 1.6 * self._recipe.input_size / max(rgb.shape)
        if shrink >= 1:
            return rgb
        return cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)


def _weights(datasets: Sequence[Dataset]) -> Array:
    """A small site gets more than its share of crops, since sites differ more than photos do."""
    return np.array([len(dataset.images) for dataset in datasets]) ** 0.8


def _choose(weights: Array, rng: Generator) -> int:
    totals = weights.cumsum()
    return int(totals.searchsorted(rng.uniform(0, totals[-1]), side="right"))
