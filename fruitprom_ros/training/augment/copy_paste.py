"""What is pasted into a training crop, and where: other fruit, leaves and hard negatives."""

import cv2
import numpy as np
from numpy.random import Generator

from fruitprom_ros.arrays import Array
from fruitprom_ros.datasets import Labels
from fruitprom_ros.fruits import box_areas, box_centres, box_overlaps
from fruitprom_ros.rendering import textures
from fruitprom_ros.training.augment.hard_negatives import drawn_negative, recoloured
from fruitprom_ros.training.augment.sources import CropLabels, Photo, Sources
from fruitprom_ros.training.augment.sprites import brightness, oval_cut_out, paste, shaded


class CopyPaste:
    """Each method changes a square `rgb` in place."""

    def __init__(self, sources: Sources, rng: Generator, with_negatives: bool) -> None:
        self._sources = sources
        self._leaves = [textures.leaf(rng) for _ in range(150)]
        self._distractors = [textures.distractor(rng) for _ in range(300)]
        self._drawn_negatives = [
            drawn_negative(patch, rng)
            for _ in range(min(150, sources.labelled_count) if with_negatives else 0)
            for patch in _emptiest_patches(sources.labelled(rng), rng)
        ]

    def fruit(self, rgb: Array, labels: CropLabels, rng: Generator) -> CropLabels:
        """Fruit from other photos, so that a site's background says nothing about ripeness."""
        size = len(rgb)
        for _ in range(rng.integers(1, 8)):
            photo, found, _ = self._sources.labelled(rng)
            fruit = _whole_fruit(found.boxes, found.intervals, rng)
            if fruit is None:
                continue
            cut = found.boxes[fruit]
            if rng.random() < 0.25:  # an oval of background, or the cut itself would mark fruit
                cut, fruit = random_box(photo, cut[2:] - cut[:2], rng), None
                if box_overlaps(cut[None], found.boxes).any():
                    continue

            sprite, angle = oval_cut_out(photo, cut), rng.uniform(0, np.pi)
            if rng.random() < 0.3:  # a plum variety
                sprite = cv2.resize(sprite, None, fx=1, fy=rng.uniform(1.1, 1.5))
            axes = np.array(sprite.shape[1::-1], float)
            axes *= min(rng.uniform(0.25, 1.1), size / 3 / axes.max())
            sides = np.hypot(axes * np.cos(angle), axes[::-1] * np.sin(angle))
            centre = _place(sides, labels.boxes, size, rng)
            box = np.append(centre - sides / 2, centre + sides / 2)[None]
            hides = box_overlaps(box, labels.boxes) > 0.45 * box_areas(labels.boxes)
            if sides.min() < 10 or hides.any():
                continue
            sprite = shaded(sprite, rgb, rng, lit_for=brightness(photo))
            paste(rgb, sprite, centre, axes[0], np.degrees(angle) + rng.choice([0, 180]))
            if fruit is not None:
                labels = CropLabels.concatenate([labels, found[fruit].replace(boxes=box)])
        return labels

    def leaves(self, rgb: Array, labels: Labels, rng: Generator) -> None:
        """A fruit under a leaf keeps its label, which teaches a wider Beta for hidden fruit."""
        for box in labels.boxes[rng.random(len(labels)) < 0.35]:
            self.half_hide(box, rgb, rng)
        for _ in range(rng.integers(1, 5)):
            sprites = self._leaves if rng.random() < 0.35 else self._distractors
            _scatter(sprites[rng.integers(len(sprites))], rgb, labels, rng)

    def hard_negatives(self, rgb: Array, labels: Labels, rng: Generator) -> None:
        """Some of them are under leaves too, or being half hidden would mark a fruit."""
        for _ in range(rng.integers(1, 7)):
            box = _scatter(self.hard_negative(rng), rgb, labels, rng)
            if not box_overlaps(box[None], labels.boxes).any() and rng.random() < 0.35:
                self.half_hide(box, rgb, rng)

    def hard_negative(self, rng: Generator) -> Array:
        """An RGBA sprite, cut from a negative photograph or drawn."""
        if self._sources.has_negatives and rng.random() < 0.45:
            return _cut_negative(self._sources.negative(rng), rng)
        return self._drawn_negatives[rng.integers(len(self._drawn_negatives))]

    def half_hide(self, box: Array, rgb: Array, rng: Generator) -> None:
        side, bearing = np.mean(box[2:] - box[:2]), rng.uniform(0, 2 * np.pi)
        offset = side * rng.uniform(0.25, 0.7) * np.array([np.cos(bearing), np.sin(bearing)])
        leaf = shaded(self._leaves[rng.integers(len(self._leaves))], rgb, rng)
        length, angle = side * rng.uniform(0.9, 1.8), rng.uniform(0, 360)
        paste(rgb, leaf, box_centres(box) + offset, length, angle)


def _emptiest_patches(photo: Photo, rng: Generator) -> list[Array]:
    sides = np.ceil(min(photo.rgb.shape[:2]) * rng.uniform(0.05, 0.3, (40, 1))).astype(int)
    corners = rng.integers(0, photo.rgb.shape[1::-1] - sides + 1)
    squares = np.hstack([corners, corners + sides])
    fruit = box_overlaps(squares, photo.labels.boxes).sum(axis=1)
    return [
        photo.rgb[y0:y1, x0:x1] for x0, y0, x1, y1 in squares[fruit.argsort(kind="stable")[:16]]
    ]


def _cut_negative(photo: Photo, rng: Generator) -> Array:
    """An oval of what looks like fruit in a fruitless photo, or else of any part of it."""
    boxes = photo.labels.boxes
    sides = boxes[:, 2:] - boxes[:, :2]
    boxes = boxes[sides.min(axis=1) > np.maximum(16, 0.6 * sides.max(axis=1))]
    side = max(min(photo.rgb.shape[:2]) * rng.uniform(0.1, 0.35), 1)
    box = rng.choice(boxes) if len(boxes) else random_box(photo.rgb, np.full(2, side), rng)
    return recoloured(oval_cut_out(photo.rgb, box), rng)


def random_box(rgb: Array, sides: Array, rng: Generator) -> Array:
    corner = rng.uniform(0, np.maximum(rgb.shape[1::-1] - sides, 0))
    return np.append(corner, corner + sides)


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


def _whole_fruit(boxes: Array, intervals: Array, rng: Generator) -> int | None:
    """A round fruit that no other hides. Ripening fruit is rarer, so it is preferred."""
    sides = boxes[:, 2:] - boxes[:, :2]
    alone = box_overlaps(boxes, boxes).sum(axis=1) < 1.15 * box_areas(boxes)
    usable = alone & (sides.min(axis=1) > np.maximum(24, 0.75 * sides.max(axis=1)))
    weights = usable * np.where(intervals[:, 0] > 0, 4.0, 1.0)
    return int(rng.choice(len(boxes), p=weights / weights.sum())) if usable.any() else None
