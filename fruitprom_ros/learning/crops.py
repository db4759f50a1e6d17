"""Training crops. Each depends only on the seed and its index, so a run resumes exactly."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.nn.utils.rnn import pad_sequence

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.datasets import Dataset, LabelledImage, Labels
from fruitprom_ros.fruits import box_areas, box_centres, box_overlaps
from fruitprom_ros.learning.clutter import scrap
from fruitprom_ros.learning.detection_losses import Batch
from fruitprom_ros.learning.lighting import relight
from fruitprom_ros.learning.pasting import brightness, oval_cut_out, paste, shaded
from fruitprom_ros.learning.recipe import Recipe
from fruitprom_ros.rendering import textures

CACHED_PHOTOS = 1000  # bounds memory, whatever the size of the dataset
_MIN_SHARE_INSIDE = 0.2
_MIN_SIDE = 4  # px

Crop = tuple[Array, Labels]


class Crops(torch.utils.data.Dataset[Crop]):
    def __init__(self, recipe: Recipe, photos: Sequence[Dataset], rendered: Dataset | None) -> None:
        self.recipe = recipe
        self.datasets = [*photos, rendered] if rendered else list(photos)
        # A small site gets more than its share of crops, since sites differ more than photos do.
        shares = np.array([len(dataset.images) for dataset in photos]) ** 0.8
        self.photo_shares = shares / shares.sum()
        self.shares = self.photo_shares
        if rendered:
            self.shares = np.append(
                self.shares * (1 - recipe.rendered_share), recipe.rendered_share
            )
        rng = np.random.default_rng(recipe.seed)
        self.leaves = [textures.leaf(rng) for _ in range(150)]
        self.distractors = [textures.distractor(rng) for _ in range(300)]
        sources = min(150, sum(len(dataset.images) for dataset in photos))
        self.scraps = [each for _ in range(sources) for each in self._cut_scraps(rng)]

    def __getitem__(self, index: int) -> Crop:
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, index])
        size = recipe.crop_size
        if rng.random() < recipe.mosaic_share:
            rgb, labels = self._mosaic(rng, size)
        else:
            rgb, labels = self._window(rng, size, size)
        if rng.random() < recipe.paste_share:
            labels = self._paste_fruit(rgb, labels, rng)
        if rng.random() < recipe.paste_share:
            self._paste_leaves(rgb, labels, rng)
        if rng.random() < recipe.clutter_share:
            self._paste_clutter(rgb, labels, rng)
        return relight(rgb, rng, recipe.cast_share), labels

    def _draw(self, rng: Generator, shares: Array) -> tuple[LabelledImage, Array]:
        images = self.datasets[rng.choice(len(shares), p=shares)].images
        image = images[rng.integers(len(images))]
        return image, _cached_photo(image.path, round(1.6 * self.recipe.input_size))

    def _window(self, rng: Generator, width: int, height: int) -> Crop:
        """A zoomed, stretched and perhaps mirrored or turned part of one image."""
        image, photo = self._draw(rng, self.shares)
        size, boxes = np.array([image.width, image.height]), image.labels.boxes
        zoom = (
            self.recipe.input_size / size.max() * self.recipe.max_zoom ** rng.triangular(-1.4, 0, 1)
        )
        linear = zoom * np.diag([rng.choice([-1, 1]), 1] * np.exp(rng.normal(0, 0.07, 2)))
        if rng.random() < 0.15:  # fruit on the ground, seen from above, lies any way up
            linear = np.linalg.matrix_power([[0, -1], [1, 0]], int(rng.integers(1, 4))) @ linear

        window = np.array([width, height])
        reach = np.abs(np.linalg.inv(linear)) @ window / 2
        middle = rng.uniform(0, size)
        if len(boxes) and rng.random() < 0.75:
            middle = box_centres(rng.choice(boxes)) + rng.uniform(-0.8, 0.8, 2) * reach
        middle = middle.clip(np.minimum(reach, size - reach), np.maximum(reach, size - reach))
        shift = window / 2 - linear @ middle

        corners = boxes.reshape(-1, 2, 2) @ linear.T + shift
        moved = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        linear = linear * size / photo.shape[1::-1]
        # OpenCV counts from the first pixel's centre, and boxes from its corner.
        transform = np.column_stack([linear, shift + linear @ [0.5, 0.5] - 0.5])
        rgb = cv2.warpAffine(photo, transform, (width, height))
        return rgb, _inside(image.labels.replace(boxes=moved), width, height)

    def _mosaic(self, rng: Generator, size: int) -> Crop:
        rgb, parts = np.empty((size, size, 3), np.uint8), []
        x, y = rng.integers(size // 3, 2 * size // 3, 2).tolist()
        for x0, y0, x1, y1 in ((0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size)):
            rgb[y0:y1, x0:x1], labels = self._window(rng, x1 - x0, y1 - y0)
            parts.append(labels.replace(boxes=labels.boxes + np.array([x0, y0] * 2)))
        return rgb, Labels.concatenate(parts)

    def _paste_fruit(self, rgb: Array, labels: Labels, rng: Generator) -> Labels:
        """Fruit from other photos, so that a site's background says nothing about ripeness."""
        size = len(rgb)
        for _ in range(rng.integers(1, 8)):
            image, photo = self._draw(rng, self.photo_shares)
            boxes = image.labels.boxes * photo.shape[1] / image.width
            fruit = _whole_fruit(boxes, image.labels.intervals, rng)
            if fruit is None:
                continue
            cut, sides = boxes[fruit], boxes[fruit, 2:] - boxes[fruit, :2]
            if rng.random() < 0.25:  # an oval of background, or the cut itself would mark fruit
                corner = rng.uniform(0, np.maximum(photo.shape[1::-1] - sides, 0))
                cut, fruit = np.append(corner, corner + sides), None
                if box_overlaps(cut[None], boxes).any():
                    continue

            sprite, angle = oval_cut_out(photo, cut), rng.uniform(0, np.pi)
            if rng.random() < 0.3:  # a plum variety
                sprite = cv2.resize(sprite, None, fx=1, fy=rng.uniform(1.1, 1.5))
            axes = np.array(sprite.shape[1::-1], float)
            axes *= min(rng.uniform(0.25, 1.1), size / 3 / axes.max())
            sides = np.hypot(axes * np.cos(angle), axes[::-1] * np.sin(angle))
            centre = _place(sides, labels.boxes, size, rng)
            box = np.append(centre - sides / 2, centre + sides / 2)[None]
            if (
                sides.min() < 10
                or (box_overlaps(box, labels.boxes) > 0.45 * box_areas(labels.boxes)).any()
            ):
                continue
            sprite = shaded(sprite, rgb, rng, lit_for=brightness(photo))
            paste(rgb, sprite, centre, axes[0], np.degrees(angle) + rng.choice([0, 180]))
            if fruit is not None:
                labels = Labels.concatenate([labels, image.labels[fruit].replace(boxes=box)])
        return labels

    def _paste_leaves(self, rgb: Array, labels: Labels, rng: Generator) -> None:
        """Leaves over fruit that keeps its label teach doubt."""
        for box in labels.boxes[rng.random(len(labels)) < 0.35]:
            self._half_hide(box, rgb, rng)
        for _ in range(rng.integers(1, 5)):
            sprites = self.leaves if rng.random() < 0.35 else self.distractors
            _scatter(sprites[rng.integers(len(sprites))], rgb, labels, rng)

    def _paste_clutter(self, rgb: Array, labels: Labels, rng: Generator) -> None:
        """Some of it is under leaves too, or being half hidden would mark a fruit."""
        for index in rng.integers(len(self.scraps), size=rng.integers(1, 9)):
            box = _scatter(self.scraps[index], rgb, labels, rng)
            if not box_overlaps(box[None], labels.boxes).any() and rng.random() < 0.35:
                self._half_hide(box, rgb, rng)

    def _half_hide(self, box: Array, rgb: Array, rng: Generator) -> None:
        side, bearing = np.mean(box[2:] - box[:2]), rng.uniform(0, 2 * np.pi)
        offset = side * rng.uniform(0.25, 0.7) * np.array([np.cos(bearing), np.sin(bearing)])
        leaf = shaded(self.leaves[rng.integers(len(self.leaves))], rgb, rng)
        length, angle = side * rng.uniform(0.9, 1.8), rng.uniform(0, 360)
        paste(rgb, leaf, box_centres(box) + offset, length, angle)

    def _cut_scraps(self, rng: Generator) -> list[Array]:
        """From the parts of one photo that hold the least fruit."""
        image, photo = self._draw(rng, self.photo_shares)
        sides = np.ceil(min(photo.shape[:2]) * rng.uniform(0.05, 0.3, (40, 1))).astype(int)
        corners = rng.integers(0, photo.shape[1::-1] - sides + 1)
        squares = np.hstack([corners, corners + sides])
        fruit = box_overlaps(squares, image.labels.boxes * photo.shape[1] / image.width).sum(axis=1)
        emptiest = squares[fruit.argsort(kind="stable")[:16]]
        return [scrap(photo[y0:y1, x0:x1], rng) for x0, y0, x1, y1 in emptiest]


def _place(sides: Array, boxes: Array, size: int, rng: Generator) -> Array:
    """A centre inside the crop; half of the time against another fruit, as in a truss."""
    centre = rng.uniform(0, size, 2)
    if len(boxes) and rng.random() < 0.5:
        other, bearing = rng.choice(boxes), rng.uniform(0, 2 * np.pi)
        gap = (sides + other[2:] - other[:2]) / 2 * rng.uniform(0.65, 1)
        centre = box_centres(other) + gap * [np.cos(bearing), np.sin(bearing)]
    return centre.clip(sides / 2, size - sides / 2)


def _scatter(sprite: Array, rgb: Array, labels: Labels, rng: Generator) -> Array:
    """Draw a box, and put the sprite in it if that leaves most of each fruit in sight."""
    centre, side = rng.uniform(0, len(rgb), 2), np.exp(rng.uniform(np.log(20), np.log(170)))
    box = np.append(centre - side / 2, centre + side / 2)
    if (box_overlaps(box[None], labels.boxes) < 0.4 * box_areas(labels.boxes)).all():
        paste(rgb, shaded(sprite, rgb, rng), centre, side, rng.uniform(0, 360))
    return box


def collate(crops: Sequence[Crop]) -> Batch:
    def padded(arrays: list[Array]) -> torch.Tensor:
        return pad_sequence([torch.tensor(array, dtype=torch.float32) for array in arrays], True)

    return Batch(
        torch.from_numpy(np.stack([rgb for rgb, _ in crops])),
        padded([labels.boxes for _, labels in crops]),
        padded([labels.intervals for _, labels in crops]),
        padded([np.ones(len(labels)) for _, labels in crops]).bool(),
    )


@lru_cache(CACHED_PHOTOS)
def _cached_photo(path: Path, longest_side: int) -> Array:
    photo = read_photo(path)
    shrink = longest_side / max(photo.shape)
    if shrink >= 1:
        return photo
    return cv2.resize(photo, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)


def _inside(labels: Labels, width: int, height: int) -> Labels:
    boxes = labels.boxes.clip(0, [width, height] * 2)
    enough = box_areas(boxes) >= _MIN_SHARE_INSIDE * box_areas(labels.boxes)
    enough &= (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= _MIN_SIDE
    return labels.replace(boxes=boxes)[enough]


def _whole_fruit(boxes: Array, intervals: Array, rng: Generator) -> int | None:
    """A round fruit that no other hides. Ripening fruit is rarer, so it is preferred."""
    sides = boxes[:, 2:] - boxes[:, :2]
    alone = box_overlaps(boxes, boxes).sum(axis=1) < 1.15 * box_areas(boxes)
    usable = alone & (sides.min(axis=1) > np.maximum(24, 0.75 * sides.max(axis=1)))
    weights = usable * np.where(intervals[:, 0] > 0, 4.0, 1.0)
    return int(rng.choice(len(boxes), p=weights / weights.sum())) if usable.any() else None
