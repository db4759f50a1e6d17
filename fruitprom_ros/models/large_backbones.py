"""Backbones for teachers: too slow for a robot's CPU, and better at what they have not seen.

Each takes (B, 3, H, W) RGB from 0 to 255, and gives maps at strides 8, 16 and 32.
"""

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from fruitprom_ros.models.backbone import MobileNet


class ConvNext(nn.Module):
    channels = (192, 384, 384)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.normalise = _Normalise()
        self.stages = timm.create_model(
            "convnext_tiny.in12k_ft_in1k",
            pretrained,
            features_only=True,
            out_indices=(1, 2),
            drop_path_rate=0.15,
        )

    def forward(self, pixels: Tensor) -> list[Tensor]:
        fine, middle = self.stages(self.normalise(pixels))
        return [fine, middle, avg_pool2d(middle, 2)]


class Dinov2(nn.Module):
    channels = (64 + 384, 384, 384)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        from transformers import Dinov2Config, Dinov2Model

        self.normalise, self.detail = _Normalise(), MobileNet(pretrained)
        config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
        self.vit = (
            Dinov2Model.from_pretrained("facebook/dinov2-small")
            if pretrained
            else Dinov2Model(config)
        )
        del self.detail.stages[1:]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        rows, columns = (side * 3 // 32 for side in pixels.shape[2:])
        image = interpolate(self.normalise(pixels), (14 * rows, 14 * columns), mode="bilinear")
        tokens = self.vit(image).last_hidden_state[:, 1:].unflatten(1, (rows, columns))
        fine, middle = (
            interpolate(
                tokens.permute(0, 3, 1, 2), (rows * n // 3, columns * n // 3), mode="bilinear"
            )
            for n in (4, 2)
        )
        return [torch.cat([self.detail(pixels)[0], fine], dim=1), middle, avg_pool2d(middle, 2)]


class _Normalise(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in (("mean", IMAGENET_DEFAULT_MEAN), ("spread", IMAGENET_DEFAULT_STD)):
            self.register_buffer(name, 255 * torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.spread
