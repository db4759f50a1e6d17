"""A second network's look at each doubtful detection, which can only lower its score.

A detector that is fine-tuned on fruit forgets what faces, flowers and road signs look like. This
is an ImageNet network that is only gently tuned, to say whether it sees the crop.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import special

from fruitprom_ros.arrays import Array
from fruitprom_ros.inference.cut_outs import LEGIBLE_SIDE, cut_out, strip_of
from fruitprom_ros.inference.runtimes import Runtime
from fruitprom_ros.inference.runtimes.choice import start_runtime
from fruitprom_ros.inference.runtimes.stored import StoredSecondOpinion
from fruitprom_ros.models.card import read_second_opinion_settings

# The scores that it checks. The planner's default `confirm_score` picks nothing fainter. Surer
# detections are most of a frame's and seldom false, so they are passed over for speed.
DOUBTFUL = (0.5, 0.99)
_FEW_SURE = 2  # so few in a frame are checked too, as they need not be a crop's
# A runtime compiles for each size of input, so pictures go in batches of only these sizes.
_BATCHES = (2, 4, 6, 8)
_SHORTFALL_WEIGHT = 2  # so that no doubtful score outweighs evidence against its fruit
_NEUTRAL_SHARE = 0.5  # of the margin. Hardly any fruit gets less, so less is evidence against one.
_MARGIN_UNDER_EVENS = 0.05  # the share of it that still counts there, which keeps scores in order


@dataclass(frozen=True)
class SecondOpinion:
    runtime: Runtime
    side: int  # px, of the pictures that it sees
    margin: float  # the log-odds that a detection needs to keep its whole score

    @classmethod
    def of(
        cls, model: Path, device: str = "auto", reduced: bool = True, threads: int = 0
    ) -> "SecondOpinion | None":
        """The one in a model file, if that has one. The rest are as in `start_runtime`."""
        if not (settings := read_second_opinion_settings(model)):
            return None
        opinion = cls(
            start_runtime(StoredSecondOpinion(model), device, reduced, threads), *settings
        )
        for count in _BATCHES:  # so that no frame waits for a compiler
            opinion.log_odds([np.zeros((opinion.side, opinion.side, 3), np.uint8)] * count)
        return opinion

    def __call__(self, rgb: Array, boxes: Array, scores: Array) -> Array:
        """(N,) calibrated scores, lowered where the box seems to hold something else.

        A box that is too small to read is no evidence for a fruit.
        """
        scores, is_sure = scores.copy(), scores >= DOUBTFUL[1]
        is_legible = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) >= LEGIBLE_SIDE
        is_passed_over = is_sure & is_legible & (is_sure.sum() > _FEW_SURE)
        rows = np.flatnonzero((scores >= DOUBTFUL[0]) & ~is_passed_over)
        if len(rows):
            evidence = self.log_odds([cut_out(rgb, box, self.side) for box in boxes[rows]])
            neutral = _NEUTRAL_SHARE * self.margin
            evidence = np.where(is_legible[rows], evidence, np.minimum(evidence, neutral))
            scores[rows] = lowered(scores[rows], evidence, self.margin)
        return scores

    def log_odds(self, pictures: Sequence[Array]) -> Array:
        """(N,) for pictures from `cut_out`."""
        answers = np.empty(len(pictures))
        for start in range(0, len(pictures), _BATCHES[-1]):
            batch = list(pictures[start : start + _BATCHES[-1]])
            count = len(batch)
            batch += batch[:1] * (min(size for size in _BATCHES if size >= count) - count)
            answers[start : start + count] = self.runtime(*strip_of(batch))[:count, 0]
        return answers


def lowered(scores: Array, evidence: Array, margin: float) -> Array:
    """Falling short of the margin stops a pick, but only evidence against a fruit hides it."""
    own = special.logit(np.minimum(scores, DOUBTFUL[1]))
    wary = own + _SHORTFALL_WEIGHT * np.minimum(evidence - margin, 0)
    doubted = own + evidence - _NEUTRAL_SHARE * margin
    log_odds = np.minimum(doubted, np.maximum(wary, _MARGIN_UNDER_EVENS * wary))
    return np.where(log_odds >= own, scores, special.expit(log_odds))
