"""Fit scores, then maturity, then thresholds: the one sequence of `train` and `calibrate`."""

from collections.abc import Sequence
from dataclasses import replace

from fruitprom_ros.calibration.fitting import (
    calibrated,
    fit_calibration,
    fit_score_calibration,
    rescored,
    stage_thresholds,
)
from fruitprom_ros.datasets import LabelledImage
from fruitprom_ros.evaluation.metrics.matching import Matches, ap_score
from fruitprom_ros.evaluation.metrics.summary import detect_all
from fruitprom_ros.fruits import ScoreCalibration
from fruitprom_ros.inference import Detector
from fruitprom_ros.maturity import Calibration
from fruitprom_ros.models.card import ModelCard


def calibrate(
    detector: Detector,
    fitting: Sequence[LabelledImage],
    limit: float,
    held_out: Sequence[LabelledImage] = (),
) -> tuple[ModelCard, Matches]:
    """The detector's card, calibrated afresh on `fitting`, and the matches that set its thresholds.

    Those are of `held_out` if there are any. `limit` is the highest share of wrong picks.
    """
    card = replace(detector.card, calibration=Calibration(), score_calibration=ScoreCalibration())
    settings = replace(detector.settings, min_score=ap_score(card.score_calibration))
    # With no second opinion, which works on calibrated scores.
    results = detect_all(Detector(detector.runtime, card, settings), [*fitting, *held_out])
    count, scale = len(fitting), card.scale

    scoring = fit_score_calibration(Matches.of(results[:count], scale))
    card, results = replace(card, score_calibration=scoring), rescored(results, scoring)
    if card.architecture.head != "categorical":
        card = replace(card, calibration=fit_calibration(Matches.of(results[:count], scale)))
        results = calibrated(results, card.calibration, scale)
    matches = Matches.of(results[count:] or results, scale)
    return replace(card, thresholds=stage_thresholds(matches, limit)), matches
