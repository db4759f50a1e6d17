"""What a frame changes in the tracks that it showed, and in those that it should have shown."""

import numpy as np

from fruitprom_ros.arrays import Array, among, lengths
from fruitprom_ros.fruits import box_centres, box_radii
from fruitprom_ros.tracking import kalman, lifecycle, motion, visibility
from fruitprom_ros.tracking.association import Matches
from fruitprom_ros.tracking.observation import Observation
from fruitprom_ros.tracking.tracks import CARRIED, CONFIRMED, PICKED, TENTATIVE, Tracks

_ONE_VIEWPOINT = np.array([0.0, 0.0, 1.0])


def update_tracks(tracks: Tracks, frame: Observation, matches: Matches) -> None:
    """Every detection has a track by now."""
    fruits, rows = frame.fruits, matches.rows
    if matches.sight:
        visibility.note_misses(tracks, matches.missed, matches.sight, frame)
    _follow_scene(tracks, frame, rows)
    _update_positions(tracks, frame, matches)
    tracks.still_frames[rows] += 1
    # With no map, the camera's own motion would count as the fruit's.
    if len(watched := rows if frame.is_mapped else rows[tracks.states[rows] == PICKED]):
        motion.note_moves(tracks, watched, frame)
    if frame.has_depth and frame.view:
        shares = visibility.visible_shares(
            frame.view, tracks.positions[rows], tracks.diameters[rows]
        )
        tracks.visible_shares[rows] = shares
    _update_maturity(tracks, frame, rows)

    tracks.cameras[rows], tracks.frames[rows] = frame.camera.name, frame.camera.frames
    tracks.stamps[rows], tracks.in_camera[rows] = frame.stamp, frame.in_camera
    tracks.boxes[rows] = tracks.expected_boxes[rows] = fruits.boxes
    tracks.gone_frames[rows] = 0
    lifecycle.confirm(tracks, frame, rows)


def _follow_scene(tracks: Tracks, frame: Observation, rows: Array) -> None:
    """Learn how the scene has moved from the fruit that the camera showed in its frame before."""
    camera, states, again = frame.camera, tracks.states[rows], frame.ages(tracks, rows) == 1
    flow = np.zeros(3)
    if len(seen := np.flatnonzero(again & (states <= CONFIRMED))):
        error = _median(box_centres(frame.fruits.boxes[seen] - tracks.expected_boxes[rows[seen]]))
        tracks.follow_image(camera.name, error)
        camera.motion = camera.motion + error
        if not frame.is_mapped:
            flow = _median(frame.in_camera[seen] - tracks.in_camera[rows[seen]])
    else:
        camera.motion = camera.motion / 2
    if not frame.is_mapped:
        _follow_camera(tracks, frame, flow)
    if len(seen := np.flatnonzero(again & ((states == TENTATIVE) | (states == CARRIED)))):
        motion.note_riding(tracks, rows[seen], seen, frame, flow)


def _follow_camera(tracks: Tracks, frame: Observation, flow: Array) -> None:
    """A wrist camera that closes in on a held fruit may see no other, so that goes by `move`."""
    own = tracks.cameras == frame.camera.name
    if frame.move is not None:
        held = own & among(tracks.ids, frame.held)
        points, own = tracks.positions[held], own & ~held
        moves = points @ frame.move[:3, :3].T + frame.move[:3, 3] - points
        tracks.shift(np.nan_to_num(moves), held)
    tracks.shift(flow, own)


def _update_positions(tracks: Tracks, frame: Observation, matches: Matches) -> None:
    fruits, rows, located = frame.fruits, matches.rows, frame.fruits.located
    if len(in_place := matches.in_place.nonzero()[0]):
        kalman.update(tracks, rows[in_place], fruits[in_place], frame.stamp)
    if len(anew := (located & ~matches.in_place).nonzero()[0]):
        restarted = rows[anew]
        kalman.restart(tracks, restarted, fruits[anew])
        if len(first := restarted[np.isnan(tracks.homes[restarted, 0])]):
            tracks.homes[first] = tracks.stops[first] = tracks.positions[first]
            tracks.viewpoints.directions[first] = _directions(tracks, frame, first)[:, None]
    if not (frame.is_mapped or located.all()):  # the camera may have moved since its last position
        tracks.positions[rows[~located]] = _from_size(frame, tracks.diameters[rows])[~located]
    tracks.is_verified[rows[located | np.isnan(tracks.positions[rows, 0])]] = True


def _from_size(frame: Observation, diameters: Array) -> Array:
    """(N, 3) in the optical frame for fruit that is too near for depth, and otherwise NaN."""
    if not (frame.has_depth and frame.view and frame.is_close_up.any()):
        return np.full((len(diameters), 3), np.nan)
    grid, boxes = frame.view.grid, frame.fruits.boxes / frame.cell_size
    rays = (box_centres(boxes) - (grid.cx, grid.cy)) / (grid.fx, grid.fy)
    depths = diameters / 2 / np.sin(np.arctan(box_radii(boxes) / grid.fx))
    depths[~frame.is_close_up] = np.nan
    return np.column_stack([rays, np.ones(len(rays))]) * depths[:, None]


def _update_maturity(tracks: Tracks, frame: Observation, rows: Array) -> None:
    alpha, beta, viewpoints = frame.fruits.alpha, frame.fruits.beta, tracks.viewpoints[rows]
    directions = _directions(tracks, frame, rows)
    # A neighbour may have swung into the place of a fruit that was picked, or seen to be gone.
    had_left = (tracks.states[rows] == PICKED) | (tracks.gone_frames[rows] > 0)
    starts_again = viewpoints.add(alpha, beta, directions, frame.stamp, frame.memory, had_left)
    tracks.viewpoints[rows] = viewpoints
    tracks.alpha[rows], tracks.beta[rows] = viewpoints.fused(alpha, beta, frame.stamp, frame.memory)
    tracks.firm_frames[rows[starts_again]] = 0


def _directions(tracks: Tracks, frame: Observation, rows: Array) -> Array:
    """(N, 3) the lines of sight. With no place in a map, all are taken for one."""
    if not frame.is_mapped:
        return np.full((len(rows), 3), _ONE_VIEWPOINT)
    lines = tracks.positions[rows] - frame.origin
    return np.where(np.isnan(lines), _ONE_VIEWPOINT, lines / lengths(lines)[:, None])


def _median(vectors: Array) -> Array:
    """(N, D) -> (D,) of those that are not NaN, or zeros."""
    vectors = vectors[np.isfinite(vectors[:, 0])]
    return np.sort(vectors, axis=0)[len(vectors) // 2] if len(vectors) else vectors.sum(axis=0)
