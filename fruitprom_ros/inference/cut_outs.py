"""The pictures that the second opinion sees."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.inference.letterbox import Letterbox

CONTEXT = 1.25  # how much it sees, in sides of the box
LEGIBLE_SIDE = 18  # px. In a smaller box, any red blur looks like a distant fruit.


def cut_out(rgb: Array, box: Array, side: int) -> Array:
    """(side, side, 3) the square round a box, as far as that lies in the image."""
    x0, y0, x1, y1 = box.tolist()
    x, y, reach = (x0 + x1) / 2, (y0 + y1) / 2, CONTEXT * max(x1 - x0, y1 - y0) / 2
    part = rgb[tuple(slice(max(int(at - reach), 0), math.ceil(at + reach)) for at in (y, x))]
    while min(part.shape[:2]) > 2 * side:  # or fine detail would alias
        part = cv2.resize(part, None, fx=0.5, fy=0.5)
    return cv2.resize(part, (side, side))


def strip_of(pictures: Sequence[Array]) -> tuple[Array, Letterbox]:
    """One under another, so that a runtime takes them as it takes any image."""
    strip = np.concatenate(pictures)
    size = strip.shape[1], strip.shape[0]
    return strip, Letterbox((size,), size)
