"""Things that have a fruit's colour and are not fruit, cut from the photographs themselves.

In the photographs nearly everything red is a tomato, and a network would learn just that.
"""

import cv2
import numpy as np
from numpy.random import Generator

from fruitprom_ros.arrays import Array
from fruitprom_ros.rendering.textures import SIZE, clouds

_SKIN = np.array([1, 0.7, 0.58])


def dyed_scrap(patch: Array, rng: Generator) -> Array:
    """An RGBA sprite of random shape and colour, with the light and shade of an RGB `patch`."""
    mask = _outline(rng)
    grey = cv2.resize(patch, (SIZE, SIZE), interpolation=cv2.INTER_AREA)[..., 1] + np.float32(8)
    if rng.random() < 0.5:  # smooth, like plastic or skin
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(1, 5))
    bulge = cv2.GaussianBlur(mask / np.float32(255), (0, 0), rng.uniform(0.7, 6))
    shade = (grey / grey.mean()) ** rng.uniform(0.15, 0.9) * (1 + rng.uniform(0, 0.8) * (bulge - 1))
    glints = (shade - np.quantile(shade, 0.96)).clip(0) * rng.uniform(0, 500)
    colour = shade[..., None] * _dye(rng) + glints[..., None]
    return np.dstack([colour.clip(0, 255).astype(np.uint8), cv2.GaussianBlur(mask, (3, 3), 0)])


def _dye(rng: Generator) -> Array:
    dyes = [
        [1, rng.uniform(0.05, 0.3), rng.uniform(0.03, 0.3)],  # red
        [1, rng.uniform(0.25, 0.9), rng.uniform(0.03, 0.35)],  # orange to yellow
        _SKIN * rng.normal(1, [0, 0.08, 0.1]),
        [rng.uniform(0.5, 0.95), 1, rng.uniform(0.2, 0.7)],  # green
        rng.uniform(0, 1, 3) ** rng.uniform(0.1, 1),  # anything, white included
    ]
    return rng.choice(dyes, p=[0.35, 0.2, 0.15, 0.15, 0.15]) * rng.uniform(110, 245)


def _outline(rng: Generator) -> Array:
    """(SIZE, SIZE) 0 or 255: a blot, a shard, a lobed shape or some rods. Never an oval."""
    mask, middle, kind = np.zeros((SIZE, SIZE), np.uint8), SIZE / 2, rng.integers(4)
    if kind == 0:
        y, x = np.ogrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j]
        height = clouds(rng, SIZE, SIZE, int(rng.integers(3, 7))) + 0.8 - 3 * (x**2 + y**2) ** 2
        mask[height > 0] = 255
    elif kind == 1:
        cv2.fillPoly(mask, [rng.integers(4, SIZE - 4, (rng.integers(3, 8), 2), np.int32)], [255])
    elif kind == 2:
        bearings = np.linspace(0, 2 * np.pi, 120)
        lobes = np.abs(np.sin(bearings * rng.integers(3, 9) / 2)) ** rng.uniform(0.5, 2)
        radii = 0.95 * middle * (1 - rng.uniform(0.4, 0.7) * lobes)
        points = radii[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
        cv2.fillPoly(mask, [(middle + points * [1, rng.uniform(0.5, 1)]).astype(np.int32)], [255])
    else:
        for _ in range(rng.integers(1, 4)):
            end = (middle - 14) * np.array([np.cos(angle := rng.uniform(0, np.pi)), np.sin(angle)])
            start, stop = (
                (middle + np.array([end, -end]) + rng.normal(0, 4, 2)).astype(int).tolist()
            )
            cv2.line(mask, start, stop, [255], int(rng.integers(6, 22)))
    return mask
