"""From a box and depth to a fruit's centre.

Whatever shows inside a fruit's outline is either the fruit or in front of it. So the fruit is the
farthest surface there that enough samples agree on, and its centre lies a radius behind that.
"""

import numpy as np

from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.camera.frame import Depth, Frame
from fruitprom_ros.camera.intrinsics import Intrinsics
from fruitprom_ros.fruits import Fruits, box_centres

_SAMPLES = 40
_AGREEING = 7  # samples that make a surface
DEPTH_RANGE = (0.03, 20.0)  # m, outside which depth is a sensor's way of saying "none"
_MAX_ELONGATION = 1.15  # a longer box is that of a partly hidden fruit
_SIDES, _AXES = np.arange(4), np.array([0, 1, 0, 1])  # of a box

# A sunflower pattern over the inner part of a unit disc: box corners hold background.
_REACH = 0.8 * np.sqrt((np.arange(_SAMPLES) + 0.5) / _SAMPLES)
_BEARING = np.pi * (3 - np.sqrt(5)) * np.arange(_SAMPLES)
_ACROSS, _DOWN = (1 + _REACH * np.cos(_BEARING)) / 2, (1 + _REACH * np.sin(_BEARING)) / 2
# (2, 4, samples) from a box to the x and the y of each sample.
_NONE = np.zeros(_SAMPLES)
_PLACES = np.array([[1 - _ACROSS, _NONE, _ACROSS, _NONE], [_NONE, 1 - _DOWN, _NONE, _DOWN]])
_BULGE = np.sqrt(1 - _REACH**2)  # of a unit sphere towards the camera


def locate(fruits: Fruits, frame: Frame) -> Fruits:
    """The same fruit with positions, covariances and diameters, where the frame allows."""
    if frame.depth is None or frame.intrinsics is None or not len(fruits):
        return fruits
    rays, size, ray_std = _outlines(fruits.boxes, frame.intrinsics)
    skin = _sample(fruits, frame, frame.depth)
    z, z_std = _farthest_surface(skin / (1 - size[:, None] * _BULGE), size)

    radii, slants = z * size, lengths(rays)
    lateral = (z * ray_std) ** 2
    more_in_range = (z_std * slants) ** 2 + (0.1 * radii) ** 2  # fruit is not quite a sphere
    along = rays * (np.sqrt(more_in_range) / slants)[:, None]
    covariances = lateral[:, None, None] * np.eye(3) + along[:, :, None] * along[:, None]
    return fruits.replace(positions=rays * z[:, None], covariances=covariances, diameters=2 * radii)


def _outlines(boxes: Array, intrinsics: Intrinsics) -> tuple[Array, Array, Array]:
    """The ray (N, 3) to each centre, and the radius and the ray's std (N,), all at z = 1."""
    points = np.repeat(box_centres(boxes)[:, None], 4, axis=1)  # the middle of each side
    points[:, _SIDES, _AXES] = boxes
    angles = np.arctan(intrinsics.rays(points)[:, _SIDES, _AXES])
    bearings, half_angles = (angles[:, 2:] + angles[:, :2]) / 2, (angles[:, 2:] - angles[:, :2]) / 2
    sizes = np.sin(half_angles) / np.cos(bearings)
    larger, smaller = np.maximum(*sizes.T), np.minimum(*sizes.T)
    size = np.minimum(np.maximum((larger + smaller) / 2, larger / _MAX_ELONGATION), 0.7)

    # Where the image's edge cuts a fruit, the rest of it lies beyond that edge.
    cut_low, cut_high = (
        boxes[:, :2] < 2,
        boxes[:, 2:] > [intrinsics.width - 2, intrinsics.height - 2],
    )
    outwards = cut_high * 1.0 - cut_low
    rays = np.ones((len(boxes), 3))
    rays[:, :2] = np.tan(bearings) + outwards * (larger[:, None] - sizes)
    std = 0.08 * size + 0.7 * (larger - smaller) + 0.3 * size * np.abs(outwards).sum(axis=1)
    return rays, size, std


def _sample(fruits: Fruits, frame: Frame, depth: Depth) -> Array:
    """(N, samples) m, and NaN for holes and for green pixels in front of a fruit that is red."""
    height, width, _ = frame.rgb.shape
    places = (fruits.boxes / (width, height, width, height)) @ _PLACES
    x, y = np.minimum(np.maximum(places, 0), 0.99999)

    def at(image: Array) -> Array:
        return image[(y * image.shape[0]).astype(int), (x * image.shape[1]).astype(int)]

    z, colour = at(depth.values) * float(depth.unit), at(frame.rgb)
    is_leaf = (colour[..., 1] > colour[..., 0]) & (fruits.mean > 0.8)[:, None]
    return np.where((z > DEPTH_RANGE[0]) & (z < DEPTH_RANGE[1]) & ~is_leaf, z, np.nan)


def _farthest_surface(centres: Array, size: Array) -> tuple[Array, Array]:
    """Each sample's idea of the centre's z (N, samples) -> that z and its std (N,), or NaN."""
    ordered = -np.sort(-centres, axis=1)  # farthest first, and NaN last
    far, near = ordered[:, : 1 - _AGREEING], ordered[:, _AGREEING - 1 :]
    agrees = far - near < _tolerance(near, size[:, None])
    rows, first = np.arange(len(centres)), agrees.argmax(axis=1)
    z = np.where(agrees[rows, first], ordered[rows, first + _AGREEING // 2], np.nan)

    tolerance = _tolerance(z, size)[:, None]
    for _ in range(2):  # from the surface's far side to its middle
        on_surface = np.abs(offsets := centres - z[:, None]) <= tolerance
        offsets, count = np.where(on_surface, offsets, 0), np.maximum(on_surface.sum(axis=1), 1)
        z = z + offsets.sum(axis=1) / count
    return z, lengths(offsets) / count + 0.002 * z**2


def _tolerance(z: Array, size: Array) -> Array:
    """Half a radius, and stereo noise, which grows with the square of the distance."""
    return z * (0.5 * size + 0.006 * z)
