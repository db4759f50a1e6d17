"""What depth has shown of the space round each fruit.

One view bounds the clearance of a path from both sides. It is at least the distance to the nearest
space that is filled or unseen, and at most the distance to the nearest surface. A new view tightens
the bounds of the old ones, and overrules them where the two disagree.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree

from fruitprom_ros.arrays import Array, Rows, lengths
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.depth_grid import DepthGrid, DepthView
from fruitprom_ros.planning.arm import DIRECTIONS, ArmSettings, alignments

_MEMORY = 120 * SECOND  # for a fruit that no camera has faced since
_MAX_OUT_OF_VIEW = 300  # such fruit, the nearest to the arm, so that a long row slows no frame
_NEIGHBOURS = 6  # other fruit that count as whole spheres; depth shows the rest
_RINGS = np.array([0, 0.02, 0.04, 0.06, 0.08, 0.11, 0.15, 0.21, 0.3])  # rad round a line of sight
_SPECKLE = 0.03  # rad. A hole with a reading this near is taken for the nearest surface by it.
_DEPTH_ERROR = 0.006  # m
_FAR = 1e4  # m, beyond any reading
_MAX_STATIONS = 12  # points along a path at which depth is checked
_AIMED = np.cos(np.radians(8))  # a look has its fruit this near the optical axis
_ANOTHER_LOOK = np.cos(np.radians(18))  # and comes from this far round from the one before
_STEPS = [cv2.getStructuringElement(shape, (3, 3)) for shape in (cv2.MORPH_CROSS, cv2.MORPH_RECT)]


@dataclass(frozen=True, eq=False)
class Surroundings(Rows):
    """M fruit, in the order of their ids. Columns of D follow `DIRECTIONS`."""

    ids: Array  # (M,)
    stamps: Array  # (M,) of the latest view, ns
    positions: Array  # (M, 3) at that view, m
    least: Array  # (M, D) m of clearance that depth has shown to be free
    most: Array  # (M, D) m of clearance that it has not ruled out
    viewed: Array  # (M, D) the cosine to the nearest line of sight so far
    looks: Array  # (M,) close looks so far
    latest_looks: Array  # (M, 3) the line of sight of the latest, or zeros

    @classmethod
    def unseen(cls, ids: Array) -> "Surroundings":
        count = len(ids)
        least, most, viewed = (
            np.full((count, len(DIRECTIONS)), value, np.float32) for value in (0, np.inf, -1)
        )
        stamps, looks = np.zeros((2, count), np.int64)
        positions, latest_looks = np.zeros((2, count, 3))
        return cls(ids, stamps, positions, least, most, viewed, looks, latest_looks)

    @classmethod
    def empty(cls) -> "Surroundings":
        return cls.unseen(np.empty(0, np.int64))

    def of(self, ids: Array) -> "Surroundings":
        """A copy of the rows of `ids`, in that order. An unknown fruit has nothing seen."""
        if not len(self):
            return self.unseen(ids)
        found = self[self._rows_near(ids)]
        if (unknown := found.ids != ids).any():
            found[unknown] = self.unseen(ids[unknown])
        return found

    def least_of(self, ids: Array) -> Array:
        """`of(ids).least`, without copying the rest."""
        if len(self) and (self.ids[rows := self._rows_near(ids)] == ids).all():
            return self.least.take(rows, axis=0)
        return self.of(ids).least

    def _rows_near(self, ids: Array) -> Array:
        return self.ids[:-1].searchsorted(ids)


def survey(
    known: Surroundings,
    ids: Array,
    positions: Array,
    diameters: Array,
    view: DepthView,
    arm: Array,
    stamp: int,
    settings: ArmSettings,
    wanted: Array,
) -> Surroundings:
    """`known`, with what `view` shows round the fruit at `positions` (N, 3) in the plan's frame.

    Only the paths to fruit that is `wanted` (N,) are checked. The others' count as unseen.
    """
    others = np.flatnonzero((np.abs(known.stamps - stamp) < _MEMORY) & ~np.isin(known.ids, ids))
    others = others[np.argsort(lengths(known.positions[others] - arm))[:_MAX_OUT_OF_VIEW]]
    if not len(ids):
        return known[np.sort(others)]
    new, radii = known.of(ids), diameters / 2
    is_unknown = ~wanted | (lengths(positions - new.positions) > radii / 2)
    new.least[is_unknown], new.most[is_unknown] = 0, np.inf
    new.stamps[:], new.positions[:] = stamp, positions

    paths = np.nonzero(settings.is_in_the_cone(alignments(arm, positions)) & wanted[:, None])
    fruit, backwards = paths[0], -DIRECTIONS[paths[1]]
    least, most = _bounds_from_depth(view, positions[fruit], radii[fruit], backwards, settings)
    to_fruit = _gaps_to_other_fruit(positions, radii, paths, settings)
    least, most = np.minimum(least, to_fruit), np.minimum(most, to_fruit)
    new.least[paths] = new.least[paths].clip(least, most)
    new.most[paths] = new.most[paths].clip(least, most)
    _note_lines_of_sight(new, view.pose, settings)

    merged = Surroundings.concatenate([new, known[others]])
    return merged[np.argsort(merged.ids)]


def _bounds_from_depth(
    view: DepthView, centres: Array, radii: Array, backwards: Array, settings: ArmSettings
) -> tuple[Array, Array]:
    """The least and the most clearance (P,) of paths that leave fruit along `backwards` (P, 3)."""
    radius, length = settings.gripper_radius, settings.gripper_length
    count = int(np.clip(np.ceil(length / radius), 2, _MAX_STATIONS))
    stations = np.linspace(min(radius, length / 2), length, count, dtype=np.float32)[:, None]
    to_grid = view.grid.matrix @ view.pose[:3, :3].T
    skins = to_grid @ (centres + radii[:, None] * backwards - view.pose[:3, 3]).T
    steps = to_grid @ backwards.T
    x, y, z = skins.astype(np.float32)[:, None] + stations * steps.astype(np.float32)[:, None]
    z = z.clip(1e-3)

    focal, depth = float(view.grid.fx), _with_border(view.grid)
    height, width = depth.shape
    columns, rows = (x / z + 1).clip(0, width - 1), (y / z + 1).clip(0, height - 1)
    cells = rows.astype(np.intp) * width + columns.astype(np.intp)
    widest = settings.max_clearance / float(z.min(initial=np.inf))
    sizes = np.unique(np.round(_RINGS[: np.searchsorted(_RINGS, widest) + 1] * focal)).astype(int)

    # Squared distances (stations, P), from ever wider rings of cells round each station.
    cell, inner = (z / focal) ** 2, 0
    to_unseen, to_surface = cell * int(sizes[-1] + 1) ** 2, np.full_like(z, np.inf)
    for size in sizes.tolist():
        for step in range(max(inner, 1), size + 1):  # a cross and a square in turn make an octagon
            depth = cv2.erode(depth, _STEPS[step % 2 == 0])
        aside, behind = cell * inner**2, depth.take(cells) - z
        squared = behind * behind
        np.minimum(to_surface, aside + squared, out=to_surface)
        np.minimum(to_unseen, aside + squared * (behind > 0), out=to_unseen)
        inner = size + 1

    # What is no nearer to a station than the skin may be the fruit itself.
    own = np.minimum(stations - _DEPTH_ERROR - z / focal, settings.max_clearance)
    least, most = (
        np.where(distances < own, distances, settings.max_clearance).min(axis=0)
        for distances in (np.sqrt(to_unseen), np.sqrt(to_surface))
    )
    return least, most


def _with_border(grid: DepthGrid) -> Array:
    """(h + 2, w + 2) m, and 0 in a hole and in a border that stands for all that is out of view."""
    known = grid.depths > 0
    depth = np.where(known, grid.depths, _FAR).astype(np.float32)
    beside = cv2.erode(depth, _STEPS[1], iterations=max(round(_SPECKLE * grid.fx), 1))
    depth = np.where(known, depth, beside * (beside < _FAR))
    return cv2.copyMakeBorder(depth, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[0])


def _gaps_to_other_fruit(
    positions: Array, radii: Array, paths: tuple[Array, ...], settings: ArmSettings
) -> Array:
    """(P,) m from each path to the part of any other fruit that lies beside the gripper."""
    (fruit, ways), count = paths, min(_NEIGHBOURS, len(positions) - 1)
    if not count:
        return np.full(len(fruit), np.inf)
    distances, others = cKDTree(positions).query(positions, np.arange(2, count + 2))
    offsets = (positions - positions[others.T]).astype(np.float32)
    radii, distances = radii.astype(np.float32), distances.T.astype(np.float32)
    along = (offsets @ DIRECTIONS.T)[:, fruit, ways]  # (neighbours, P) back from the fruit's centre
    aside = np.sqrt((distances[:, fruit] ** 2 - along**2).clip(0))
    from_face = along - radii[fruit]
    outside = from_face - from_face.clip(0, settings.gripper_length)
    sections = radii[others.T][:, fruit] ** 2 - outside**2  # the widest one's radius, squared
    gaps = np.where(sections > 0, aside - np.sqrt(sections.clip(0)), np.inf)
    return np.ascontiguousarray(gaps).min(axis=0).clip(0)


def _note_lines_of_sight(around: Surroundings, pose: Array, settings: ArmSettings) -> None:
    """A look is a view from about `look_distance`, aimed at the fruit, from a new side."""
    np.maximum(around.viewed, alignments(pose[:3, 3], around.positions), out=around.viewed)
    lines = around.positions - pose[:3, 3]
    distances = lengths(lines).clip(1e-9)
    lines /= distances[:, None]
    is_look = (np.abs(distances / settings.look_distance - 1) < 0.2) & (
        lines @ pose[:3, 2] > _AIMED
    )
    is_look &= (lines * around.latest_looks).sum(axis=1) < _ANOTHER_LOOK
    around.looks[is_look] += 1
    around.latest_looks[is_look] = lines[is_look]
