"""The maturity scale, and the maths of Beta distributions over it.

Maturity is a number in [0, 1]. Functions take `alpha` and `beta` as arrays of one shape.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fruitprom_ros.arrays import Array
from fruitprom_ros.errors import InputError

Interval = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    """Stage names from least to most ripe, and the edges between them."""

    stages: tuple[str, ...]
    edges: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.stages) < 2 or len(set(self.stages)) != len(self.stages):
            raise InputError(f"a scale needs two or more different stages, got {self.stages}")
        if len(self.edges) != len(self.stages) - 1 or not (np.diff(self.bounds) > 0).all():
            raise InputError(
                f"{len(self.stages)} stages need {len(self.stages) - 1} rising edges "
                f"between 0 and 1, got {self.edges}"
            )

    @classmethod
    def of_stages(cls, stages: tuple[str, ...]) -> "Scale":
        """The tomato's scale for its own stage names, and otherwise stages of one width."""
        if stages == TOMATO_SCALE.stages:
            return TOMATO_SCALE
        return cls(stages, tuple(index / len(stages) for index in range(1, len(stages))))

    @cached_property
    def bounds(self) -> Array:
        """(S + 1,) the edges, with 0 and 1."""
        return np.array([0.0, *self.edges, 1.0])

    def probabilities(self, alpha: Array, beta: Array) -> Array:
        """(..., S) the mass of each stage: FruitProm V2, section 3.1.4."""
        below = special.betainc(alpha[..., None], beta[..., None], self.bounds)
        return below[..., 1:] - below[..., :-1]

    def stage_of(self, maturity: Array) -> Array:
        return np.searchsorted(self.edges, maturity, side="right")

    def spanned(self, intervals: Array) -> Array:
        """(N, 2) intervals -> (N, S) whether each overlaps each stage."""
        low, high = intervals[:, :1], intervals[:, 1:]
        return np.minimum(high, self.bounds[1:]) - np.maximum(low, self.bounds[:-1]) > 1e-6

    def interval(self, text: str) -> Interval:
        """Read 'ripe', 'half_ripe..ripe', '0.3..0.9' or '0.3,0.9'."""
        ends = [end.strip() for end in re.split(r"\.\.|,", text.strip("[] "))]
        low, high = self._end(ends[0], upper=False), self._end(ends[-1], upper=True)
        if len(ends) > 2 or not 0 <= low < high <= 1:
            raise InputError(f"{text!r} is not a rising interval within 0..1")
        return low, high

    def describe(self, interval: Interval) -> str:
        """The text that `interval` reads back, by stage names where it lies on their edges."""
        bounds = self.bounds.tolist()
        if not set(interval) <= set(bounds):
            return f"{interval[0]:g}..{interval[1]:g}"
        stages = self.stages[bounds.index(interval[0]) : bounds.index(interval[1])]
        return "..".join(dict.fromkeys([stages[0], stages[-1]]))

    def _end(self, text: str, upper: bool) -> float:
        names = [plain_name(stage) for stage in self.stages]
        if plain_name(text) in names:
            return float(self.bounds[names.index(plain_name(text)) + upper])
        try:
            return float(text)
        except ValueError:
            stages = ", ".join(self.stages)
            raise InputError(f"{text!r} is neither a number nor a stage ({stages})") from None


TOMATO_SCALE = Scale(("unripe", "half_ripe", "ripe"), (0.3, 0.9))
TOMATO_DIAMETERS = (0.012, 0.13)  # m, from a small cherry tomato to a beefsteak


@dataclass(frozen=True)
class Thresholds:
    """The two gates of the pick rule, for one harvest window."""

    window: Interval
    max_std: float
    min_probability: float
    certified: bool = False  # by a finite-sample bound, on labels that training never used

    @classmethod
    def cautious(cls, window: Interval) -> "Thresholds":
        """For a window that nothing was calibrated for. A wider one has room for a wider Beta."""
        return cls(window, round(0.08 + 0.2 * (window[1] - window[0]), 3), min_probability=0.9)

    def gates(self, alpha: Array, beta: Array, within: Array | None = None) -> tuple[Array, Array]:
        """Whether each fruit is narrow enough, and likely enough to be in the window.

        A fruit is picked only if both hold. NaN passes neither. `within` is its mass in the window,
        if that is known already.
        """
        within = mass(alpha, beta, *self.window) if within is None else within
        return std(alpha, beta) <= self.max_std, within >= self.min_probability


@dataclass(frozen=True)
class Calibration:
    """An affine map of a Beta's log-odds of the mean, and of its log concentration."""

    mean_gain: float = 1.0
    mean_shift: float = 0.0
    concentration_gain: float = 1.0
    concentration_shift: float = 0.0

    def __call__(self, alpha: Array, beta: Array) -> tuple[Array, Array]:
        odds = np.exp(self.mean_shift) * (alpha / beta) ** self.mean_gain
        concentration = np.exp(self.concentration_shift) * (alpha + beta) ** self.concentration_gain
        return concentration * odds / (1 + odds), concentration / (1 + odds)


def plain_name(name: str) -> str:
    """'Half-Ripe' and 'halfRipe' -> 'half ripe'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def mean(alpha: Array, beta: Array) -> Array:
    return alpha / (alpha + beta)


def variance(alpha: Array, beta: Array) -> Array:
    concentration = alpha + beta
    return alpha * beta / (concentration**2 * (concentration + 1))


def std(alpha: Array, beta: Array) -> Array:
    return np.sqrt(variance(alpha, beta))


def mass(alpha: Array, beta: Array, low: Array | float, high: Array | float) -> Array:
    """The probability that maturity lies in [low, high]."""
    return special.betainc(alpha, beta, high) - special.betainc(alpha, beta, low)


def from_moments(means: Array, variances: Array) -> tuple[Array, Array]:
    """The Beta with these moments. A variance that no Beta has gives the widest one."""
    concentration = np.maximum(means * (1 - means) / variances - 1, 0.02)
    return means * concentration, (1 - means) * concentration


def from_stage_probabilities(probabilities: Array, scale: Scale) -> tuple[Array, Array]:
    """(N, S) -> the Beta with the moments of mass that lies evenly within each stage."""
    middles, widths = (scale.bounds[1:] + scale.bounds[:-1]) / 2, np.diff(scale.bounds)
    means = probabilities @ middles
    return from_moments(means, probabilities @ (middles**2 + widths**2 / 12) - means**2)
