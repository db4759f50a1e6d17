"""Many views of a fruit to one Beta.

Frames from one viewpoint repeat one error, so they are averaged and add no certainty. Other
viewpoints add some, at a discount, since they share the light and the model. Disagreement widens.
"""

from dataclasses import dataclass

import numpy as np

from fruitprom_ros import maturity
from fruitprom_ros.arrays import Array, Rows

VIEWPOINTS = 6
NEW_VIEWPOINT = np.cos(np.radians(12))
WORTH_OF_ANOTHER_VIEWPOINT = 0.7
_MIN_SHARE_OF_NEWEST = 0.3  # in its viewpoint's average, which so follows a scene that changes
_CONTRADICTS = 2  # standard deviations
_ANOTHER_FRUIT = 0.5  # a change of maturity, from one side, that no error explains


@dataclass(frozen=True, eq=False)
class Viewpoints(Rows):
    """V slots for each of N fruit. A slot with no frames is empty."""

    directions: Array  # (N, V, 3) unit vectors from the camera to the fruit
    frames: Array  # (N, V)
    stamps: Array  # (N, V) of the latest frame
    misses: Array  # (N, V) frames since the fruit's latest, in which this line of sight was shut
    means: Array  # (N, V) of the mixture of the frames' Betas
    variances: Array  # (N, V)

    @classmethod
    def none(cls, count: int) -> "Viewpoints":
        shape = (count, VIEWPOINTS)
        frames, stamps, misses = np.zeros((3, *shape), np.int64)
        means, variances = np.full(shape, 0.5), np.full(shape, 1 / 12)
        return cls(np.zeros((*shape, 3)), frames, stamps, misses, means, variances)

    def add(
        self,
        alpha: Array,
        beta: Array,
        directions: Array,
        stamp: int,
        memory: int,
        may_be_another: Array | bool = False,
    ) -> Array:
        """Take a frame of each fruit, seen along `directions` (N, 3).

        One that `may_be_another` (N,) keeps no earlier view.

        Gives (N,) whether it starts again: its views are older than `memory` ns, or it looks so
        different from a side that it was seen from that it must be another fruit.
        """
        mean = maturity.mean(alpha, beta)
        self.frames[self.stamps < stamp - memory], self.misses[:] = 0, 0
        used = self.frames > 0
        likeness = np.where(used, np.einsum("nvi,ni->nv", self.directions, directions), -1)
        is_new = likeness.max(axis=1) < NEW_VIEWPOINT
        least_useful = np.where(used, self.variances, np.inf).argmax(axis=1)
        slot = np.arange(len(self)), np.where(is_new, least_useful, likeness.argmax(axis=1))

        change = mean - self.means[slot]
        starts_again = ~used.any(axis=1) | (~is_new & (np.abs(change) > _ANOTHER_FRUIT))
        self.frames[starts_again | may_be_another] = 0
        frames = np.where(is_new, 1, self.frames[slot] + 1)
        share = np.maximum(1 / frames, _MIN_SHARE_OF_NEWEST)
        earlier = self.variances[slot] + share * change**2
        self.variances[slot] = (1 - share) * earlier + share * maturity.variance(alpha, beta)
        self.means[slot] += share * change
        self.directions[slot] = np.where(is_new[:, None], directions, self.directions[slot])
        self.frames[slot], self.stamps[slot] = frames, stamp
        return starts_again

    def fused(self, alpha: Array, beta: Array, stamp: int, memory: int) -> tuple[Array, Array]:
        """alpha and beta (N,), given those of the newest frame. A view fades over `memory` ns."""
        freshness = (self.frames > 0) * np.minimum(1 - (stamp - self.stamps) / memory, 1)
        concentrations = np.add(*maturity.from_moments(self.means, self.variances)) * freshness
        total, best = concentrations.sum(axis=1), concentrations.max(axis=1)
        weights = concentrations / total[:, None]
        mean = (weights * self.means).sum(axis=1)
        concentration = best + WORTH_OF_ANOTHER_VIEWPOINT * (total - best)
        if_agreed = mean * (1 - mean) / (concentration + 1)
        # A view disagrees only as far as its own variance does not explain the difference.
        excess = np.maximum((self.means - mean[:, None]) ** 2 - self.variances, 0)
        variance = if_agreed + (weights * excess).sum(axis=1)

        # A newest frame that contradicts the rest weighs as much as all of them together.
        change, own = maturity.mean(alpha, beta) - mean, maturity.variance(alpha, beta)
        share = 0.5 * (change**2 > _CONTRADICTS**2 * (own + if_agreed))
        variance = (1 - share) * (variance + share * change**2) + share * own
        return maturity.from_moments(mean + share * change, variance)
