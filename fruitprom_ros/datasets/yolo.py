"""YOLO text labels: a file for each image, with boxes, polygons or poses as fractions of it."""

from pathlib import Path

import numpy as np

from fruitprom_ros.datasets.labels import Annotation, label_lines
from fruitprom_ros.errors import InputError, blaming

ClassNames = dict[int, str]  # by id


def read_yolo_file(path: Path, names: ClassNames, keypoint_values: int) -> list[Annotation]:
    """`keypoint_values` follow each box, as data.yaml's kpt_shape says."""
    annotations = []
    with blaming(path, OSError, UnicodeError):
        for number, line in enumerate(label_lines(path), 1):
            if line and not line.startswith("#"):
                with blaming(f"line {number}", ValueError):
                    annotations.append(_read_line(line, names, keypoint_values))
    return annotations


def _read_line(line: str, names: ClassNames, keypoint_values: int) -> Annotation:
    index, *values = map(float, line.split())
    if index not in names:
        raise InputError(f"class {index:g} is not among the {len(names)} names")
    if keypoint_values and len(values) not in (4, 4 + keypoint_values):
        raise InputError(f"expected a box and the {keypoint_values} values that kpt_shape declares")
    if keypoint_values or len(values) in (4, 5):  # a fifth is a pre-labelling model's confidence
        x, y, width, height = values = values[:4]
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif _has_keypoints(values) or _has_bare_keypoints(values):
        raise InputError("these are pose labels, with keypoints; declare kpt_shape in data.yaml")
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        raise InputError("expected a class and then a box or a polygon")
    if max(values) > 2:
        raise InputError("coordinates must be fractions of the image, not pixels")
    return Annotation(box, names[int(index)])


def _has_keypoints(values: list[float]) -> bool:
    """Each keypoint is x, y and a visibility of 0, 1 or 2. A polygon may touch 0 and 1 too."""
    flags = set(values[6::3])
    could_be = len(values) > 4 and len(values) % 3 == 1 and flags <= {0, 1, 2}
    return could_be and (2 in flags or len(values) % 2 == 1)


def _has_bare_keypoints(values: list[float]) -> bool:
    """With no visibility, they all lie in the box. As a polygon, it would have one long spike."""
    if len(values) < 8 or len(values) % 2:
        return False
    centre, size, *points = np.reshape(values, (-1, 2))
    is_spike = (np.abs(size - centre) > 1.5 * size).any()
    return bool(is_spike and (np.abs(np.array(points) - centre) < 0.6 * size).all())
