"""Finding labelled images among a bag's frames: by the stamp in their name, or by their looks."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import Frame
from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.datasets import LabelledImage

_SAME_PICTURE = 2.5  # mean difference of two sketches, out of 255, which allows for JPEG


class LabelledFrames:
    def __init__(self, images: Sequence[LabelledImage]) -> None:
        self.count = len(images)
        stamps = [_stamp_in(image.path.stem) for image in images]
        self._stamped = {stamp: image for stamp, image in zip(stamps, images, strict=True) if stamp}
        self._pictured = [
            i for stamp, i in zip(stamps, images, strict=True) if not stamp and i.path.is_file()
        ]
        self._sketches = np.array([_sketch(read_photo(image.path)) for image in self._pictured])
        self._closest = np.full(len(self._pictured), _SAME_PICTURE)

    def shown_by(self, frame: Frame) -> list[LabelledImage]:
        """An image comes up again if a later frame is even more like it."""
        found = [self._stamped[frame.stamp]] if frame.stamp in self._stamped else []
        if self._pictured:
            differences = np.abs(self._sketches - _sketch(frame.rgb)).mean(axis=1)
            found += [
                self._pictured[index] for index in np.flatnonzero(differences < self._closest)
            ]
            self._closest = np.minimum(self._closest, differences)
        return found


def frame_name(stamp: int) -> str:
    return f"{stamp:019}.jpg"


def _stamp_in(name: str) -> int | None:
    """Nanoseconds, as `frame_name` writes them or with a mark after the seconds."""
    match = re.search(r"(?<![\da-f])(\d{10})[._-]?(\d{9})(?![\da-f])", name)
    return int("".join(match.groups())) if match else None


def _sketch(rgb: Array) -> Array:
    small = cv2.resize(cv2.resize(rgb, (256, 192)), (32, 24), interpolation=cv2.INTER_AREA)
    return small.ravel().astype(np.int16)
