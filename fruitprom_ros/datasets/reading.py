"""A dataset as it was exported, in any of the three formats, to labelled images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fruitprom_ros.camera.intrinsics import same_shape
from fruitprom_ros.camera.photos import photo_size
from fruitprom_ros.datasets.classes import map_classes
from fruitprom_ros.datasets.formats import read_labels
from fruitprom_ros.datasets.labels import (
    FRACTIONS,
    AnnotatedImage,
    Annotation,
    Dataset,
    LabelledImage,
    Labels,
)
from fruitprom_ros.datasets.layout import UNSPLIT
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.limits import MAX_FRUIT_PER_FRAME
from fruitprom_ros.maturity import Interval, Scale

MEASURED_HALF_WIDTH = 0.015


def read_splits(path: Path, scale: Scale, rules: Sequence[str] = ()) -> dict[str, Dataset]:
    """A dataset by split: 'train', 'val', 'test', and UNSPLIT for images that are in none.

    `path` is the dataset's folder, its data.yaml or one COCO file. `rules` go to `map_classes`.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    labels = read_labels(path)
    splits = labels.splits
    names = {a.name for images in splits.values() for i in images for a in i.annotations}
    with blaming(path):
        classes = map_classes(names, scale, rules)
    name = path.resolve().name
    return {
        split: replace(
            _dataset(name if split == UNSPLIT else f"{name}/{split}", images, scale, classes),
            notes=(*labels.notes, *_leak(split, splits)),
        )
        for split, images in splits.items()
    }


def read_dataset(
    path: Path, scale: Scale, split: str | None = None, rules: Sequence[str] = ()
) -> Dataset:
    """One split. It may go unnamed if the dataset has only one."""
    splits = read_splits(path, scale, rules)
    if split in splits:
        return splits[split]
    if len(splits) == 1 and (split is None or UNSPLIT in splits):
        return next(iter(splits.values()))
    raise InputError(f"{path}: choose one of its splits with --split: {', '.join(splits)}")


def read_images(
    path: Path, scale: Scale, split: str | None = None, rules: Sequence[str] = ()
) -> list[LabelledImage]:
    """Of one split, or if none is named of them all."""
    if split:
        return read_dataset(path, scale, split, rules).images
    return [image for part in read_splits(path, scale, rules).values() for image in part.images]


def _leak(split: str, splits: dict[str, list[AnnotatedImage]]) -> list[str]:
    trained_on = {image.path for image in splits.get("train", [])}
    count = sum(image.path in trained_on for image in splits[split])
    is_held_out = split in ("val", "test")
    return [f"{count} of these images are also in the train split"] * bool(count and is_held_out)


def _dataset(
    name: str, images: list[AnnotatedImage], scale: Scale, classes: dict[str, Interval | None]
) -> Dataset:
    in_pixels = (a for image in images if image.size != FRACTIONS for a in image.annotations)
    if 0 < max((max(annotation.box) for annotation in in_pixels), default=0) <= 2:
        raise InputError(f"{name}: boxes must be in pixels, not fractions of the image")
    labelled, clipped, dropped = [], 0, 0
    for image in images:
        kept = [annotation for annotation in image.annotations if classes[annotation.name]]
        (width, height), (x_scale, y_scale) = _size_and_scale(image)
        boxes = np.array([a.box for a in kept]).reshape(-1, 4) * ([x_scale, y_scale] * 2)
        if not np.isfinite(boxes).all():
            raise InputError(f"{image.path}: a box is not a number")
        if len(boxes) > MAX_FRUIT_PER_FRAME:
            raise InputError(f"{image.path}: over the limit of {MAX_FRUIT_PER_FRAME} fruit")
        inside = boxes.clip(0, [width, height] * 2)
        usable = (inside[:, 2:] > inside[:, :2]).all(axis=1)
        clipped += int((np.abs(inside - boxes) > 0.5).any(axis=1)[usable].sum())
        dropped += int((~usable).sum())
        intervals = np.array([_interval(a, classes) for a in kept]).reshape(-1, 2)
        labelled.append(LabelledImage(image.path, width, height, Labels(inside, intervals)[usable]))
    return Dataset(name, scale, labelled, classes, clipped, dropped)


def _size_and_scale(image: AnnotatedImage) -> tuple[tuple[int, int], tuple[float, float]]:
    """The photo's upright size, and the factors that take its boxes there."""
    if not np.isfinite(image.size or 0).all():
        raise InputError(f"{image.path}: its size in the labels is not a number")
    if not image.path.is_file():
        if image.size is None or not 1 <= min(image.size) <= max(image.size) < 2**20:
            raise InputError(f"{image.path}: the labels name this image, but it is missing")
        return (int(image.size[0]), int(image.size[1])), (1, 1)  # enough to compare labels
    width, height = photo_size(image.path)
    stated = image.size or (width, height)
    if stated != FRACTIONS and not (min(stated) > 0 and same_shape(stated, (width, height))):
        raise InputError(
            f"{image.path}: it is {width}x{height} upright, but was labelled as "
            f"{stated[0]:g}x{stated[1]:g}; was its EXIF rotation ignored while labelling?"
        )
    return (width, height), (width / stated[0], height / stated[1])


def _interval(annotation: Annotation, classes: dict[str, Interval | None]) -> Interval | None:
    if annotation.maturity is None:
        return classes[annotation.name]
    value = annotation.maturity
    return max(value - MEASURED_HALF_WIDTH, 0), min(value + MEASURED_HALF_WIDTH, 1)
