"""From trained weights to a model that can go on a robot."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from torch import nn

from fruitprom_ros.datasets import Dataset, LabelledImage
from fruitprom_ros.evaluation.average_precision import stage_ap
from fruitprom_ros.evaluation.matching import AP_SCORE, Matches, Results
from fruitprom_ros.evaluation.metrics import detect_all
from fruitprom_ros.evaluation.uncertainty import uncertainty_metrics
from fruitprom_ros.inference import Detector, DetectorSettings
from fruitprom_ros.inference.torch_runtimes import EagerRuntime
from fruitprom_ros.learning.calibration import calibrated, fit_calibration, stage_thresholds
from fruitprom_ros.maturity import Scale
from fruitprom_ros.models.card import ModelCard
from fruitprom_ros.models.quantisation import observing_ranges, quantised
from fruitprom_ros.models.storage import load_model, save_model

INT8_AP_LOSS = 0.005
INT8_ECE_RISE = 0.01
_RANGE_IMAGES = 24  # from each dataset


def run_network(network: nn.Module, card: ModelCard, images: Sequence[LabelledImage]) -> Results:
    detector = Detector(EagerRuntime(network), card, DetectorSettings(min_score=AP_SCORE))
    return detect_all(detector, images)


def finish(
    trained: Path,
    destination: Path,
    training: Sequence[Dataset],
    validation: Sequence[LabelledImage],
    say: Callable[[str], None],
) -> None:
    """Add calibration, thresholds for each stage as the window, and INT8 if it holds up."""
    network, card = load_model(trained)
    results, scale = run_network(network, card, validation), card.scale
    if card.architecture.head != "categorical":
        card = replace(card, calibration=fit_calibration(Matches.of(results, scale)))
        results = calibrated(results, card.calibration, scale)
    card = replace(card, thresholds=stage_thresholds(Matches.of(results, scale)))

    if card.architecture.network == "dense":
        with observing_ranges(network) as ranges:
            for dataset in training:
                run_network(
                    network, card, dataset.images[:: 1 + len(dataset.images) // _RANGE_IMAGES]
                )
        ap, ece = _headline(results, scale)
        int8_ap, int8_ece = _headline(
            run_network(quantised(network, ranges), card, validation), scale
        )
        holds = ap - int8_ap <= INT8_AP_LOSS and int8_ece - ece <= INT8_ECE_RISE
        say(
            f"INT8 takes stage AP from {ap:.3f} to {int8_ap:.3f} and ECE from {ece:.3f} to "
            f"{int8_ece:.3f}, so CPUs will run this model in {'INT8' if holds else 'float32'}."
        )
        card = replace(card, int8_ranges=ranges if holds else {})
    save_model(destination, network, card)


def _headline(results: Results, scale: Scale) -> tuple[float, float]:
    ece = uncertainty_metrics(Matches.of(results, scale)).get("ece", 0.0)
    return stage_ap(results, scale)["AP"] or 0.0, ece
