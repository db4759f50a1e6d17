"""Calibrating a finished model to a user's own labelled images."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fruitprom_ros.datasets import LabelledImage
from fruitprom_ros.errors import InputError
from fruitprom_ros.evaluation.matching import MATCH_SCORE, Matches
from fruitprom_ros.evaluation.metrics import detect_all
from fruitprom_ros.evaluation.picking import harvest, picks
from fruitprom_ros.inference import Detector
from fruitprom_ros.learning.calibration import (
    calibrated,
    empirical_thresholds,
    fit_calibration,
    stage_thresholds,
)
from fruitprom_ros.learning.certification import RISK, TooFewLabels, certify
from fruitprom_ros.maturity import Calibration, Interval
from fruitprom_ros.models.card import ModelCard, fingerprint

_MIN_IMAGES = 3


def recalibrate(
    detector: Detector,
    images: Sequence[LabelledImage],
    window: Interval,
    limit: float,
    certified: bool,
    say: Callable[[str], None],
) -> ModelCard:
    """The detector's card, with a new calibration and thresholds for `window` first.

    To certify, the first third of the images by name fits the calibration, and the rest tests it.
    """
    card, scale = detector.card, detector.card.scale
    if card.architecture.head == "categorical":
        raise InputError("a categorical model has no Beta to calibrate")
    distinct = {fingerprint(image.path): image for image in sorted(images, key=lambda i: i.path)}
    used = set(card.seen_images) if certified else set()
    usable = [image for mark, image in distinct.items() if mark not in used]
    spent = (
        f"{len(images) - len(usable)} of the {len(images)} images are copies, or trained or "
        "selected this model"
    )
    if len(usable) < _MIN_IMAGES:
        raise InputError(f"too few images are left: {spent}")
    if len(usable) < len(images):
        say(f"Left out: {spent}.")

    raw = Detector(detector.runtime, replace(card, calibration=Calibration()), detector.settings)
    results = detect_all(raw.with_min_score(MATCH_SCORE), usable)
    third = len(results) // 3
    fitting, testing = (results[:third], results[third:]) if certified else (results, results)
    calibration = fit_calibration(Matches.of(fitting, scale))
    matches = Matches.of(calibrated(testing, calibration, scale), scale)
    try:
        gates = (certify if certified else empirical_thresholds)(matches, window, limit)
    except TooFewLabels as error:
        raise InputError(
            f"{len(usable)} images are too few to certify {limit:.1%}: it needs about "
            f"{error.times * len(usable)} like these. --empirical fits thresholds with no promise"
        ) from None

    result = harvest(matches, window, picks(matches, gates))
    say(
        f"For {scale.describe(window)}: pick at probability {gates.min_probability:g} and spread "
        f"{gates.max_std:g}. On {len(testing)} images that makes {result.right} right and "
        f"{result.wrong} wrong picks, a yield of {result.yield_:.0%}."
    )
    promise = f"wrong picks stay under {limit:.1%}, with {1 - RISK:.0%} confidence"
    say(f"Certified: {promise}." if certified else "These thresholds are uncertified.")
    others = (each for each in stage_thresholds(matches, limit) if each.window != window)
    seen = tuple(sorted({*card.seen_images, *distinct}))
    return replace(card, calibration=calibration, thresholds=(gates, *others), seen_images=seen)
