"""The network that gives a second opinion: ImageNet's MobileNet, and a small head."""

import torch
from torch import Tensor, nn

from fruitprom_ros.models.backbone import PooledMobileNet
from fruitprom_ros.models.quantisation import Ranges, convolutions


class SecondOpinionNetwork(nn.Module):
    """Its settings are buffers, so that they cannot be parted from its weights."""

    margin: Tensor
    ranges: Tensor  # (L, 2) of each convolution's input

    def __init__(self, side: int, margin: float = 0, pretrained: bool = False) -> None:
        super().__init__()
        self.side, self.backbone = side, PooledMobileNet(pretrained)
        width = self.backbone.width
        self.head = nn.Sequential(
            *(nn.BatchNorm1d(width), nn.Dropout(0.3), nn.Linear(width, 256)),
            *(nn.ReLU(), nn.Dropout(0.2), nn.Linear(256, 1)),
        )
        self.register_buffer("size", torch.tensor(side))
        self.register_buffer("margin", torch.tensor(float(margin)))
        self.register_buffer("ranges", torch.zeros(len(convolutions(self)), 2))
        self.eval()

    @property
    def int8_ranges(self) -> Ranges:
        return dict(zip(convolutions(self), self.ranges.tolist(), strict=True))

    def forward(self, strip: Tensor) -> Tensor:
        """(1, 3, N * side, side) pictures, one under another -> (N, 1) log-odds of fruit."""
        features = self.backbone(strip[0].unflatten(1, (-1, self.side)).transpose(0, 1))
        with torch.autocast(strip.device.type, enabled=False):
            return self.head(features.float())
