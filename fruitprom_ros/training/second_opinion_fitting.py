"""The optimisation of a second opinion: its head alone, and then gently the whole network."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss
from torch.optim.lr_scheduler import OneCycleLR

from fruitprom_ros.models.quantisation import (
    Ranges,
    convolutions,
    observing_ranges,
    round_weights,
    rounded_inputs,
)
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork

_HEAD_STEPS, _HEAD_BATCH = 1500, 256
_RANGE_BATCHES = 16
_OUTLIER_SHARE = 3e-4  # more than a detector's, as tuning gets used to the clipping
_BACKBONE_RATE, _HEAD_RATE = 1e-4, 3e-4  # low, so that ImageNet is not forgotten
_DRIFT_WEIGHT = 0.02  # of the squared gap between the log-odds in INT8 and in float32
_ROUNDED_SHARE = 0.15  # of the steps, in which the other layers adapt to the rounded weights


def fit_head(network: SecondOpinionNetwork, batches: Iterable[Tensor]) -> None:
    """Also sets the INT8 ranges. Batches are (B, side, side, 3), with fruit in the even rows."""
    pixels = (as_pixels(network, batch) for batch in batches)
    with torch.no_grad():
        with observing_ranges(network, _OUTLIER_SHARE) as ranges:
            first = list(map(network.backbone, itertools.islice(pixels, _RANGE_BATCHES)))
        network.ranges.copy_(torch.tensor(list(ranges.values())))
        features = torch.cat([*first, *map(network.backbone, pixels)])

    optimiser = torch.optim.AdamW(network.head.train().parameters(), weight_decay=0.1)
    schedule = OneCycleLR(optimiser, 3e-3, total_steps=_HEAD_STEPS)
    for rows in torch.randint(len(features), (_HEAD_STEPS, _HEAD_BATCH)).to(features.device):
        take_step(mistakes(network.head(features[rows]), rows), schedule)
    network.eval()


def tune(network: SecondOpinionNetwork, batches: Iterable[Tensor], steps: int) -> None:
    """A step for each batch. Each is seen in float32 and in INT8, so that runtimes agree."""
    freeze_slow_layers(network)
    groups = [{"params": part.parameters()} for part in (network.backbone, network.head)]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.01)
    schedule = OneCycleLR(optimiser, [_BACKBONE_RATE, _HEAD_RATE], total_steps=steps)
    ranges = network.int8_ranges
    for step, batch in enumerate(batches):
        if step == int((1 - _ROUNDED_SHARE) * steps):
            for conv in convolutions(network).values():
                round_weights(conv.requires_grad_(False))
        pixels = as_pixels(network, batch)
        with _as_in_int8(network, ranges):
            rounded = network.backbone(pixels)
        features = torch.cat([network.backbone(pixels), rounded])
        rows = torch.arange(len(pixels), device=pixels.device).repeat(2)
        loss = mistakes(network.head.train()(features), rows)
        drift = mse_loss(*network.head.eval()(features).chunk(2))  # with no dropout
        take_step(loss + _DRIFT_WEIGHT * drift, schedule)
    network.eval()


def freeze_slow_layers(network: SecondOpinionNetwork) -> None:
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.backbone.stem.requires_grad_(False)
    for conv in convolutions(network).values():
        if conv.groups > 1 or not conv.weight.requires_grad:  # their gradients are slow on a CPU
            round_weights(conv.requires_grad_(False))


@contextmanager
def _as_in_int8(network: nn.Module, ranges: Ranges) -> Iterator[None]:
    with ExitStack() as hooks:
        for name, ends in ranges.items():
            hook = partial(_round_input, ends)
            hooks.enter_context(network.get_submodule(name).register_forward_pre_hook(hook))
        yield


def _round_input(ends: tuple[float, float], _: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return rounded_inputs(inputs[0], *ends)


def as_pixels(network: SecondOpinionNetwork, batch: Tensor) -> Tensor:
    return batch.to(network.ranges.device).permute(0, 3, 1, 2).float()


def mistakes(log_odds: Tensor, rows: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(log_odds[:, 0], 1.0 - rows % 2)


def take_step(loss: Tensor, schedule: OneCycleLR) -> None:
    optimiser = schedule.optimizer
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_([w for group in optimiser.param_groups for w in group["params"]], 1.0)
    optimiser.step()
    schedule.step()
