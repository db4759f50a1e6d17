"""Hard-negative mining: finding what a half-trained network takes for fruit where there is none."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fruitprom_ros.camera.photos import is_grey, read_photo
from fruitprom_ros.camera.prefetch import ahead
from fruitprom_ros.datasets import Dataset, Labels
from fruitprom_ros.fruits import Fruits
from fruitprom_ros.inference import Detector
from fruitprom_ros.outputs import replacing

KEPT_SHARE = 0.3  # of the images. A half-trained network sees something faint in nearly all.


def false_detections(
    detector: Detector, negatives: Sequence[Dataset], saved: Path, share: float = KEPT_SHARE
) -> Dataset:
    """The images that fool `detector` most, boxed where they do. A resumed run reads `saved`."""
    images = [image for dataset in negatives for image in dataset.images]
    if not saved.exists():
        photos = ahead(read_photo(image.path) for image in images)
        rows = [[] if is_grey(rgb) else _scored_boxes(detector(rgb)) for rgb in photos]
        with replacing(saved) as draft:
            draft.write_text(json.dumps(rows))
    found = [np.reshape(rows, (-1, 5)) for rows in json.loads(saved.read_text())]
    least = np.quantile([rows[:, 4].max(initial=0) for rows in found], 1 - share)
    fooled = [
        replace(image, labels=Labels(boxes, np.tile([0.0, 1.0], (len(boxes), 1))))
        for image, rows in zip(images, found, strict=True)
        if len(boxes := rows[rows[:, 4] >= least, :4])
    ]
    return Dataset("false detections", negatives[0].scale, fooled, {})


def _scored_boxes(fruits: Fruits) -> list[list[float]]:
    return np.column_stack([fruits.boxes.round(1), fruits.scores.round(3)]).tolist()
