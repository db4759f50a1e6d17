"""Training RT-DETR: V1 section 4.2.2 and V2 section 3.3.3, on every layer, with denoising."""

import torch
from torch import Tensor, nn

from fruitprom_ros.models.heads import Predictions
from fruitprom_ros.models.rtdetr import DenoisingQueries, RtDetr
from fruitprom_ros.training.losses.detection import Batch, Losses, varifocal_loss
from fruitprom_ros.training.losses.matcher import Pairs, box_losses, match, with_duplicates
from fruitprom_ros.training.losses.maturity import MaturityLoss

MATURITY_WEIGHT = 1.0
DENOISED_FRUIT, DENOISING_GROUPS = 12, 2  # in each crop


class RtDetrCriterion(nn.Module):
    def __init__(self, network: RtDetr, maturity_loss: MaturityLoss) -> None:
        super().__init__()
        self.network, self.maturity_loss = network, maturity_loss

    def forward(self, batch: Batch) -> Losses:
        denoising, denoising_pairs = denoising_queries(batch)
        proposals, *answers = self.network.every_layer(batch.images, denoising)
        with torch.autocast(batch.pixels.device.type, enabled=False):
            count = denoising.boxes.shape[1]
            denoised = [Predictions(*(part[:, :count] for part in each)) for each in answers]
            found = [
                proposals,
                *(Predictions(*(part[:, count:] for part in each)) for each in answers),
            ]
            layers = [(each, match(each, batch, self.maturity_loss)) for each in found]
            if not self.network.is_published:
                layers[1:] = [(each, with_duplicates(p, each, batch)) for each, p in layers[1:]]
            layers += [(each, denoising_pairs) for each in denoised]
            score, box = (
                torch.stack(parts).sum()
                for parts in zip(*(self._detection(*layer, batch) for layer in layers), strict=True)
            )
            return Losses(score, box, MATURITY_WEIGHT * self._maturity(layers, batch))

    def _detection(
        self, predictions: Predictions, pairs: Pairs, batch: Batch
    ) -> tuple[Tensor, Tensor]:
        image, query, fruit = pairs
        box, iou = box_losses(
            predictions.boxes[image, query], batch.boxes[image, fruit], batch.pixels.shape[1]
        )
        targets = torch.zeros_like(predictions.logits)
        targets[image, query] = iou.detach()[:, None] * self.maturity_loss.score_targets(
            batch.intervals[image, fruit]
        )
        count = max(len(image), 1)
        return varifocal_loss(predictions.logits, targets) / count, box.sum() / count

    def _maturity(self, layers: list[tuple[Predictions, Pairs]], batch: Batch) -> Tensor:
        """The sum of each layer's mean, in one call, because that call is costly."""
        layers = layers if self.maturity_loss.on_encoder else layers[1:]
        shapes = torch.cat([each.shapes[image, query] for each, (image, query, _) in layers])
        intervals = torch.cat([batch.intervals[image, fruit] for _, (image, _, fruit) in layers])
        datasets = torch.cat([batch.datasets[image, fruit] for _, (image, _, fruit) in layers])
        counts = torch.cat([torch.full_like(image, len(image)) for _, (image, _, _) in layers])
        return (self.maturity_loss(shapes, intervals, datasets) / counts).sum()


def denoising_queries(batch: Batch) -> tuple[DenoisingQueries, Pairs]:
    """Contrastive denoising: a near copy of each box must be found, and a far copy refused."""
    boxes, present = batch.boxes[:, :DENOISED_FRUIT], batch.present[:, :DENOISED_FRUIT]
    images, count, _ = boxes.shape
    device, shape = boxes.device, (images, DENOISING_GROUPS, 2, count, 4)
    is_far = torch.arange(2, device=device).view(2, 1, 1)
    noise = (torch.rand(shape, device=device) + is_far) * torch.randn(shape, device=device).sign()
    half_sides = ((boxes[..., 2:] - boxes[..., :2]) / 2).repeat(1, 1, 2)
    corners = (boxes[:, None, None] + noise * half_sides[:, None, None]) / batch.pixels.shape[1]
    low, high = corners.flatten(1, 3).clamp(0, 1).split(2, dim=-1)
    noisy = torch.cat([(low + high) / 2, (high - low).abs().clamp(min=0.005)], dim=-1)

    groups = torch.arange(DENOISING_GROUPS, device=device).repeat_interleave(2 * count)
    image, group, fruit = present[:, None].expand(-1, DENOISING_GROUPS, -1).nonzero(as_tuple=True)
    return DenoisingQueries(noisy, groups), (image, group * 2 * count + fruit, fruit)
