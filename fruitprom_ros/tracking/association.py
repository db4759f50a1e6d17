"""Which detection is which track.

With a map, fruit is matched by its place there. What has no place, and everything when there is no
map, is matched by its box. What is left may have moved. Pairs are of detections and rows of tracks.
"""

from dataclasses import dataclass

import numpy as np

from fruitprom_ros.arrays import Array, lengths
from fruitprom_ros.fruits import box_centres, box_radii
from fruitprom_ros.tracking import kalman, visibility
from fruitprom_ros.tracking.matching import NO_PAIRS, Pairs, assign, common_shift
from fruitprom_ros.tracking.observation import Observation
from fruitprom_ros.tracking.tracks import CARRIED, CONFIRMED, PICKED, Tracks

_ALONG_SIGHT = 0.3  # the weight of an error in range, which depth and a hidden outline cause most
_OTHER_COLOUR = 0.3  # the cost of the whole range of maturity
_NOT_JUST_SEEN = 0.2  # the cost, so that an old box does not take a fruit from its own track
_MAX_MOVE = 0.15  # m between two frames
_SAME_SIZE, _SAME_COLOUR = 0.2, 0.3  # for a fruit to be known again in another place


@dataclass(frozen=True)
class Matches:
    rows: Array  # (N,) each detection's track, or -1
    in_place: Array  # (N,) whether it lies where the map has that track
    missed: Array  # rows that should be in view, and have no detection
    sight: visibility.Sight | None = None  # of those
    contradicts_the_map: bool = False  # odometry has jumped in a way that no shift explains


def complete(tracks: Tracks, frame: Observation, in_place: Pairs) -> Matches:
    """Add to the pairs of `in_space` those by box, and those after a move."""
    rows, is_free = np.full(len(frame.fruits), -1), np.ones(len(tracks), bool)
    if not frame.is_mapped:
        is_free = tracks.cameras == frame.camera.name

    def pair(seen: Array, partners: Array) -> None:
        rows[seen], is_free[partners] = partners, False

    pair(*in_place)
    is_in_place = rows >= 0
    pair(*_in_image(tracks, frame, np.flatnonzero(~is_in_place), np.flatnonzero(is_free)))
    free = np.flatnonzero(is_free & tracks.located)
    if not (frame.view and len(free)):
        return Matches(rows, is_in_place, NO_PAIRS[1])

    # With no map, a fruit's last position says little, unless something now stands before it.
    missed, sight = free[visibility.in_view(frame.view, tracks.positions[free])], None
    has_left, contradicts = np.full(len(tracks), not frame.is_mapped), False
    if len(missed):
        sight = visibility.look_at(frame.view, tracks.positions[missed], tracks.diameters[missed])
        has_left[missed] = sight.is_gone if frame.is_mapped else sight.in_front < 0.5
    if len(left := np.flatnonzero((rows < 0) & frame.fruits.located)):
        recent = free[frame.just_saw(tracks, free)]
        moved = min(int(has_left[recent].sum()), len(left))
        contradicts = frame.is_mapped and moved > max(len(in_place[0]), 1)
        pair(*_after_a_move(tracks, frame, left, recent, has_left[recent]))
    stays = is_free[missed]
    return Matches(rows, is_in_place, missed[stays], sight and sight[stays], contradicts)


def in_space(tracks: Tracks, frame: Observation) -> Pairs:
    """By position in the map."""
    fruits = frame.fruits
    seen, rows = np.flatnonzero(fruits.located), np.flatnonzero(tracks.located)
    points, means = fruits.positions[seen], fruits.mean[seen, None]
    sights = points - frame.origin
    sights /= lengths(sights)[:, None]
    gates = (fruits.diameters[seen] / 2) ** 2 + kalman.variances(fruits.covariances[seen])

    def cost(candidates: Array) -> Array:
        each = rows[candidates]
        offsets = tracks.positions[each] - points[:, None]
        along = np.einsum("nki,ni->nk", offsets, sights)
        squared = np.einsum("nki,nki->nk", offsets, offsets) - (1 - _ALONG_SIGHT) * along**2
        known = kalman.variances(tracks.covariances)[each]
        known += kalman.process_noise(frame.stamp - tracks.stamps[each])
        return squared / (gates[:, None] + known) + _OTHER_COLOUR * _colour_gaps(
            tracks, each, means
        )

    found, partners = assign(points, tracks.positions[rows], cost)
    return seen[found], rows[partners]


def _in_image(tracks: Tracks, frame: Observation, seen: Array, rows: Array) -> Pairs:
    """By box, for what has no position in a map on one side or the other.

    Where the image's own motion is all that there is to go by, a jump of it is searched for.
    """
    if not (len(seen) and len(rows)):
        return NO_PAIRS
    boxes, expected = frame.fruits.boxes[seen], _expected_boxes(tracks, frame, rows)
    known = np.isfinite(expected[:, 0])
    rows, expected = rows[known], expected[known]
    centres, radii, known_radii = box_centres(boxes), box_radii(boxes), box_radii(expected)
    both_mapped = frame.is_mapped & frame.fruits.located[seen, None], tracks.located[rows]

    penalties = _NOT_JUST_SEEN * ~frame.just_saw(tracks, rows)

    def pairs(known: Array) -> Pairs:
        def cost(each: Array) -> Array:
            sizes = radii[:, None], known_radii[each]
            growth = (sizes[0] - sizes[1]) / (sizes[0] + sizes[1])
            offsets = lengths(centres[:, None] - known[each]) ** 2 / (sizes[0] * sizes[1])
            return (
                offsets
                + (3 * growth) ** 2
                + penalties[each]
                + (both_mapped[0] & both_mapped[1][each])
            )

        return assign(centres, known, cost)

    found, partners = pairs(places := box_centres(expected))
    is_lost = 2 * len(found) < len(seen) and min(len(seen), len(rows)) >= 3
    if is_lost and not (frame.is_mapped and tracks.located[rows].any()):
        points, others = (np.pad(each, ((0, 0), (0, 1))) for each in (centres, places))
        jump = common_shift(points, radii, others, np.inf, np.zeros(2))
        if len(jump.inliers) >= 3 and jump.share > 0.5 and jump.gain >= 2:
            found, partners = pairs(places + jump.shift)
    return seen[found], rows[partners]


def _after_a_move(
    tracks: Tracks, frame: Observation, seen: Array, rows: Array, has_left: Array
) -> Pairs:
    """A fruit that has swung, or is being carried, with the track that a frame ago was it.

    `has_left` tells, for each of `rows`, that depth sees through its place.
    """
    fruits, states = frame.fruits, tracks.states[rows]
    points, radii = fruits.positions[seen, None], fruits.diameters[seen, None] / 2
    is_free = has_left | (states == PICKED) | (states == CARRIED)

    def cost(candidates: Array) -> Array:
        each = rows[candidates]
        distances = lengths(points - tracks.positions[each])
        farther = lengths(points - frame.origin) - lengths(tracks.positions[each] - frame.origin)
        was_behind = (farther > radii) & (distances**2 - farther**2 < (2 * radii) ** 2)
        moved = np.where(is_free[candidates] & ~was_behind, distances / _MAX_MOVE, 1)
        rode = lengths(frame.in_camera[seen, None] - tracks.in_camera[each]) / radii
        costs = np.fmin(moved, np.where(states[candidates] == CONFIRMED, 1, rode))
        costs += np.abs(2 * radii / tracks.diameters[each] - 1) > _SAME_SIZE
        return costs + (_colour_gaps(tracks, each, fruits.mean[seen, None]) > _SAME_COLOUR)

    found, partners = assign(points[:, 0], tracks.positions[rows], cost)
    return seen[found], rows[partners]


def _colour_gaps(tracks: Tracks, rows: Array, means: Array) -> Array:
    return np.abs(tracks.mean[rows] - means)


def _expected_boxes(tracks: Tracks, frame: Observation, rows: Array) -> Array:
    """(N, 4) projected from the map, or else moved on from this camera's frames before, or NaN."""
    is_own = tracks.cameras[rows] == frame.camera.name
    boxes = np.where(is_own[:, None], tracks.expected_boxes[rows], np.nan)
    if frame.is_mapped and frame.view:
        grid, points = frame.view.grid, frame.view.to_camera(tracks.positions[rows])
        centres = np.column_stack(grid.project(points))
        radii = grid.fx * tracks.diameters[rows, None] / 2 / points[:, 2:].clip(1e-3)
        projected = np.hstack([centres - radii, centres + radii]) * frame.cell_size
        boxes = np.where(tracks.located[rows, None], projected, boxes)
    may_ride = (tracks.states[rows] >= PICKED) & frame.just_saw(tracks, rows)
    return np.where(may_ride[:, None], tracks.boxes[rows], boxes)
