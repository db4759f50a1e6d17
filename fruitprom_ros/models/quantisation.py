"""INT8 convolutions, described in torch so that any compiler can read them.

The layers that give boxes, scores and maturity stay in float32.
"""

import copy
import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.fusion import fuse_conv_bn_eval

Ranges = Mapping[str, tuple[float, float]]

_OUTLIER_SHARE = 2e-5  # of a layer's inputs, which may be clipped
# Without VNNI, x86 adds the products of two neighbouring input channels in 16 bits. Inputs go up
# to 255, so two weights that sum to more than this can overflow.
_MAX_PAIR = 128
_ALWAYS_SAFE = 63  # steps up to a channel's largest weight


class QuantisedConv(nn.Module):
    """8-bit inputs over (low, high), and 8-bit weights with a step for each output channel."""

    def __init__(self, conv: nn.Conv2d, low: float, high: float) -> None:
        super().__init__()
        self.conv, self.ends = conv, (low, high)
        self.weight_steps = round_weights(conv)
        self.weight_zeros = torch.zeros_like(self.weight_steps, dtype=torch.int32)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = rounded_inputs(inputs, *self.ends)
        weight = torch.fake_quantize_per_channel_affine(
            self.conv.weight, self.weight_steps, self.weight_zeros, 0, -128, 127
        )
        return self.conv._conv_forward(inputs, weight, self.conv.bias)


def rounded_inputs(inputs: Tensor, low: float, high: float) -> Tensor:
    """To 8 bits over that range. Gradients pass straight through."""
    step = max(high - min(low, 0), 1e-6) / 255
    return torch.fake_quantize_per_tensor_affine(inputs, step, round(-min(low, 0) / step), 0, 255)


def round_weights(conv: nn.Conv2d) -> Tensor:
    """Round in place to at most 8 bits, and return each output channel's step.

    Each channel takes the grid with the least error among those that cannot overflow, so weights
    that are already on such a grid stay as they are, unless they are at its very limit.
    """
    weight = conv.weight.detach()
    kernels = weight.flatten(2)
    largest = kernels.abs().amax(dim=(1, 2), keepdim=True).clamp(min=1e-8)
    steps, least_error = largest / _ALWAYS_SAFE, torch.full_like(largest, torch.inf)
    for top in range(_ALWAYS_SAFE, 128):
        step = largest / top
        levels = (kernels / step).round()
        error = (levels * step - kernels).square().sum(dim=(1, 2), keepdim=True)
        # Rounding to keep sums may add one to each of a pair.
        is_better = (error < least_error) & (_largest_pair(levels) + 2 <= _MAX_PAIR)
        steps, least_error = step.where(is_better, steps), error.where(is_better, least_error)
    weight.copy_((_rounded_keeping_sums(kernels / steps) * steps).view_as(weight))
    return steps.flatten()


def quantised(network: nn.Module, ranges: Ranges) -> nn.Module:
    network = fold_batch_norms(network)
    for name, conv in convolutions(network).items():
        network.set_submodule(name, QuantisedConv(conv, *ranges[name]))
    return network


def fold_batch_norms(network: nn.Module) -> nn.Module:
    """A copy in which each batch norm is part of the convolution before it."""
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in itertools.pairwise(
            list(parent.named_children())
        ):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))  # timm's has a ReLU
    return network


@contextmanager
def observing_ranges(
    network: nn.Module, outlier_share: float = _OUTLIER_SHARE
) -> Iterator[dict[str, tuple[float, float]]]:
    """Yield a dict that, on leaving, holds the input range of each convolution that ran."""
    named = convolutions(network)
    seen: dict[nn.Module, list[Tensor]] = {conv: [] for conv in named.values()}

    def observe(conv: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten()
        count = 1 + int(outlier_share * len(values))
        ends = [values.topk(count, largest=largest).values[-1] for largest in (False, True)]
        seen[conv].append(torch.stack(ends))

    hooks = [conv.register_forward_pre_hook(observe) for conv in seen]
    ranges: dict[str, tuple[float, float]] = {}
    yield ranges
    for hook in hooks:
        hook.remove()
    for name, conv in named.items():
        lows, highs = torch.stack(seen[conv]).T
        ends = (float(lows.quantile(0.1)), float(highs.quantile(0.9)))
        ranges[name] = (0.0, 255.0) if conv.in_channels == 3 else ends


def _largest_pair(levels: Tensor) -> Tensor:
    """(O, I, K) -> (O, 1, 1) the largest magnitude of a sum of input channels 2n and 2n + 1."""
    pairs = pad(levels, (0, 0, 0, levels.shape[1] % 2)).unflatten(1, (-1, 2))
    return pairs.sum(dim=2).abs().amax(dim=(1, 2), keepdim=True)


def _rounded_keeping_sums(kernels: Tensor) -> Tensor:
    """Whole numbers (..., K) with nearly the same sums: on a smooth image, only those matter."""
    rounded = kernels.round()
    errors = kernels - rounded
    missing = errors.sum(dim=-1, keepdim=True).round()
    ranks = (errors * missing.sign()).argsort(dim=-1, descending=True).argsort(dim=-1)
    return rounded + missing.sign() * (ranks < missing.abs())


def convolutions(network: nn.Module) -> dict[str, nn.Conv2d]:
    return {name: part for name, part in network.named_modules() if isinstance(part, nn.Conv2d)}
