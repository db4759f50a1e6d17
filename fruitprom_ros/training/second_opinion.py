"""Teaching an ImageNet network to tell the crop from what fools a trained detector."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.datasets import Dataset, LabelledImage
from fruitprom_ros.errors import blaming
from fruitprom_ros.evaluation.metrics.matching import match_boxes
from fruitprom_ros.evaluation.metrics.summary import detect_all
from fruitprom_ros.inference import Detector
from fruitprom_ros.inference.runtimes.eager import EagerRuntime
from fruitprom_ros.inference.second_opinion import DOUBTFUL, SecondOpinion
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork
from fruitprom_ros.planning import PlannerSettings
from fruitprom_ros.training.augment.cut_outs import CutOuts
from fruitprom_ros.training.augment.sources import Sources
from fruitprom_ros.training.data import TrainingData
from fruitprom_ros.training.loading import batches
from fruitprom_ros.training.mining import false_detections
from fruitprom_ros.training.recipe import Recipe
from fruitprom_ros.training.second_opinion_fitting import fit_head, tune
from fruitprom_ros.training.second_opinion_teaching import teach

LEAST_FRUIT = 50  # that the detector finds in the training images
MOST_LOST = 0.25  # of the fruit that it is sure of in validation
_HEAD_CUT_OUTS_PER_FRUIT, _MOST_HEAD_CUT_OUTS = 30, 20_000
_STEPS_PER_FRUIT, _BATCH = 2, 64
_MINING_SCORE, _MINED_SHARE = 0.01, 0.6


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
        ).to(device)
    sources = Sources(recipe, found, rendered, data.negatives)
    faint, saved = detector.with_min_score(_MINING_SCORE), folder / "mined-at-the-end.json"
    sources.add_mined(false_detections(faint, data.negatives, saved, _MINED_SHARE))

    torch.manual_seed(recipe.seed)
    cut_outs = CutOuts(sources, network.side, recipe.seed)
    indices = itertools.count()

    def drawn(count: int) -> Iterable[Tensor]:
        rows = [list(itertools.islice(indices, _BATCH)) for _ in range(count)]
        return batches(cut_outs, rows, device)

    if recipe.second_opinion_lessons >= _BATCH:
        teach(network, drawn(recipe.second_opinion_lessons // _BATCH))
    fit_head(network, drawn(min(_HEAD_CUT_OUTS_PER_FRUIT * count, _MOST_HEAD_CUT_OUTS) // _BATCH))
    if steps := min(_STEPS_PER_FRUIT * count, recipe.second_opinion_steps):
        tune(network, drawn(steps), steps)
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
