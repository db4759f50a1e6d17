"""Teaching a second opinion's features to tell what ConvNeXt sees in a picture.

The labels alone ask for little more than the look of a few sites.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, smooth_l1_loss
from torch.optim.lr_scheduler import OneCycleLR

from fruitprom_ros.models.backbone import ConvNext
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork
from fruitprom_ros.training.second_opinion_fitting import (
    as_pixels,
    freeze_slow_layers,
    mistakes,
    take_step,
)

_EPOCHS, _BATCH, _RATE = 12, 128, 2e-3
_LABEL_WEIGHT, _VERDICT_WEIGHT = 0.05, 0.05  # against that of the features


def teach(network: SecondOpinionNetwork, batches: Iterable[Tensor]) -> None:
    """Batches are as in `fit_head`. A verdict is what a linear head makes of ConvNeXt's view."""
    device = network.ranges.device
    pictures = torch.cat([batch.to(device) for batch in batches])
    seen = _seen_by_convnext(network, pictures)
    seen = (seen - seen.mean(dim=0)) / seen.std(dim=0).clamp(min=1e-6)

    own_width, width = network.backbone.width, seen.shape[1]
    guess = nn.Sequential(nn.BatchNorm1d(own_width), nn.Linear(own_width, width))
    verdict = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, 1))
    parts = nn.ModuleList([network, guess, verdict]).train().to(device)
    freeze_slow_layers(network)
    steps = _EPOCHS * len(pictures) // _BATCH
    optimiser = torch.optim.AdamW(parts.parameters(), weight_decay=0.02, fused=True)
    schedule = OneCycleLR(optimiser, _RATE, total_steps=steps, pct_start=0.1)
    for step, rows in enumerate(torch.randint(len(pictures), (steps, _BATCH)).to(device)):
        shown = pictures[rows].flip(2) if step % 2 else pictures[rows]
        features = network.backbone(as_pixels(network, shown))
        ours, theirs = network.head(features), verdict(seen[rows])
        loss = smooth_l1_loss(guess(features), seen[rows]) + mistakes(theirs, rows)
        loss = loss + _LABEL_WEIGHT * mistakes(ours, rows)
        take_step(loss + _VERDICT_WEIGHT * smooth_l1_loss(ours, theirs.detach()), schedule)
    network.eval()


@torch.no_grad()
def _seen_by_convnext(network: SecondOpinionNetwork, pictures: Tensor) -> Tensor:
    """(N, width) the mean of each stage's channels, in pictures of twice the size."""
    teacher, seen = ConvNext(pretrained=True).eval().to(pictures.device), []
    for batch in pictures.split(_BATCH):
        maps = teacher(interpolate(as_pixels(network, batch), scale_factor=2, mode="bilinear"))
        seen.append(torch.cat([each.mean(dim=(2, 3)) for each in maps], dim=1))
    return torch.cat(seen)
