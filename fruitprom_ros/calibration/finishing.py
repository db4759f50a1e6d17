"""From trained weights to a model that can go on a robot."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from torch import nn

from fruitprom_ros.calibration.int8 import eager_detector, int8_ranges
from fruitprom_ros.calibration.sequence import calibrate
from fruitprom_ros.datasets import Dataset
from fruitprom_ros.models.card import ModelCard


def finish(
    network: nn.Module,
    card: ModelCard,
    training: Sequence[Dataset],
    validation: Sequence[Dataset],
    limit: float,
    say: Callable[[str], None],
) -> ModelCard:
    """Add calibration, thresholds for each stage as the window, and INT8 if it holds up."""
    images = [image for dataset in validation for image in dataset.images]
    card, _ = calibrate(eager_detector(network, card), images, limit)
    if card.architecture.network in ("dense", "dense-light"):
        card = replace(card, int8_ranges=int8_ranges(network, card, training, images, say))
    return card
