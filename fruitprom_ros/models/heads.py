"""The four maturity heads. Each turns a detection's features into scores and a Beta."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

_RARE_FRUIT_LOGIT = -4.6  # a score of 0.01, so that background does not swamp the first steps


class Predictions(NamedTuple):
    """N candidates in each of B images."""

    boxes: Tensor  # (B, N, 4) x0, y0, x1, y1 in input pixels
    logits: Tensor  # (B, N, 1) objectness, or (B, N, S) for the categorical head
    shapes: Tensor  # (B, N, 2) alpha and beta, or (B, N, 0) for the categorical head


class Head(nn.Module):
    """The `categorical` head: a logit for each stage, and no Beta. The base of the others."""

    def __init__(self, width: int, score_count: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, score_count)
        nn.init.constant_(self.score.bias, _RARE_FRUIT_LOGIT)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(..., width) -> logits and shapes, as in Predictions."""
        return self.score(features), self.shapes(features)

    def shapes(self, features: Tensor) -> Tensor:
        return features[..., :0]


class PaperHead(Head):
    """alpha, beta = softplus(MLP(features)) + floor: V1 section 4.1.2 and V2 section 3.3.1."""

    def __init__(self, width: int, floor: float) -> None:
        super().__init__(width, 1)
        self.mlp = _mlp(width, layers=3)
        self.floor = floor

    def shapes(self, features: Tensor) -> Tensor:
        return softplus(self.mlp(features)) + self.floor


class IntervalHead(Head):
    """Predicts the mean and the concentration apart, so that a Beta can widen in place."""

    signs: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)
        self.mlp = _mlp(width, layers=2)
        self.register_buffer("signs", torch.tensor([1.0, -1.0]), persistent=False)

    def shapes(self, features: Tensor) -> Tensor:
        log_odds, sharpness = self.mlp(features).split(1, dim=-1)
        concentration = 1 + 4 * softplus(sharpness) ** 2  # a clamp would have no gradient
        return (log_odds * self.signs).sigmoid() * concentration + 0.05


def make_head(name: str, width: int, stage_count: int) -> Head:
    if name == "categorical":
        return Head(width, stage_count)
    if name == "interval":
        return IntervalHead(width)
    return PaperHead(width, floor={"v1": 0.5, "v2": 0.01}[name])


def _mlp(width: int, layers: int) -> nn.Sequential:
    hidden = [part for _ in range(layers - 1) for part in (nn.Linear(width, width), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(width, 2))
