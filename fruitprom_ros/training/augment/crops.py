"""Training crops. Each depends only on the seed and its index, so a run resumes exactly."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.nn.utils.rnn import pad_sequence

from fruitprom_ros.arrays import Array
from fruitprom_ros.fruits import box_areas, box_centres
from fruitprom_ros.training.augment.copy_paste import CopyPaste
from fruitprom_ros.training.augment.hard_negatives import flat_picture, recoloured
from fruitprom_ros.training.augment.photometric import photometric_jitter
from fruitprom_ros.training.augment.sources import CropLabels, Photo, Sources
from fruitprom_ros.training.losses.detection import Batch
from fruitprom_ros.training.recipe import Recipe

_CLOSE_UP_SHARE = 0.4  # of the crops in a step that has close-ups
_FLAT_SHARE = 0.04  # of the crops with hard negatives
_MIN_SHARE_INSIDE = 0.2
_MIN_SIDE = 4  # px
_MOST_SHRINKING = 0.4  # in one bilinear step, past which small fruit would alias
_NO_LABELS = CropLabels(np.empty((0, 4)), np.empty((0, 2)), np.empty(0, int))

Crop = tuple[Array, CropLabels]


class Crops(torch.utils.data.Dataset[Crop]):
    """Step s takes its crops from index s * batch_size on."""

    def __init__(self, recipe: Recipe, sources: Sources) -> None:
        self.recipe, self.sources = recipe, sources
        self._paste = CopyPaste(
            sources, np.random.default_rng(recipe.seed), recipe.clutter_share > 0
        )

    def __getitem__(self, index: int) -> Crop:
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, index])
        step = index // recipe.batch_size
        _, side = recipe.crops_of(step)
        if rng.random() < _FLAT_SHARE * recipe.clutter_share:
            return flat_picture(side, rng), _NO_LABELS
        if recipe.has_close_ups(step) and rng.random() < _CLOSE_UP_SHARE:
            rgb, labels = self._close_up(rng, side)
            return photometric_jitter(rgb, rng, recipe.cast_share), labels

        if rng.random() < recipe.mosaic_share:
            rgb, labels = self._mosaic(rng, side)
        else:
            rgb, labels = self._window(rng, side, side)
        if rng.random() < recipe.paste_share:
            labels = self._paste.fruit(rgb, labels, rng)
        if rng.random() < recipe.paste_share:
            self._paste.leaves(rgb, labels, rng)
        if rng.random() < recipe.clutter_share:
            self._paste.hard_negatives(rgb, labels, rng)
        return photometric_jitter(rgb, rng, recipe.cast_share), labels

    def _window(self, rng: Generator, width: int, height: int) -> Crop:
        """A zoomed part of one image, more often than not near a fruit."""
        photo, window = self.sources.any(rng), np.array([width, height])
        size, boxes = np.array(photo.rgb.shape[1::-1]), photo.labels.boxes
        zoom = self.recipe.max_zoom ** rng.triangular(-1.4, 0, 1)
        if self.recipe.distant_share and rng.random() < self.recipe.distant_share:
            zoom /= rng.uniform(2, 5)
        linear = zoom * self.recipe.input_size / size.max() * self._distortion(rng)
        reach = np.abs(np.linalg.inv(linear)) @ window / 2
        middle = rng.uniform(0, size)
        if len(boxes) and rng.random() < 0.75:
            middle = box_centres(rng.choice(boxes)) + rng.uniform(-0.8, 0.8, 2) * reach
        middle = middle.clip(np.minimum(reach, size - reach), np.maximum(reach, size - reach))
        return _warp(photo, linear, middle, window, rng)

    def _close_up(self, rng: Generator, side: int) -> Crop:
        """One large fruit, up to larger than the frame, which is letterboxed as a camera's is."""
        photo = self.sources.any(rng)
        size, boxes = np.array(photo.rgb.shape[1::-1]), photo.labels.boxes
        middle, extent = rng.uniform(0.25, 0.75, 2) * size, rng.uniform(0.1, 0.5) * size.min()
        if len(boxes):
            weights = box_areas(boxes) ** 2
            box = rng.choice(boxes, p=weights / weights.sum())
            # A small fruit stays smaller, or any blur of its colour would pass for a fruit.
            middle, extent = box_centres(box), max(np.mean(box[2:] - box[:2]), size.max() / 9)
        window = rng.permutation([side, round(side * rng.choice([9 / 16, 3 / 4, 1]))])
        zoom = window.min() * rng.triangular(0.35, 0.9, 1.5) / extent
        middle = middle + rng.normal(0, 0.08, 2) * window / zoom
        rgb, labels = _warp(photo, zoom * self._distortion(rng), middle, window, rng)
        return np.pad(rgb, [(0, side - window[1]), (0, side - window[0]), (0, 0)]), labels

    def _mosaic(self, rng: Generator, size: int) -> Crop:
        rgb, parts = np.empty((size, size, 3), np.uint8), []
        x, y = rng.integers(size // 3, 2 * size // 3, 2).tolist()
        for x0, y0, x1, y1 in ((0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size)):
            rgb[y0:y1, x0:x1], labels = self._window(rng, x1 - x0, y1 - y0)
            parts.append(labels.replace(boxes=labels.boxes + np.array([x0, y0] * 2)))
        return rgb, CropLabels.concatenate(parts)

    def _distortion(self, rng: Generator) -> Array:
        """(2, 2) a slight stretch, perhaps with a mirroring, quarter turns or a tilt."""
        stretch = np.diag([rng.choice([-1, 1]), 1] * np.exp(rng.normal(0, 0.07, 2)))
        # Fruit on the ground, seen from above, lies any way up.
        angle = int(rng.integers(1, 4)) * np.pi / 2 if rng.random() < 0.15 else 0.0
        if rng.random() < self.recipe.tilt_share:
            angle += rng.uniform(-0.35, 0.35)
        return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ stretch


def collate(crops: Sequence[Crop]) -> Batch:
    def padded(arrays: list[Array]) -> torch.Tensor:
        return pad_sequence([torch.tensor(array, dtype=torch.float32) for array in arrays], True)

    return Batch(
        torch.from_numpy(np.stack([rgb for rgb, _ in crops])),
        padded([labels.boxes for _, labels in crops]),
        padded([labels.intervals for _, labels in crops]),
        padded([np.ones(len(labels)) for _, labels in crops]).bool(),
        padded([labels.datasets for _, labels in crops]).long(),
    )


def _warp(photo: Photo, linear: Array, middle: Array, window: Array, rng: Generator) -> Crop:
    """The `window` (width, height) that is centred on the photo's `middle`, after `linear`."""
    shift = window / 2 - linear @ middle
    rgb, remaining = photo.rgb, linear
    while abs(np.linalg.det(remaining)) < _MOST_SHRINKING**2 and min(rgb.shape[:2]) > 1:
        rgb, remaining = cv2.resize(rgb, None, fx=0.5, fy=0.5), 2 * remaining
    # OpenCV counts from the first pixel's centre, and boxes from its corner.
    transform = np.column_stack([remaining, shift + remaining @ [0.5, 0.5] - 0.5])
    rgb = cv2.warpAffine(rgb, transform, window.tolist())
    if photo.is_negative:
        return recoloured(rgb, rng), _NO_LABELS

    # A fruit is an ellipse, whose box grows less with a tilt than a rectangle's does.
    boxes = photo.labels.boxes
    centres = box_centres(boxes) @ linear.T + shift
    radii = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    whole = np.hstack([centres - radii, centres + radii])
    inside = whole.clip(0, np.tile(window, 2))
    enough = box_areas(inside) >= _MIN_SHARE_INSIDE * np.minimum(box_areas(whole), window.prod())
    enough &= (inside[:, 2:] - inside[:, :2]).min(axis=1) >= _MIN_SIDE
    return rgb, photo.labels.replace(boxes=inside)[enough]
