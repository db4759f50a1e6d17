"""What the arms have reported about each fruit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.errors import InputError
from fruitprom_ros.planning.plan import Outcome
from fruitprom_ros.tracking.snapshot import Snapshot

_UNREACHABLE_FOR = 60 * SECOND  # after which the robot may stand elsewhere
_MAX_OWNER_LENGTH, _MAX_ARMS = 200, 32


@dataclass(frozen=True)
class Claim:
    owner: str = ""  # that holds it, or held it last
    held_until: int | None = None  # ns
    way_in: tuple[float, ...] = ()  # approach and clearance at STARTED, before the arm hid it
    has_lapsed: bool = False  # its time ran out, so that try has been counted as failed
    failures: int = 0
    is_picked: bool = False
    unreachable: dict[str, int] = field(default_factory=dict)  # until when, by arm

    @property
    def is_held(self) -> bool:
        return self.held_until is not None


class Claims(dict[int, Claim]):
    """By target id. A fruit that no arm has reported on has no entry."""

    def __init__(self) -> None:
        super().__init__()
        self.tries = Counter[str]()  # "picked" and "failed", so far

    @property
    def held(self) -> list[int]:
        return [id_ for id_, claim in self.items() if claim.held_until is not None]

    def check(self, id_: int, outcome: Outcome, owner: str) -> None:
        """Raise InputError unless `owner` may report this."""
        claim = self.get(id_, Claim())
        if len(owner) > _MAX_OWNER_LENGTH:
            raise InputError(
                f"the owner's name is over the limit of {_MAX_OWNER_LENGTH} characters"
            )
        if claim.is_picked:
            raise InputError(f"target {id_} is already picked")
        if claim.is_held and claim.owner != owner:
            raise InputError(f"target {id_} is in_progress, held by {_named(claim.owner)}")
        if outcome == Outcome.STARTED and owner in claim.unreachable:
            raise InputError(f"target {id_} was reported as unreachable by {_named(owner)}")
        if outcome not in (Outcome.STARTED, Outcome.UNREACHABLE) and owner not in ("", claim.owner):
            raise InputError(f"{owner!r} has no claim on target {id_}; report STARTED first")

    def start(self, id_: int, owner: str, until: int, way_in: tuple[float, ...]) -> None:
        claim = self.get(id_, Claim())
        self[id_] = replace(claim, owner=owner, held_until=until, way_in=way_in, has_lapsed=False)

    def end(self, id_: int, outcome: Outcome, owner: str, now: int) -> None:
        before = self.get(id_, Claim())
        claim = replace(before, held_until=None, has_lapsed=False)
        if outcome == Outcome.FAILED and not before.has_lapsed:
            self._fail(id_, claim)
        elif outcome == Outcome.PICKED:
            self[id_] = replace(claim, is_picked=True)
            self.tries["picked"] += 1
        elif outcome == Outcome.UNREACHABLE:
            others = dict(list(claim.unreachable.items())[-_MAX_ARMS:])
            self[id_] = replace(claim, unreachable=others | {owner: now + _UNREACHABLE_FOR})
        elif outcome == Outcome.GONE:
            self.pop(id_, None)
        else:
            self[id_] = claim

    def expire(self, now: int) -> None:
        """A claim that was never ended is a failed try."""
        for id_, claim in self.items():
            if claim.unreachable and min(claim.unreachable.values()) < now:
                lasting = {arm: until for arm, until in claim.unreachable.items() if until >= now}
                self[id_] = claim = replace(claim, unreachable=lasting)
            if claim.held_until is not None and claim.held_until < now:
                self._fail(id_, replace(claim, has_lapsed=True))

    def follow(self, snapshot: Snapshot) -> None:
        """Keep up with what a frame did to the tracks."""
        for id_ in snapshot.still_hanging:
            self.tries["picked"] -= 1
            self._fail(id_, self[id_])
        for spare, keeper in snapshot.merged.items():
            if ended := self.pop(spare, None):
                kept = self.get(keeper, Claim())
                self[keeper] = replace(kept, failures=max(kept.failures, ended.failures))
        for id_ in snapshot.removed:
            self.pop(id_, None)

    def _fail(self, id_: int, claim: Claim) -> None:
        self[id_] = replace(claim, held_until=None, is_picked=False, failures=claim.failures + 1)
        self.tries["failed"] += 1


def _named(owner: str) -> str:
    return repr(owner) if owner else "an arm with no name"


@dataclass(frozen=True)
class ClaimColumns:
    """The claims on N fruit, as columns."""

    is_held: Array
    failures: Array
    owners: Array
    unreachable_by: Array
    is_unreachable: Array  # for the one arm that there is, when arms have no names
    ways_in: dict[int, tuple[float, ...]]  # the approach and clearance of held fruit, by row

    @classmethod
    def on(cls, ids: Array, claims: Mapping[int, Claim]) -> "ClaimColumns":
        count, nobody = len(ids), np.empty(len(ids), object)
        nobody.fill(())
        is_held, is_unreachable = np.zeros((2, count), bool)
        reports = cls(
            is_held,
            np.zeros(count, int),
            np.full(count, "", object),
            nobody,
            is_unreachable,
            {},
        )
        for row, id_ in enumerate(ids.tolist() if claims else ()):
            if claim := claims.get(id_):
                reports.failures[row], is_unreachable[row] = claim.failures, "" in claim.unreachable
                reports.unreachable_by[row] = tuple(arm for arm in claim.unreachable if arm)
                if claim.is_held:
                    is_held[row], reports.owners[row] = True, claim.owner
                    reports.ways_in[row] = claim.way_in
        return reports
