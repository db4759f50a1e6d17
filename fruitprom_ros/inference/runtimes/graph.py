"""The graph that every runtime and export runs."""

import torch
from torch import Tensor, nn

from fruitprom_ros.models.heads import Predictions


class Graph(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.eval()

    def forward(self, image: Tensor) -> Tensor:
        """(1, H, W, 3) RGB from 0 to 255 -> (N, 5 + M) float32 candidates, as in `nms`.

        A second opinion gives (N, 1) log-odds instead.
        """
        predictions: Predictions | Tensor = self.network(image.permute(0, 3, 1, 2).float())
        if isinstance(predictions, Tensor):
            return predictions
        boxes, logits, shapes = (part[0].float() for part in predictions)
        scores = logits.sigmoid()
        if shapes.shape[-1]:
            return torch.cat([boxes, scores, shapes], dim=-1)
        return torch.cat([boxes, scores.amax(dim=-1, keepdim=True), scores], dim=-1)
