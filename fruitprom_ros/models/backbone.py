"""MobileNetV4-conv-small: only convolutions and ReLU, which is why INT8 makes it fast."""

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

IMAGENET_WEIGHTS = "mobilenetv4_conv_small.e2400_r224_in1k"


class MobileNet(nn.Module):
    channels = (64, 96, 128)
    strides = (8, 16, 32)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        imagenet = timm.create_model(IMAGENET_WEIGHTS, pretrained=pretrained)
        conv, norm, blocks = map(imagenet.get_submodule, ("conv_stem", "bn1", "blocks"))
        stages = list(blocks.children())
        _absorb_normalisation(conv.get_parameter("weight"), norm.get_buffer("running_mean"))
        self.stem = nn.Sequential(conv, norm, stages[0])
        self.stages = nn.ModuleList(stages[1:4])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(B, 3, H, W) RGB from 0 to 255 -> a feature map for each of `strides`."""
        maps = [self.stem(pixels)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


@torch.no_grad()
def _absorb_normalisation(weight: Tensor, running_mean: Tensor) -> None:
    """Make the first layer take raw pixels, so that a camera's bytes go in untouched."""
    mean = 255 * torch.tensor(IMAGENET_DEFAULT_MEAN).view(1, 3, 1, 1)
    weight /= 255 * torch.tensor(IMAGENET_DEFAULT_STD).view(1, 3, 1, 1)
    running_mean += (weight * mean).sum(dim=(1, 2, 3))
