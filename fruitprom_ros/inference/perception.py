"""The detector's half of the pipeline, as the node, replay and the simulator all run it."""

import zlib
from functools import lru_cache

import cv2
import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import Depth, Frame
from fruitprom_ros.camera.intrinsics import Intrinsics
from fruitprom_ros.depth_grid import DepthGrid
from fruitprom_ros.fruits import Detections, Fruits
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.locating import DEPTH_RANGE, locate

_GRID_SIDE = 128  # cells along the longer side
_FAINTEST_EDGE, _WELL_LIT = 12, (40, 240)  # of 255
_COVER_WITHIN, _SMOOTH_WALL = 0.15, 0.05  # m


def perceive(detector: Detector, frame: Frame, fruits: Fruits | None = None) -> Detections:
    """`fruits` are the frame's detections, if they were made while its depth was on the way."""
    height, width, _ = frame.rgb.shape
    fruits = locate(detector(frame.rgb) if fruits is None else fruits, frame)
    sample = cv2.resize(frame.rgb, (96, 72), interpolation=cv2.INTER_NEAREST)
    grid = coarsen(frame.depth, frame.intrinsics) if frame.depth and frame.intrinsics else None
    return Detections(
        frame.stamp,
        frame.frame_id,
        width,
        height,
        fruits,
        detector.card.scale,
        detector.model_hash,
        detector.card.thresholds,
        frame.has_depth,
        depth=grid,
        depth_problem=frame.depth_problem,
        diameters=detector.card.diameters,
        picture_hash=zlib.crc32(sample.tobytes()),
        is_blank=is_blank(sample, grid),
    )


def coarsen(depth: Depth, intrinsics: Intrinsics) -> DepthGrid:
    """Each cell keeps the nearest of four samples, so that a thin stem is not lost."""
    layout, places = _grid_layout(intrinsics, *depth.values.shape)
    samples, (low, high) = depth.values.take(places).astype(np.float32), DEPTH_RANGE
    samples[~(samples >= low / depth.unit)] = np.inf
    nearest = samples.min(axis=0) * np.float32(depth.unit)
    nearest[nearest > high] = np.nan
    millimetres = np.rint(1000 * nearest)  # as the message holds them
    return DepthGrid(millimetres / np.float32(1000), *layout)


@lru_cache(maxsize=16)
def _grid_layout(
    intrinsics: Intrinsics, height: int, width: int
) -> tuple[tuple[float, ...], Array]:
    """The grid's fx, fy, cx and cy, and the flat indices (4, h, w) of each cell's samples."""
    size = np.array([intrinsics.width, intrinsics.height])
    cells = np.ceil(size * min(_GRID_SIDE / size.max(), 1)).astype(int)
    matrix = intrinsics.matrix[:2] * (cells / size)[:, None]
    focal, centre = matrix.diagonal(), matrix[:, 2]

    corners = np.mgrid[: cells[1], : cells[0]][::-1].transpose(1, 2, 0)
    quarters = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]])
    rays = ((corners + quarters[:, None, None] - centre) / focal).reshape(-1, 2)
    shares = intrinsics.project(np.column_stack([rays, np.ones(len(rays))])) / size
    columns, rows = (shares.clip(0, 0.99999) * [width, height]).astype(int).T
    return (*focal.tolist(), *centre.tolist()), (rows * width + columns).reshape(4, *cells[::-1])


def is_blank(sample: Array, grid: DepthGrid | None) -> bool:
    """Whether the picture has no edges, as under a cover, and is not simply that of a bare wall."""
    smooth = cv2.resize(sample, (24, 18), interpolation=cv2.INTER_AREA).astype(int)
    if _sharpest_edge(smooth) > _FAINTEST_EDGE:
        return False
    if grid is None or not _WELL_LIT[0] < smooth.mean() < _WELL_LIT[1]:
        return True
    is_clear = (grid.depths > _COVER_WITHIN).mean() > 0.5
    return not (is_clear and _sharpest_edge(grid.depths) < _SMOOTH_WALL)


def _sharpest_edge(image: Array) -> float:
    """The largest second difference, which a gradient does not have."""
    return max(np.fmax.reduce(np.abs(np.diff(image, 2, axis)), None, initial=0) for axis in (0, 1))
