"""Channel pruning: from a `dense` network to a `dense-light` one that answers nearly alike.

Layer by layer, it drops the channels that the others can best stand in for, and refits the next
layer by least squares to give what it gave before (He, Zhang and Sun 2017).
"""

import copy
import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_max_pool2d, max_pool2d, unfold

from fruitprom_ros.models.dense import CELL
from fruitprom_ros.models.narrowing import BOTTLENECKS, Bottleneck, narrow

_PLACES = 256  # sampled in each image
_BACKGROUND_WEIGHT = 0.05  # of a place, where one on a sure fruit weighs about 1
_RIDGE = 1e-4  # of the inputs' mean variance


@torch.no_grad()
def prune(network: nn.Module, batches: Sequence[Tensor]) -> None:
    """In place. `batches` are of (B, 3, H, W) pixels, like those that it will see."""
    original = copy.deepcopy(network.eval())
    for bottleneck in BOTTLENECKS:
        samples = zip(*(_sample(network, original, bottleneck, b) for b in batches), strict=True)
        inputs, outputs = (torch.cat(part).double() for part in samples)
        layers = list(map(network.get_submodule, bottleneck.consumers))
        norms = [_norm_after(network, name) for name in bottleneck.consumers]
        gains = torch.cat([_gain(*pair) for pair in zip(layers, norms, strict=True)])
        kept, weights = _select(inputs - inputs.mean(dim=0), outputs * gains, bottleneck.width)
        weights /= gains
        offsets = outputs.mean(dim=0) - inputs.mean(dim=0)[kept].flatten() @ weights

        narrow(network, bottleneck, kept)
        sizes = [len(layer.get_parameter("weight")) for layer in layers]
        fits = zip(layers, norms, weights.T.split(sizes), offsets.split(sizes), strict=True)
        for layer, norm, weight, offset in fits:
            layer.get_parameter("weight").copy_(weight.reshape_as(layer.get_parameter("weight")))
            if norm:
                norm.get_buffer("running_mean").sub_(offset)
            else:
                layer.get_parameter("bias").copy_(offset)


def _select(inputs: Tensor, outputs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Centred (N, C, K) inputs and (N, O) outputs -> `count` channels, and (count * K, O) weights.

    It drops one channel at a time: the one without which the squared error grows least.
    """
    _, channels, taps = inputs.shape
    columns = inputs.flatten(1)
    gram = columns.T @ columns
    gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-12)
    inverse = torch.linalg.inv(gram)
    weights, kept = inverse @ (columns.T @ outputs), torch.arange(channels)
    while len(kept) > count:
        own = torch.einsum("cicj->cij", inverse.view(len(kept), taps, len(kept), taps))
        by_channel = weights.view(len(kept), taps, -1)
        worst = (by_channel * torch.linalg.solve(own, by_channel)).sum(dim=(1, 2)).argmin()
        stays = torch.arange(len(kept)) != worst
        rest = stays.repeat_interleave(taps)
        share = torch.linalg.solve(own[worst], inverse[~rest][:, rest]).T
        weights = weights[rest] - share @ weights[~rest]
        inverse, kept = inverse[rest][:, rest] - share @ inverse[~rest][:, rest], kept[stays]
    return kept, weights


def _sample(
    network: nn.Module, original: nn.Module, bottleneck: Bottleneck, pixels: Tensor
) -> tuple[Tensor, Tensor]:
    """(N, C, K) what the consumers now get, and (N, O) what they first gave, mostly near fruit."""
    seen: list[Tensor] = []
    first = network.get_submodule(bottleneck.consumers[0])
    with first.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].clone())):
        network(pixels)
    hooks = [
        layer.register_forward_hook(lambda _, __, output: seen.append(output.clone()))
        for layer in map(original.get_submodule, bottleneck.consumers)
    ]
    scores = original(pixels).logits.amax(dim=-1).sigmoid()
    for hook in hooks:
        hook.remove()

    inputs, *outputs = seen
    nearness = max_pool2d(scores.view(len(pixels), -1, pixels.shape[3] // CELL), 3, 1, 1)
    if isinstance(first, nn.Conv2d):
        nearness = adaptive_max_pool2d(nearness, outputs[0].shape[2:])
        patches = unfold(inputs, first.kernel_size, padding=first.padding, stride=first.stride)  # type: ignore[arg-type]
        inputs, outputs = patches.mT, [output.flatten(2).mT for output in outputs]
    places = torch.multinomial(nearness.flatten(1) + _BACKGROUND_WEIGHT, _PLACES, replacement=True)
    images = torch.arange(len(pixels))[:, None]
    channels = first.get_parameter("weight").shape[1]
    return (
        inputs[images, places].reshape(places.numel(), channels, -1),
        torch.cat([output[images, places] for output in outputs], dim=-1).flatten(0, 1),
    )


def _norm_after(network: nn.Module, name: str) -> nn.Module | None:
    pairs = itertools.pairwise(network.named_modules())
    after = next(second for (first, _), (_, second) in pairs if first == name)
    return after if isinstance(after, nn.BatchNorm2d) else None


def _gain(layer: nn.Module, norm: nn.Module | None) -> Tensor:
    """(O,) how much of an error in each output is passed on."""
    if norm is None:
        return torch.ones(len(layer.get_parameter("weight")))
    return (
        norm.get_parameter("weight").abs().clamp(min=1e-6)
        / (norm.get_buffer("running_var") + 1e-5).sqrt()
    )
