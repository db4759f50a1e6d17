"""`dense-light`: the `dense` network with fewer channels in most of its layers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Bottleneck(NamedTuple):
    """Channels that pass from some layers to others, and go nowhere else."""

    width: int  # how many of them stay. INT8 kernels work on 16 at a time.
    producers: tuple[str, ...]  # modules of convolutions and batch norms
    consumers: tuple[str, ...]  # convolutions or linear layers


def _expansion(block: str, width: int) -> Bottleneck:
    block = f"backbone.stages.{block}"
    return Bottleneck(width, (f"{block}.pw_exp", f"{block}.dw_mid"), (f"{block}.pw_proj.conv",))


# In the order in which they run.
BOTTLENECKS = (
    Bottleneck(16, ("backbone.stem.0", "backbone.stem.1"), ("backbone.stem.2.0.conv",)),
    Bottleneck(64, ("backbone.stages.0.0",), ("backbone.stages.0.1.conv",)),
    _expansion("1.0", 128),
    *(_expansion(f"1.{block}", 96) for block in range(1, 5)),
    _expansion("1.5", 160),
    _expansion("2.0", 256),
    *(_expansion(f"2.{block}", 224) for block in range(1, 6)),
    Bottleneck(64, ("coarse", "middle_in"), ("middle.0.0",)),
    Bottleneck(48, ("middle.0",), ("middle.1.0",)),
    Bottleneck(48, ("middle.1", "fine_in"), ("fine.0",)),
    Bottleneck(48, ("fine",), ("box_tower.0", "fruit_tower.0")),
    Bottleneck(32, ("box_tower",), ("box",)),
)


def narrow(network: nn.Module, bottleneck: Bottleneck, kept: Tensor) -> None:
    """Keep only these channels, in place."""
    for name in bottleneck.producers:
        for layer in network.get_submodule(name).modules():
            _keep(layer, kept, axis=0)
            if isinstance(layer, nn.BatchNorm2d):
                layer.num_features = len(kept)
            elif isinstance(layer, nn.Conv2d):
                layer.out_channels = len(kept)
                if layer.groups > 1:
                    layer.in_channels = layer.groups = len(kept)
    for layer in map(network.get_submodule, bottleneck.consumers):
        _keep(layer, kept, axis=1)
        setattr(layer, "in_features" if isinstance(layer, nn.Linear) else "in_channels", len(kept))


def narrow_all(network: nn.Module) -> None:
    """Give a `dense` network the shapes of `dense-light`, whose weights can then be loaded."""
    for bottleneck in BOTTLENECKS:
        narrow(network, bottleneck, torch.arange(bottleneck.width))


def _keep(layer: nn.Module, kept: Tensor, axis: int) -> None:
    for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False)):
        if tensor.dim() > axis:
            tensor.data = tensor.data.index_select(axis, kept)
