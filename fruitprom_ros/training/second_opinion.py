"""Teaching a frozen ImageNet network to tell the crop from what fools a trained detector."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.data import BatchSampler

from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.datasets import Dataset, LabelledImage
from fruitprom_ros.errors import blaming
from fruitprom_ros.evaluation.metrics.matching import match_boxes
from fruitprom_ros.evaluation.metrics.summary import detect_all
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.runtimes.eager import EagerRuntime
from fruitprom_ros.inference.second_opinion import DOUBTFUL, SecondOpinion
from fruitprom_ros.models.quantisation import observing_ranges, quantised
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork
from fruitprom_ros.planning import PlannerSettings
from fruitprom_ros.training.augment.cut_outs import CutOuts
from fruitprom_ros.training.augment.sources import Sources
from fruitprom_ros.training.data import TrainingData
from fruitprom_ros.training.loading import batches
from fruitprom_ros.training.mining import false_detections
from fruitprom_ros.training.recipe import Recipe

LEAST_FRUIT = 50  # that the detector finds in the training images
MOST_LOST = 0.15  # of the fruit that it is sure of in validation
_CUT_OUTS_PER_FRUIT, _MOST_CUT_OUTS = 15, 30_000  # and as many of other things
_MINING_SCORE, _MINED_SHARE = 0.01, 0.6
_RANGE_BATCHES = 16
_STEPS, _BATCH = 2200, 256


def train_second_opinion(
    detector: Detector,
    recipe: Recipe,
    data: TrainingData,
    rendered: Dataset | None,
    folder: Path,
    device: torch.device,
) -> SecondOpinionNetwork | None:
    """None with no negatives or too little fruit to learn from."""
    if not data.negatives:
        return None
    found = [_found_part(detector, dataset) for dataset in data.training]
    count = sum(len(image.labels) for dataset in found for image in dataset.images)
    if count < LEAST_FRUIT:
        return None
    with blaming("the second opinion needs timm's ImageNet weights", OSError):
        network = SecondOpinionNetwork(
            recipe.second_opinion_size, recipe.second_opinion_margin, pretrained=True
        )
    sources = Sources(recipe, found, rendered, data.negatives)
    faint, saved = detector.with_min_score(_MINING_SCORE), folder / "mined-at-the-end.json"
    sources.add_mined(false_detections(faint, data.negatives, saved, _MINED_SHARE))

    torch.manual_seed(recipe.seed)
    pictures = batches(
        CutOuts(sources, network.side, recipe.seed),
        BatchSampler(range(2 * min(_CUT_OUTS_PER_FRUIT * count, _MOST_CUT_OUTS)), 64, False),
        device,
    )
    _fit_head(network.head, _features(network.to(device), pictures))
    return network


def share_lost(
    network: SecondOpinionNetwork, detector: Detector, images: Sequence[LabelledImage]
) -> float:
    """Of the labelled fruit that scores enough to be picked, how much no longer would."""
    opinion = SecondOpinion(EagerRuntime(network), network.side, float(network.margin))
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
def _features(network: SecondOpinionNetwork, pictures: Iterable[Tensor]) -> Tensor:
    """Sets the INT8 ranges. Every other batch is in INT8, so that the head suits any runtime."""
    pixels = (batch.to(network.ranges.device).permute(0, 3, 1, 2).float() for batch in pictures)
    with observing_ranges(network) as ranges:
        first = [network.backbone(batch) for batch in itertools.islice(pixels, _RANGE_BATCHES)]
    network.ranges.copy_(torch.tensor(list(ranges.values())))
    backbones = itertools.cycle(
        [quantised(network, ranges).get_submodule("backbone"), network.backbone]
    )
    return torch.cat(first + [next(backbones)(batch) for batch in pixels])


def _fit_head(head: nn.Module, features: Tensor) -> None:
    """Fruit has the even rows."""
    optimiser = torch.optim.AdamW(head.train().parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS)
    for rows in torch.randint(len(features), (_STEPS, _BATCH)).to(features.device):
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(head(features[rows])[:, 0], 1.0 - rows % 2).backward()
        optimiser.step()
        schedule.step()
    head.eval()
