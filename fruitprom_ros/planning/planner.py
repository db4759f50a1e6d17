"""Detections in, a plan out. It reads no clock: `now` comes from the shell, in ns."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.transforms import Transform, TransformTree
from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import Detections
from fruitprom_ros.maturity import TOMATO_SCALE
from fruitprom_ros.planning.cameras import (
    CameraState,
    check_company,
    check_stamp,
    move_between,
    place,
)
from fruitprom_ros.planning.choices import Choices
from fruitprom_ros.planning.claims import Claim, Claims
from fruitprom_ros.planning.inbox import TRANSFORM_WAIT, Inbox
from fruitprom_ros.planning.make_plan import make_plan
from fruitprom_ros.planning.plan import REASON_NAMES, Outcome, Plan, Reason
from fruitprom_ros.planning.saved_map import SavedMap
from fruitprom_ros.planning.settings import PlannerSettings
from fruitprom_ros.planning.situation import Situation
from fruitprom_ros.planning.surveyor import Scene, Surveyor
from fruitprom_ros.tracking.snapshot import Estimates
from fruitprom_ros.tracking.tracker import Tracker
from fruitprom_ros.tracking.validation import usable_fruits

_JUMP_BACK = SECOND  # Less is a clock that was put right, and more is a bag that has looped.


class Planner:
    """Holds what `make_plan` needs from one frame to the next."""

    def __init__(
        self, settings: PlannerSettings, transforms: TransformTree, first_id: int = 1
    ) -> None:
        self.settings, self.transforms = settings, transforms
        self.scale = TOMATO_SCALE  # until a detector or a saved map brings its own
        self.inbox, self._tracker = Inbox(), Tracker(first_id)
        self.reset()

    def reset(self) -> None:
        """Forget every fruit, and the totals. Ids go on from where they were."""
        self._tracker.reset()
        self.snapshot, self.claims = self._tracker.snapshot(), Claims()
        self._cameras: dict[str, CameraState] = {}
        self._surveyor, self._choices = Surveyor(), Choices()
        self.inbox.refusals.clear()

    @property
    def has_seen(self) -> bool:
        return bool(self._cameras)

    def advance(self, now: int) -> bool:
        """Take in the frames of the inbox that have their transforms. False if none has."""
        return self.inbox.hand_over(self._take, now)

    def step(self, detections: Detections, transforms: Iterable[Transform] = ()) -> Plan:
        """Offline, where it is always the frame's own time and no transform is worth a wait."""
        for transform in transforms:
            self.transforms.add(*transform)
        self.inbox.submit(detections, detections.stamp - TRANSFORM_WAIT)
        self.advance(detections.stamp)
        return self.plan(detections.stamp)

    def plan(self, now: int) -> Plan:
        self.claims.expire(now)
        refusals, surroundings = self.inbox.refusals, self._surveyor.surroundings
        situation = Situation(now, self.scale, self._cameras, refusals, surroundings, self._choices)
        return make_plan(self.snapshot, self.claims, situation, self.settings)

    def report(self, target: int, outcome: Outcome, now: int, owner: str = "") -> None:
        """Record what an arm did, or raise InputError."""
        self.claims.expire(now)
        is_picked = self.claims.get(target, Claim()).is_picked
        if not is_picked and target not in self.snapshot.tracks.ids.tolist():
            raise InputError(f"target {target} is not known")
        self.claims.check(target, outcome, owner)
        if outcome == Outcome.STARTED:
            until = now + int(self.settings.hold_time * SECOND)
            self.claims.start(target, owner, until, self._way_in(target, owner, now))
            return
        self.claims.end(target, outcome, owner, now)
        if outcome == Outcome.PICKED:
            self._tracker.mark_picked(target, now)
        elif outcome == Outcome.GONE:
            self._tracker.remove(target)
        self.snapshot = self._tracker.snapshot()

    def map(self) -> Estimates:
        """Every confirmed fruit, near or far."""
        return self._tracker.map()

    def totals(self, plan: Plan) -> dict[str, int]:
        """Fruit in the map by stage, the arms' tries, and the skips of `plan` by reason."""
        stages = self._tracker.count_stages(self.scale).tolist()
        skips = Counter(REASON_NAMES[each] for each in sorted(plan.targets.reasons) if each)
        return {
            **{f"{stage} fruit": n for stage, n in zip(self.scale.stages, stages, strict=True)},
            **{outcome: self.claims.tries[outcome] for outcome in ("picked", "failed")},
            **{f"skipped as {reason}": count for reason, count in skips.items()},
        }

    def save_map(self) -> SavedMap:
        """The fruit that has a place, with its counts of failures."""
        self._need_a_map()
        fruit = self.map()
        failures = {id_: Claim(failures=c.failures) for id_, c in self.claims.items() if c.failures}
        return self._saved(fruit[fruit.located], failures)

    def save_claims(self) -> SavedMap:
        """Only the fruit that is held or has failed, which is what a respawn must not forget."""
        claims = {id_: c for id_, c in self.claims.items() if c.is_held or c.failures}
        fruit = self.map() if claims else self.snapshot.tracks
        return self._saved(fruit[np.isin(fruit.ids, list(claims))], claims)

    def load_map(self, saved: SavedMap) -> None:
        """Replace the map, or raise InputError and leave it as it is."""
        self._need_a_map()
        self.restore(saved)

    def restore(self, saved: SavedMap) -> None:
        saved.check_fits(self.settings.fixed_frame, self.scale if self.has_seen else saved.scale)
        if held := self.claims.held:
            raise InputError(f"target {held[0]} is in progress; report its outcome first")
        self._tracker.restore(saved.fruit)
        self._surveyor.start_again()
        self.snapshot, self.scale, self.claims = self._tracker.snapshot(), saved.scale, Claims()
        self.claims.update(saved.claims)
        self.claims.tries.update(saved.tries)

    def _need_a_map(self) -> None:
        if not self.settings.fixed_frame:
            raise InputError("there is no map while fixed_frame is empty")

    def _saved(self, fruit: Estimates, claims: dict[int, Claim]) -> SavedMap:
        return SavedMap.of(
            self.settings.fixed_frame, self.scale, fruit, claims, dict(self.claims.tries)
        )

    def _way_in(self, target: int, owner: str, now: int) -> tuple[float, ...]:
        """The approach and clearance of a target that `owner` may start, or raise InputError."""
        if owner and (claim := self.claims.get(target)) and claim.is_held:
            return claim.way_in  # it renews its own claim
        self._surveyor.catch_up()
        targets = self.plan(now).targets
        listed = targets[targets.ids == target]
        if not len(listed) or listed.reasons[0] != Reason.NONE:
            why = listed.verdicts[0] if len(listed) else "not in the plan"
            raise InputError(f"target {target} is not a PICK now: {why}")
        return *listed.approaches[0].tolist(), float(listed.clearances[0])

    def _take(self, detections: Detections, now: int) -> None:
        name, settings = detections.frame_id, self.settings
        check_stamp(detections, earlier := self._cameras.get(name), now, settings.max_age)
        pose, camera = place(detections, self.transforms, settings)
        fruits = usable_fruits(detections, min(settings.track_score, settings.confirm_score))
        if earlier and detections.stamp <= earlier.detections.stamp:
            if detections.stamp > earlier.detections.stamp - _JUMP_BACK:
                return  # a frame that is no newer is no more evidence
            self.reset()
        check_company(detections, self._cameras, settings.max_age)
        self.inbox.refusals.pop(name, None)

        earlier, crop = self._cameras.pop(name, camera), settings.diameters(detections.diameters)
        if (earlier.detections.model_hash, self.scale) != (detections.model_hash, detections.scale):
            self._tracker.forget_maturity()
        camera = camera.following(earlier, self.transforms, fruits.diameters, crop)
        self._cameras[name], self.scale = camera, detections.scale
        if camera.repeats_an_old_picture:
            self.snapshot = self._tracker.snapshot()
            return

        held, move = self.claims.held, None
        if held and pose is None:
            move = move_between(self.transforms, name, earlier.detections.stamp, detections.stamp)
        needed = camera.arm + np.array([[-settings.listed_within], [settings.listed_within]])
        self.snapshot = self._tracker.update(detections, fruits, pose, move, needed, held, settings)
        self.claims.follow(self.snapshot)
        if self.snapshot.view:
            self._surveyor.note(Scene(self.snapshot.tracks, self.snapshot.view, camera, settings))
