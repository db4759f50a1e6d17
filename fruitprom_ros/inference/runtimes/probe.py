"""A picture and float torch's answer to it, which a runtime must match before it is trusted."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy import special

from fruitprom_ros.arrays import Array
from fruitprom_ros.inference.cut_outs import cut_out, strip_of
from fruitprom_ros.inference.letterbox import Letterbox
from fruitprom_ros.inference.runtimes import Runtime, cache
from fruitprom_ros.inference.runtimes.stored import StoredDetector, StoredNetwork
from fruitprom_ros.rendering.wall import wall_of_fruit

_WIDTH, _HEIGHT = 640, 360  # as most cameras are, so that the probe needs no graph of its own
_FRUIT = 12
_COMPARED = 100  # of each answer's best candidates
_LEAST_MATCHED = 0.7
# Tolerances for a firm candidate, with room for INT8's rounding.
_CORNER = 0.1  # of the box's side
_SCORE = 1.0  # in log-odds
_MATURITY = 0.4  # in the logarithm of alpha, beta or a stage's probability
_SECOND_OPINION = (0.25, 1.5)  # as a share of its log-odds, and more
_FAINT_SLACK = 3.0  # times those at a score of 0, as no loss ever held the background's answers


@dataclass(frozen=True)
class Probe(ABC):
    rgb: Array
    letterbox: Letterbox
    expected: Array

    def check(self, runtime: Runtime) -> None:
        """Raise a RuntimeError if the runtime's answer is not torch's."""
        if (share := self.agreement(runtime)) < _LEAST_MATCHED:
            raise RuntimeError(f"only {share:.0%} of its answer to a test picture matches torch's")

    def agreement(self, runtime: Runtime) -> float:
        answer = runtime(self.rgb, self.letterbox)
        return self._share_matched(answer) if answer.shape == self.expected.shape else 0.0

    @staticmethod
    @abstractmethod
    def picture_for(network: Any) -> Array: ...

    @abstractmethod
    def _share_matched(self, answer: Array) -> float: ...


class DetectorProbe(Probe):
    @staticmethod
    def picture_for(network: Any) -> Array:
        return probe_picture()

    def _share_matched(self, answer: Array) -> float:
        """The share, by score, of each answer's best candidates that the other has too.

        Candidates that score too low to be fruit count as well, so a model of another crop
        is checked too, though more loosely.
        """
        ours, theirs = (np.sort(_linearised(each)[:, 4]) for each in (self.expected, answer))
        ranks_matched = float(np.mean(np.abs(ours - theirs) <= _SCORE))  # the background's too
        return min(ranks_matched, _matched(self.expected, answer), _matched(answer, self.expected))


class SecondOpinionProbe(Probe):
    @staticmethod
    def picture_for(network: Any) -> Array:
        rgb, fruit = probe_picture(), wall_of_fruit(_WIDTH, _HEIGHT, _FRUIT)[0].boxes[::3]
        boxes = np.vstack([fruit, fruit / 3])  # and other things
        pictures = [cut_out(rgb, box, network.side) for box in boxes]
        for picture in pictures[:2]:  # seeds, or another crop's network might answer all alike
            picture[3::6, 3::6] //= 3
        return strip_of(pictures)[0]

    def _share_matched(self, answer: Array) -> float:
        return float(np.isclose(answer, self.expected, *_SECOND_OPINION).mean())


def probe_of(model: StoredNetwork) -> Probe:
    """From the cache if it is there, and only otherwise with torch."""
    kind = DetectorProbe if isinstance(model, StoredDetector) else SecondOpinionProbe
    path = cache.cached_file(model, "probe.safetensors")
    try:
        arrays = load_file(path)
    except (OSError, SafetensorError):
        arrays = _ask_torch(model, kind)
        with suppress(OSError), cache.writing(path) as file:  # the cache only saves time
            file.write_bytes(save(arrays))
    return kind(arrays["rgb"], model.letterbox(arrays["rgb"]), arrays["expected"])


def _matched(candidates: Array, others: Array) -> float:
    """RT-DETR's candidates come in no fixed order, so each may match any of the others."""
    best = candidates[np.argsort(-candidates[:, 4])[:_COMPARED]]
    tolerances = np.full_like(best, _MATURITY)
    tolerances[:, :4] = _CORNER * np.abs(best[:, 2:4] - best[:, :2]).max(axis=1, keepdims=True)
    tolerances[:, 4] = _SCORE
    tolerances *= _FAINT_SLACK + (1 - _FAINT_SLACK) * best[:, 4:5]
    differences = np.abs(_linearised(best)[:, None] - _linearised(others))
    is_matched = (differences <= tolerances[:, None]).all(axis=2).any(axis=1)
    return float(np.average(is_matched, weights=np.fmax(best[:, 4], 1e-6)))


def _linearised(candidates: Array) -> Array:
    """The box, the score's log-odds, and the logarithms of the rest."""
    scores = special.logit(candidates[:, 4].clip(1e-4, 0.99))
    return np.column_stack([candidates[:, :4], scores, np.log(candidates[:, 5:].clip(0.01))])


def probe_picture() -> Array:
    """Rendered fruit, half of it overexposed, since bright pixels are the first to overflow."""
    rgb = wall_of_fruit(_WIDTH, _HEIGHT, _FRUIT)[0].rgb.copy()
    sunlit = rgb[:, _WIDTH // 2 :]
    sunlit[:] = (1.6 * sunlit).clip(max=255)
    return rgb


def _ask_torch(model: StoredNetwork, kind: type[Probe]) -> dict[str, Array]:
    from fruitprom_ros.inference.runtimes.eager import EagerRuntime

    rgb = kind.picture_for(network := model.load())
    return {"rgb": rgb, "expected": EagerRuntime(network)(rgb, model.letterbox(rgb))}
