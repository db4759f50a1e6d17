"""ImageNet backbones. Each takes (B, 3, H, W) RGB from 0 to 255. Those of the detectors give three
feature maps, at strides 8, 16 and 32.
"""

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

_MEAN = 255 * torch.tensor(IMAGENET_DEFAULT_MEAN).view(1, 3, 1, 1)
_STD = 255 * torch.tensor(IMAGENET_DEFAULT_STD).view(1, 3, 1, 1)


class MobileNet(nn.Module):
    """MobileNetV4-conv-small: only convolutions and ReLU, which is why INT8 makes it fast."""

    channels = (64, 96, 128)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.stem, stages = _mobilenet(pretrained)
        self.stages = stages[:3]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = [self.stem(pixels)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


class PooledMobileNet(nn.Module):
    """The whole network, which gives (B, width) the mean of each stage's channels."""

    width = 1248

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.stem, self.stages = _mobilenet(pretrained)

    def forward(self, pixels: Tensor) -> Tensor:
        features, means = self.stem(pixels), []
        for stage in self.stages:
            features = stage(features)
            means.append(adaptive_avg_pool2d(features, 1).flatten(1))
        return torch.cat(means, dim=1)


class ConvNext(nn.Module):
    """ConvNeXt-tiny from ImageNet-22k: too slow for a robot's CPU, and a good teacher."""

    channels = (192, 384, 768)
    mean: Tensor
    std: Tensor

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.model = timm.create_model(
            "convnext_tiny.fb_in22k_ft_in1k",
            pretrained,
            features_only=True,
            out_indices=(1, 2, 3),
            drop_path_rate=0.2,
        )
        self.register_buffer("mean", _MEAN.clone(), persistent=False)
        self.register_buffer("std", _STD.clone(), persistent=False)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return list(self.model((pixels - self.mean) / self.std))


def _mobilenet(pretrained: bool) -> tuple[nn.Sequential, nn.ModuleList]:
    """Its stem, to stride 4, and its four later stages."""
    imagenet = timm.create_model("mobilenetv4_conv_small.e2400_r224_in1k", pretrained)
    conv, norm, blocks = map(imagenet.get_submodule, ("conv_stem", "bn1", "blocks"))
    first, *later = blocks.children()
    _absorb_normalisation(conv.get_parameter("weight"), norm.get_buffer("running_mean"))
    return nn.Sequential(conv, norm, first), nn.ModuleList(later)


@torch.no_grad()
def _absorb_normalisation(weight: Tensor, running_mean: Tensor) -> None:
    """Make the first layer take raw pixels, so that a camera's bytes go in untouched."""
    weight /= _STD
    running_mean += (weight * _MEAN).sum(dim=(1, 2, 3))
