"""Which candidates may show a fruit that has been chosen already."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.calibration.grading.constellation import shared_neighbours
from fruitprom_ros.calibration.grading.survey import Candidate

_LIKELY, _SURE = 0.8, 1.4  # shared neighbours
_NEXT_KEYFRAME = 0.5  # their weight there, where optical flow has left out most repeats
_USUAL_GAP, _WIDEST_GAP = 0.8, 2.5  # of log-odds, between two views of one fruit


class Repeats:
    """In doubt a candidate is a repeat, since another one serves nearly as well."""

    def __init__(self, candidates: Sequence[Candidate], log_odds: Array) -> None:
        self._candidates, self._log_odds = candidates, log_odds
        self._constellations = np.array([each.constellation for each in candidates])
        self._located = np.array([each.fruit.located[0] for each in candidates])
        shots = [(each.source, each.stamp) for each in candidates]
        numbers = {shot: number for number, shot in enumerate(sorted(set(shots)))}
        self._shots = np.array([numbers[shot] for shot in shots])
        self._likeness = cache(self._measure_likeness)
        self._is_suspect = np.zeros(len(candidates), bool)
        self._chosen: list[int] = []

    def __contains__(self, index: int) -> bool:
        gaps = self._gaps(index)
        alike = (self._candidates[i] for i in self._chosen if gaps[i] < _WIDEST_GAP)
        return self._is_suspect[index] or any(map(self._candidates[index].may_be, alike))

    def add(self, chosen: int) -> None:
        self._chosen.append(chosen)
        likeness, shots = self._likeness(chosen), self._shots
        found_in = np.unique(shots[likeness > _SURE])
        # Its views in other shots know it from sides that this one does not.
        views = [chosen, *(int(np.argmax(likeness * (shots == shot))) for shot in found_in)]
        is_recognised = np.max([self._likeness(view) for view in views], axis=0) > _LIKELY
        # In a shot of the same plants where it was not found, it may be any fruit that is as ripe.
        missed_in = np.setdiff1d(self._overlapping_shots(shots[chosen]), found_in)
        may_hide = np.isin(shots, missed_in) & (self._gaps(chosen) < _USUAL_GAP)
        self._is_suspect |= (is_recognised | may_hide) & self._are_comparable(chosen)

    def _overlapping_shots(self, shot: int) -> Array:
        rows = np.flatnonzero(self._shots == shot).tolist()
        return self._shots[np.max(list(map(self._likeness, rows)), axis=0) > _SURE]

    def _measure_likeness(self, index: int) -> Array:
        """(N,) shared neighbours, which count for less the more the two differ in maturity."""
        weights = 1 - (self._gaps(index) / _WIDEST_GAP) ** 2
        if self._candidates[index].stamp is not None:
            weights[np.abs(self._shots - self._shots[index]) == 1] *= _NEXT_KEYFRAME
        rows, shared = self._are_comparable(index) & (weights > 0), np.zeros(len(weights))
        shared[rows] = shared_neighbours(self._constellations[index], self._constellations[rows])
        return shared * weights

    def _are_comparable(self, index: int) -> Array:
        """(N,) whether each is in another shot, with no pair of positions to tell them apart by."""
        return (self._shots != self._shots[index]) & ~(self._located & self._located[index])

    def _gaps(self, index: int) -> Array:
        return np.abs(self._log_odds - self._log_odds[index])
