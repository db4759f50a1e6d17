"""Pictures of one thing each, a fruit or not, as the second opinion is shown them."""

import cv2
import numpy as np
import torch

from fruitprom_ros.arrays import Array
from fruitprom_ros.fruits import box_centres, box_overlaps
from fruitprom_ros.inference.cut_outs import LEGIBLE_SIDE, cut_out
from fruitprom_ros.training.augment.copy_paste import CopyPaste, random_box
from fruitprom_ros.training.augment.hard_negatives import recoloured
from fruitprom_ros.training.augment.photometric import tinted
from fruitprom_ros.training.augment.sources import Photo, Sources
from fruitprom_ros.training.augment.sprites import brightness, oval_cut_out, paste, shaded

_LEAST_SIDE = 8  # px, of a box that is shown


class CutOuts(torch.utils.data.Dataset[Array]):
    """Fruit has the even indices.

    Both kinds are also pasted on the other's backgrounds, so that a site says nothing.
    """

    def __init__(self, sources: Sources, side: int, seed: int) -> None:
        self._sources, self._side, self._seed = sources, side, seed
        self._rng = np.random.default_rng(seed)
        self._paste = CopyPaste(sources, self._rng, with_negatives=True)

    def __getitem__(self, index: int) -> Array:
        self._rng = np.random.default_rng([self._seed, index])
        return np.ascontiguousarray(self._other() if index % 2 else self._fruit())

    def _fruit(self) -> Array:
        rng, photo = self._rng, self._sources.positive(self._rng)
        while (box := self._labelled_box(photo)) is None:
            photo = self._sources.positive(rng)
        if rng.random() < 0.85:
            return self._shown(*self._scene(photo.rgb, box))
        return self._pasted(oval_cut_out(photo.rgb, box), self._any_photo(), brightness(photo.rgb))

    def _other(self) -> Array:
        rng, sources = self._rng, self._sources
        if rng.random() < 0.12:
            return self._pasted(self._paste.hard_negative(rng), sources.positive(rng))
        draws = sources.positive, sources.other_crop, sources.negative
        photo = draws[rng.choice(3, p=(0.03, 0.27, 0.7))](rng)
        box = self._labelled_box(photo) if photo.is_negative else None
        return self._shown(*self._scene(photo.rgb, self._empty_box(photo) if box is None else box))

    def _any_photo(self) -> Photo:
        sources, rng = self._sources, self._rng
        return sources.negative(rng) if rng.random() < 0.6 else sources.positive(rng)

    def _labelled_box(self, photo: Photo) -> Array | None:
        boxes = photo.labels.boxes
        boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= _LEAST_SIDE]
        return self._rng.choice(boxes) if len(boxes) else None

    def _empty_box(self, photo: Photo) -> Array:
        sides = min(photo.rgb.shape[:2]) * np.exp(self._rng.uniform(-2.8, -0.5, 8))
        boxes = np.array([random_box(photo.rgb, np.full(2, side), self._rng) for side in sides])
        return boxes[box_overlaps(boxes, photo.labels.boxes).sum(axis=1).argmin()]

    def _scene(self, rgb: Array, box: Array) -> tuple[Array, Array]:
        """A copy of the box's surroundings, often less sharp, and the box in that."""
        side = (box[2:] - box[:2]).max()
        corner = (box_centres(box) - side).clip(0).astype(int)
        x1, y1 = np.ceil(box_centres(box) + side).astype(int)
        part = rgb[corner[1] : y1, corner[0] : x1]
        zoom = min(1, np.exp(self._rng.uniform(np.log(LEGIBLE_SIDE), np.log(200))) / side)
        size = np.ceil(zoom * np.array(part.shape[1::-1])).astype(int).tolist()
        return cv2.resize(part, size, interpolation=cv2.INTER_AREA), zoom * (
            box - np.tile(corner, 2)
        )

    def _pasted(self, sprite: Array, photo: Photo, lit_for: float = 95) -> Array:
        rng, (rgb, box) = self._rng, self._scene(photo.rgb, self._empty_box(photo))
        width = (box[2] - box[0]) * min(1, sprite.shape[1] / sprite.shape[0])
        paste(rgb, shaded(sprite, rgb, rng, lit_for), box_centres(box), width, rng.uniform(0, 360))
        return self._shown(rgb, box)

    def _shown(self, rgb: Array, box: Array) -> Array:
        rng, side = self._rng, (box[2:] - box[:2]).max()
        if rng.random() < 0.06:
            self._paste.half_hide(box, rgb, rng)
        box = (box + rng.normal(0, 0.05 * side, 4)).clip(0, np.tile(rgb.shape[1::-1], 2) - 1)
        box[2:] = np.maximum(box[2:], box[:2] + 1)
        if rng.random() < 0.12:  # it fills the frame, or the frame's edge cuts it
            cuts = side * rng.uniform(-0.2, 0.12, 4).clip(max=0.3 * min(box[2:] - box[:2]) / side)
            x0, y0, x1, y1 = (
                np.ceil(box + cuts * [1, 1, -1, -1] + [-1, -1, 0, 0]).clip(0).astype(int)
            )
            rgb, box = rgb[y0:y1, x0:x1], box - [x0, y0, x0, y0]
            box = box.clip(0, np.tile(rgb.shape[1::-1], 2))
        # Colour has fooled the detector already.
        picture = recoloured(cut_out(rgb, box, self._side), rng)
        gains = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.1, 3))
        picture = tinted(picture, gains, saturation=np.exp(rng.normal(0, 0.25)))
        picture = np.rot90(picture, rng.integers(4) if rng.random() < 0.3 else 0)
        return picture[:, :: rng.choice([-1, 1])]
