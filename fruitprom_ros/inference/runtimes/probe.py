"""A picture and float torch's answer to it, which a runtime must match before it is trusted."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy import special

from fruitprom_ros.arrays import Array
from fruitprom_ros.inference.cut_outs import cut_out, strip_of
from fruitprom_ros.inference.letterbox import Letterbox, letterbox_for
from fruitprom_ros.inference.runtimes import Runtime, cache
from fruitprom_ros.inference.runtimes.stored import StoredNetwork
from fruitprom_ros.models.card import read_second_opinion_settings
from fruitprom_ros.rendering.wall import wall_of_fruit

_WIDTH, _HEIGHT = 640, 360  # as most cameras are, so that the probe needs no graph of its own
_FRUIT = 12
_COMPARED = 100  # of each answer's best candidates
_LEAST_MATCHED = 0.7
# Tolerances for a firm candidate, with room for INT8's rounding.
_CORNER = 0.1  # of the box's side
_SCORE = 1.0  # in log-odds
_MATURITY = 0.4  # in the logarithm of alpha, beta or a stage's probability
_SECOND_OPINION = (0.35, 2.0)  # as a share of its log-odds, and more
_FAINT_SLACK = 3.0  # times those at a score of 0, as no loss ever held the background's answers


@dataclass(frozen=True)
class Probe:
    rgb: Array
    letterbox: Letterbox
    expected: Array  # candidates as in `nms`, or a second opinion's log-odds

    @classmethod
    def of(cls, model: StoredNetwork) -> "Probe":
        """From the cache if it is there, and only otherwise with torch."""
        path = cache.cached_file(model, "probe.safetensors")
        try:
            arrays = load_file(path)
        except (OSError, SafetensorError):
            arrays = _ask_torch(model)
            with suppress(OSError), cache.writing(path) as file:  # the cache only saves time
                file.write_bytes(save(arrays))
        return cls(arrays["rgb"], _letterbox(model, arrays["rgb"]), arrays["expected"])

    def check(self, runtime: Runtime) -> None:
        """Raise a RuntimeError if the runtime's answer is not torch's."""
        if (share := self.agreement(runtime)) < _LEAST_MATCHED:
            raise RuntimeError(f"only {share:.0%} of its answer to a test picture matches torch's")

    def agreement(self, runtime: Runtime) -> float:
        """The share, by score, of each answer's best candidates that the other has too.

        Candidates that score too low to be fruit count as well, so a model of another crop
        is checked too, though more loosely.
        """
        answer = runtime(self.rgb, self.letterbox)
        if answer.shape != self.expected.shape:
            return 0.0
        if answer.shape[1] == 1:
            return float(np.isclose(answer, self.expected, *_SECOND_OPINION).mean())
        ours, theirs = (np.sort(_linearised(each)[:, 4]) for each in (self.expected, answer))
        ranks_matched = float(np.mean(np.abs(ours - theirs) <= _SCORE))  # the background's too
        return min(ranks_matched, _matched(self.expected, answer), _matched(answer, self.expected))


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


def _letterbox(model: StoredNetwork, rgb: Array) -> Letterbox:
    if model.is_second_opinion:
        return strip_of([rgb])[1]
    return letterbox_for(_WIDTH, _HEIGHT, model.card.architecture.input_size)


def _ask_torch(model: StoredNetwork) -> dict[str, Array]:
    from fruitprom_ros.inference.runtimes.eager import EagerRuntime

    rgb = probe_picture()
    if model.is_second_opinion and (settings := read_second_opinion_settings(model.path)):
        fruit = wall_of_fruit(_WIDTH, _HEIGHT, _FRUIT)[0].boxes[::3]
        boxes = np.vstack([fruit, fruit / 3])  # and other things
        rgb, _ = strip_of([cut_out(rgb, box, settings[0]) for box in boxes])
    return {"rgb": rgb, "expected": EagerRuntime(model.load())(rgb, _letterbox(model, rgb))}
