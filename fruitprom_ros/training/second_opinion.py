"""Teaching a frozen ImageNet network to tell the crop from what fools a trained detector."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from fruitprom_ros.arrays import Array
from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.datasets import Dataset, LabelledImage
from fruitprom_ros.errors import blaming
from fruitprom_ros.evaluation.metrics.matching import match_boxes
from fruitprom_ros.evaluation.metrics.summary import detect_all
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.export import to_onnx
from fruitprom_ros.inference.second_opinion import DOUBTFUL, SecondOpinion
from fruitprom_ros.models.backbone import PooledMobileNet
from fruitprom_ros.planning import PlannerSettings
from fruitprom_ros.training.augment.cut_outs import CutOuts
from fruitprom_ros.training.augment.sources import Sources
from fruitprom_ros.training.data import TrainingData
from fruitprom_ros.training.mining import false_detections
from fruitprom_ros.training.recipe import Recipe

LEAST_FRUIT = 50  # that the detector finds in the training images
MOST_LOST = 0.15  # of the fruit that it is sure of in validation
_CUT_OUTS_PER_FRUIT, _MOST_CUT_OUTS = 15, 30_000  # and as many of other things
_MINING_SCORE, _MINED_SHARE = 0.01, 0.6
_STEPS, _BATCH = 2200, 256


def train_second_opinion(
    detector: Detector, recipe: Recipe, data: TrainingData, rendered: Dataset | None, folder: Path
) -> SecondOpinion | None:
    """None with no negatives or too little fruit to learn from."""
    if not data.negatives:
        return None
    found = [_found_part(detector, dataset) for dataset in data.training]
    count = sum(len(image.labels) for dataset in found for image in dataset.images)
    if count < LEAST_FRUIT:
        return None
    with blaming("the second opinion needs timm's ImageNet weights", OSError):
        backbone = PooledMobileNet()
    sources = Sources(recipe, found, rendered, data.negatives)
    faint, saved = detector.with_min_score(_MINING_SCORE), folder / "mined-at-the-end.json"
    sources.add_mined(false_detections(faint, data.negatives, saved, _MINED_SHARE))

    torch.manual_seed(recipe.seed)
    side = recipe.second_opinion_size
    cut_outs = CutOuts(sources, side, np.random.default_rng(recipe.seed))
    count = min(_CUT_OUTS_PER_FRUIT * count, _MOST_CUT_OUTS)
    fruit, others = (_features(backbone, draw, count) for draw in (cut_outs.fruit, cut_outs.other))
    network = nn.Sequential(backbone, _fit_head(fruit, others, recipe.second_opinion_margin)).eval()
    graph = to_onnx(network, torch.zeros(2, 3, side, side), "log_odds")
    return SecondOpinion(np.frombuffer(graph.SerializeToString(), np.uint8), side)


def share_lost(
    opinion: SecondOpinion, detector: Detector, images: Sequence[LabelledImage]
) -> float:
    """Of the labelled fruit that scores enough to be picked, how much no longer would."""
    firm, kept = PlannerSettings.confirm_score, []
    for image, fruits in detect_all(detector.with_min_score(firm), images):
        fruits = fruits[match_boxes(image.labels.boxes, fruits.boxes)[1]]
        kept += list(opinion(read_photo(image.path), fruits.boxes, fruits.scores) >= firm)
    return 1 - sum(kept) / max(len(kept), 1)


def _found_part(detector: Detector, dataset: Dataset) -> Dataset:
    """Fruit that is too blurred or hidden to be detected would teach that any blur is a fruit."""
    images = [
        replace(image, labels=image.labels[rows])
        for image, fruits in detect_all(detector.with_min_score(DOUBTFUL[0]), dataset.images)
        if len(rows := match_boxes(image.labels.boxes, fruits.boxes)[0])
    ]
    return replace(dataset, images=images)


@torch.no_grad()
def _features(backbone: nn.Module, draw: Callable[[], Array], count: int) -> Tensor:
    batches = (np.stack([draw() for _ in range(64)]) for _ in range(0, count, 64))
    return torch.cat([backbone(torch.tensor(b).permute(0, 3, 1, 2).float()) for b in batches])


def _fit_head(fruit: Tensor, others: Tensor, margin: float) -> nn.Module:
    features, width = torch.cat([fruit, others]), fruit.shape[1]
    is_fruit = (torch.arange(len(features)) < len(fruit)).float()
    head = nn.Sequential(
        *(nn.BatchNorm1d(width), nn.Dropout(0.3), nn.Linear(width, 256)),
        *(nn.ReLU(), nn.Dropout(0.2), last := nn.Linear(256, 1)),
    )
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS)
    for rows in torch.randint(len(features), (_STEPS, _BATCH)):
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(head(features[rows])[:, 0], is_fruit[rows]).backward()
        optimiser.step()
        schedule.step()
    last.bias.data -= margin
    return head
