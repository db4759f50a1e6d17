"""Giving each fruit one identity, over frames and cameras."""

from collections.abc import Collection, Mapping

import numpy as np

from fruitprom_ros.arrays import Array, among, lengths
from fruitprom_ros.fruits import Detections, Fruits
from fruitprom_ros.limits import MAX_TRACKS
from fruitprom_ros.maturity import Scale
from fruitprom_ros.tracking import association, lifecycle, motion, odometry
from fruitprom_ros.tracking.archive import Archive
from fruitprom_ros.tracking.association import Matches
from fruitprom_ros.tracking.matching import NO_PAIRS, Pairs
from fruitprom_ros.tracking.observation import Camera, Observation, lacks_depth, observe
from fruitprom_ros.tracking.settings import TrackerSettings
from fruitprom_ros.tracking.snapshot import Estimates, Snapshot
from fruitprom_ros.tracking.tracks import CONFIRMED, PICKED, Tracks
from fruitprom_ros.tracking.updating import update_tracks

_LONG_AGO = -1000  # in frames of a camera that starts at 0


class Tracker:
    def __init__(self, first_id: int = 1) -> None:
        self._next_id = first_id
        self.reset()

    def reset(self) -> None:
        """Forget every fruit. Ids go on from where they were."""
        self._tracks, self._archive = Tracks.empty(), Archive()
        self._cameras: dict[str, Camera] = {}
        self._picked_at: int | None = None
        self._may_have_jumped = False

    def update(
        self,
        detections: Detections,
        fruits: Fruits,
        pose: Array | None,
        move: Array | None,
        needed: Array,
        held: Collection[int],
        settings: TrackerSettings,
    ) -> Snapshot:
        """Take a frame, of whose detections `fruits` are the valid ones.

        `pose` is (4, 4) from its optical frame to the map, or None for no map; see `Observation`
        for `move`. The snapshot has at least the fruit between the corners `needed` (2, 3). Tracks
        that an arm has `held` stay.
        """
        name = detections.frame_id
        camera = self._cameras.get(name) or self._cameras.setdefault(name, Camera(name))
        self._may_have_jumped = self._cannot_be_checked(camera, detections, pose)
        if self._may_have_jumped:  # its boxes would be matched with the wrong fruit
            return self.snapshot()
        frame = observe(camera, detections, fruits, pose, move, held, settings)

        expired = self._predict(frame, needed)
        matches = self._associate(frame)
        self._spawn(frame, matches)
        update_tracks(self._tracks, frame, matches)
        hanging, replaced = lifecycle.check_picks(self._tracks, frame, matches)
        merged = lifecycle.merge_duplicates(self._tracks, frame, matches)
        pruned = self._prune(frame, [*replaced, *merged])

        return Snapshot(
            Estimates.of(self._tracks),
            len(self._archive),
            frame.view if frame.has_depth else None,
            merged,
            removed=tuple(id_ for id_ in (*expired, *pruned) if id_ not in merged),
            still_hanging=tuple(hanging),
        )

    def snapshot(self) -> Snapshot:
        """As things stand, with no new frame."""
        fruit = Estimates.of(self._tracks)
        fruit.is_verified[fruit.located & self._may_have_jumped] = False
        return Snapshot(fruit, len(self._archive))

    def map(self) -> Estimates:
        """Every confirmed fruit, near or far."""
        return Estimates.concatenate(list(map(Estimates.of, (self._tracks, *self._archive))))

    def count_stages(self, scale: Scale) -> Array:
        """(S,) the confirmed fruit, near or far, by its most probable stage."""
        return self._tracks.count_stages(scale) + self._archive.count_stages(scale)

    def restore(self, columns: Mapping[str, Array]) -> None:
        """Replace the map with saved fruit, given as columns of Estimates. None is verified."""
        self.reset()
        self._tracks = tracks = Tracks.new(columns["ids"])
        for name, column in columns.items():
            vars(tracks)[name][:] = column
        tracks.homes[:] = tracks.stops[:] = tracks.positions
        tracks.expected_boxes[:], tracks.frames[:] = tracks.boxes, _LONG_AGO
        tracks.states[:], tracks.is_verified[:] = CONFIRMED, False
        self._next_id = max(self._next_id, int(tracks.ids.max(initial=0)) + 1)

    def mark_picked(self, id_: int, now: int) -> None:
        """The fruit is no target now, unless the next frames show that it still hangs there."""
        tracks, self._picked_at = self._tracks, now
        row = tracks.ids == id_
        tracks.states[row], tracks.stop_stamps[row] = PICKED, now
        tracks.still_frames[row] = tracks.gone_frames[row] = 0

    def remove(self, id_: int) -> None:
        self._tracks = self._tracks[self._tracks.ids != id_]

    def forget_maturity(self) -> None:
        self._tracks.forget_maturity()
        self._archive.forget_maturity()

    def _cannot_be_checked(
        self, camera: Camera, detections: Detections, pose: Array | None
    ) -> bool:
        """Whether odometry may have jumped, and this frame has no depth to tell by.

        Such a frame is passed over, so that the next one with depth finds the same jolt.
        """
        if pose is None or not lacks_depth(detections) or not self._tracks.located.any():
            return False
        return odometry.is_suspect(camera.jolt(pose, detections.stamp))

    def _predict(self, frame: Observation, needed: Array) -> list[int]:
        """Bring the tracks to this frame's place and time. Gives the ids that have expired."""
        camera = frame.camera
        if frame.is_mapped:
            points = np.concatenate([needed, frame.fruits.positions])
            low, high = np.fmin.reduce(points), np.fmax.reduce(points)
            corners = np.array([low - odometry.MAX_JUMP, high + odometry.MAX_JUMP])
            self._tracks = self._archive.exchange(self._tracks, camera.name, corners, frame.held)
        self._tracks.follow_image(camera.name, camera.motion)
        return self._remove(lifecycle.is_expired(self._tracks, frame), frame)

    def _associate(self, frame: Observation) -> Matches:
        in_place = self._associate_in_space(frame) if frame.is_mapped else NO_PAIRS
        matches = association.complete(self._tracks, frame, in_place)
        if matches.contradicts_the_map:
            self._distrust_map()
        return matches

    def _associate_in_space(self, frame: Observation) -> Pairs:
        pairs = association.in_space(self._tracks, frame)
        if (jump := odometry.find_jump(self._tracks, frame, pairs)) is not None:
            if lengths(jump) > np.nanmedian(frame.fruits.diameters) / 2:
                self._distrust_map()  # it may have turned too, which moves far fruit otherwise
            if lengths(jump) <= odometry.MAX_JUMP:
                self._tracks.shift(jump)
                self._archive.shift(jump)
                frame.camera.step = frame.camera.step - jump
                pairs = association.in_space(self._tracks, frame)
        odometry.follow_drift(self._tracks, frame, pairs)
        return pairs

    def _distrust_map(self) -> None:
        for tracks in (self._tracks, *self._archive):
            tracks.is_verified[tracks.located] = False

    def _spawn(self, frame: Observation, matches: Matches) -> None:
        if not len(new := np.flatnonzero(matches.rows < 0)):
            return
        born = Tracks.new(self._next_id + np.arange(len(new)))
        if self._picked_at is not None and frame.stamp - self._picked_at < frame.memory:
            motion.mark_carried(born, frame.is_close_up[new])
        matches.rows[new] = len(self._tracks) + np.arange(len(new))
        self._tracks = Tracks.concatenate([self._tracks, born])
        self._next_id += len(new)

    def _prune(self, frame: Observation, ended: list[int]) -> list[int]:
        is_over = lifecycle.is_lost(self._tracks, frame) | among(self._tracks.ids, ended)
        removed = self._remove(is_over, frame)
        if (excess := len(self._tracks) + len(self._archive) - MAX_TRACKS) > 0:
            forgotten = self._archive.forget(excess)
            ranks = self._tracks.stamps.argsort().argsort()
            removed += forgotten + self._remove(ranks < excess - len(forgotten), frame)
        return removed

    def _remove(self, rows: Array, frame: Observation) -> list[int]:
        if not rows.any():
            return []
        rows = rows & ~among(self._tracks.ids, frame.held)
        ids, self._tracks = self._tracks.ids[rows], self._tracks[np.flatnonzero(~rows)]
        return list(ids.tolist())
