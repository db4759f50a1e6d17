"""One query for each fruit, by the Hungarian method: FruitProm V1, section 4.2.1."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import softplus

from fruitprom_ros.models.heads import Predictions
from fruitprom_ros.training.losses.detection import Batch, iou_and_giou
from fruitprom_ros.training.losses.maturity import MaturityLoss

SCORE_COST, L1_WEIGHT, GIOU_WEIGHT, MATURITY_COST = 2.0, 5.0, 2.0, 1.0
LARGE_SIDE, DUPLICATE_IOU = 96, 0.6  # px, and the overlap from which a query is on that fruit

Pairs = tuple[Tensor, Tensor, Tensor]  # (P,) each: image, query and fruit


@torch.no_grad()
def match(predictions: Predictions, batch: Batch, loss: MaturityLoss) -> Pairs:
    side, pairs = batch.pixels.shape[1], []
    costs = matching_costs(predictions, batch.boxes, batch.intervals, loss, side)
    costs = costs.nan_to_num(1e6, 1e6, -1e6).cpu()
    for image, count in enumerate(batch.present.sum(dim=1).tolist()):
        queries, fruits = linear_sum_assignment(costs[image, :, :count])
        pairs += [(image, *pair) for pair in zip(queries.tolist(), fruits.tolist(), strict=True)]
    image, query, fruit = (
        torch.tensor(pairs, dtype=torch.long, device=batch.boxes.device).view(-1, 3).T
    )
    return image, query, fruit


@torch.no_grad()
def with_duplicates(pairs: Pairs, predictions: Predictions, batch: Batch) -> Pairs:
    """Also pair each spare query that lies on a large fruit.

    Dozens of queries land on one, and a small decoder cannot choose among them. If only one may be
    right, they share its score out and the fruit is missed. NMS removes the duplicates later.
    """
    if not batch.present.any():
        return pairs
    is_large = (batch.boxes[..., 2:] - batch.boxes[..., :2]).amax(dim=-1) >= LARGE_SIDE
    ious, _ = iou_and_giou(predictions.boxes[:, :, None], batch.boxes[:, None])
    best, fruits = ious.max(dim=-1)
    is_paired = (best >= DUPLICATE_IOU) & is_large.gather(1, fruits)
    image, query, fruit = pairs
    is_paired[image, query], fruits[image, query] = True, fruit
    image, query = is_paired.nonzero(as_tuple=True)
    return image, query, fruits[image, query]


def matching_costs(
    found: Predictions, boxes: Tensor, intervals: Tensor, loss: MaturityLoss, side: int
) -> Tensor:
    """(..., Q, M), for square images of Q queries and M fruit."""
    p = found.logits.sigmoid()
    focal = 0.25 * (1 - p) ** 2 * softplus(-found.logits) - 0.75 * p**2 * softplus(found.logits)
    costs = SCORE_COST * focal @ loss.score_targets(intervals).mT
    costs += box_losses(found.boxes[..., None, :], boxes[..., None, :, :], side)[0]
    return costs + MATURITY_COST * loss.matching_cost(found.shapes, intervals)


def box_losses(predicted: Tensor, true: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The weighted sum of L1 and GIoU, and the IoU. L1 is on centre and size, over `side`."""
    low, high = (predicted - true).split(2, dim=-1)
    l1 = (((low + high) / 2).abs() + (high - low).abs()).sum(dim=-1) / side
    iou, giou = iou_and_giou(predicted, true)
    return L1_WEIGHT * l1 + GIOU_WEIGHT * (1 - giou), iou
