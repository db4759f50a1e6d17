"""The default detector: one candidate for each 8x8 cell of the image."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from fruitprom_ros.models.backbone import ConvNext, MobileNet
from fruitprom_ros.models.heads import Predictions, make_head
from fruitprom_ros.models.narrowing import narrow_all

CELL = 8  # px
_TYPICAL_RADIUS = 24.0  # px, where box regression starts from


class Layout(NamedTuple):
    """Widths are in channels."""

    backbone: type[MobileNet | ConvNext]
    coarse_width: int  # at strides 32 and 16, where the two maps are added
    fine_width: int
    tower_width: int


LAYOUTS = {
    "dense": Layout(MobileNet, 96, 64, 48),
    "dense-light": Layout(MobileNet, 96, 64, 48),  # and then narrowed
    "dense-large": Layout(ConvNext, 192, 128, 96),
}


class DenseDetector(nn.Module):
    """Coarse features flow down to a single fine map, so fruit of all sizes train one head."""

    outwards: Tensor

    def __init__(self, network: str, head: str, stage_count: int, pretrained: bool = False) -> None:
        super().__init__()
        backbone, coarse_width, width, tower_width = LAYOUTS[network]
        self.backbone = backbone(pretrained)
        fine, middle, coarse = self.backbone.channels
        self.coarse = _conv(coarse, coarse_width)
        self.middle_in = _conv(middle, coarse_width, size=1)
        self.middle = nn.Sequential(_conv(coarse_width, width), _conv(width, width))
        self.fine_in = _conv(fine, width, size=1)
        self.fine = _conv(width, width)
        self.box_tower = _conv(width, tower_width)
        self.fruit_tower = _conv(width, tower_width)
        self.box = nn.Linear(tower_width, 4)
        outwards = _TYPICAL_RADIUS * torch.tensor([-1, -1, 1, 1])
        self.register_buffer("outwards", outwards, persistent=False)
        self.head = make_head(head, tower_width, stage_count)
        if network == "dense-light":
            narrow_all(self)

    def forward(self, pixels: Tensor) -> Predictions:
        """(B, 3, H, W) RGB from 0 to 255 -> H/8 * W/8 candidates, row by row."""
        fine, middle, coarse = self.backbone(pixels)
        middle = self.middle(self.middle_in(middle) + _doubled(self.coarse(coarse)))
        fine = self.fine(self.fine_in(fine) + _doubled(middle))
        box_features, fruit_features = self.box_tower(fine), self.fruit_tower(fine)

        # Half precision cannot hold a box's corner to a fraction of a pixel.
        with torch.autocast(pixels.device.type, enabled=False):
            reach = self.box(_per_cell(box_features)).exp()
            centres = cell_centres(fine.shape[2], fine.shape[3], fine.device)
            boxes = centres.repeat(1, 2) + reach * self.outwards
            return Predictions(boxes, *self.head(_per_cell(fruit_features)))


def cell_centres(rows: int, columns: int, device: torch.device) -> Tensor:
    """(rows * columns, 2) x and y in pixels."""
    y, x = torch.meshgrid(
        torch.arange(rows, device=device), torch.arange(columns, device=device), indexing="ij"
    )
    return (torch.stack([x, y], dim=-1).flatten(0, 1) + 0.5) * CELL


def _conv(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _doubled(features: Tensor) -> Tensor:
    return interpolate(features, scale_factor=2.0)


def _per_cell(features: Tensor) -> Tensor:
    """(B, C, H, W) -> (B, H * W, C) in float32."""
    return features.permute(0, 2, 3, 1).flatten(1, 2).float()
