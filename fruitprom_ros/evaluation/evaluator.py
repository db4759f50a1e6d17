"""A detector against labelled images, for `evaluate` and for a replay with labels."""

from pathlib import Path
from typing import Any

import numpy as np

from fruitprom_ros import maturity
from fruitprom_ros.arrays import Array
from fruitprom_ros.datasets import LabelledImage
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.evaluation.metrics.matching import (
    MATCH_SCORE,
    Matches,
    Results,
    ap_score,
    matched_labels,
)
from fruitprom_ros.evaluation.metrics.picking import judge
from fruitprom_ros.evaluation.metrics.summary import all_metrics
from fruitprom_ros.evaluation.report.page import Evidence, least_probability
from fruitprom_ros.evaluation.report.rows import ReportRows
from fruitprom_ros.evaluation.report.wording import spoken
from fruitprom_ros.fruits import Fruits
from fruitprom_ros.inference import Detector
from fruitprom_ros.maturity import Scale, Thresholds
from fruitprom_ros.planning import PlannerSettings
from fruitprom_ros.rendering.drawing import thumbnail


class Evaluator:
    def __init__(self, detector: Detector, policy: PlannerSettings, cards: int | None = 0) -> None:
        """The first `cards` fruit get a picture, and so does any that could be a wrong pick.

        With None there will be no report, and none does.
        """
        self._detector = detector.with_min_score(ap_score(detector.card.score_calibration))
        self._cards_left = cards
        self.scale, calibrated = detector.card.scale, detector.card.thresholds
        self.thresholds = policy.thresholds(self.scale, calibrated)
        self._other_windows = [each for each in calibrated if each.window != self.thresholds.window]
        self._results: dict[Path, tuple[LabelledImage, Fruits]] = {}
        self._pictures: dict[Path, list[bytes]] = {}

    def __len__(self) -> int:
        return len(self._results)

    @property
    def has_labels(self) -> bool:
        return any(len(image.labels) for image, _ in self._results.values())

    @property
    def windows(self) -> int:
        """How many harvest windows the metrics cover."""
        return 1 + len(self._other_windows)

    def add(self, image: LabelledImage, rgb: Array) -> tuple[LabelledImage, Fruits]:
        """`rgb` shows `image`, at any size. An image that is added again replaces itself."""
        with blaming(image.path):
            fruits = self._detector(rgb)
        zoom = [image.width / rgb.shape[1], image.height / rgb.shape[0]] * 2
        fruits = fruits.replace(boxes=fruits.boxes * zoom)
        if self._cards_left is not None:
            found = fruits[fruits.scores >= MATCH_SCORE]
            shown = self._could_be_wrong_picks(found, image)
            shown[: self._cards_left] = True
            self._cards_left = max(self._cards_left - len(found), 0)
            self._pictures[image.path] = [
                thumbnail(rgb, box / zoom) if is_shown else b""
                for box, is_shown in zip(found.boxes, shown, strict=True)
            ]
        self._results[image.path] = image, fruits
        return image, fruits

    def metrics(self) -> dict[str, Any]:
        if not self.has_labels:
            raise InputError("the images hold no labelled fruit")
        windows = [self.thresholds, *self._other_windows]
        return all_metrics(list(self._results.values()), self.scale, windows)

    def evidence(self, metrics: dict[str, Any]) -> Evidence:
        pictures = [picture for each in self._pictures.values() for picture in each]
        results = list(self._results.values())
        return evidence_of(results, pictures, self.scale, self.thresholds, metrics)

    def _could_be_wrong_picks(self, fruits: Fruits, image: LabelledImage) -> Array:
        """(N,) at some setting of the report's sliders."""
        window = self.thresholds.window
        _, outside = judge(matched_labels(fruits, image), window, self.scale)
        probabilities = maturity.mass(fruits.alpha, fruits.beta, *window)
        return outside & (probabilities >= least_probability(self.thresholds))


def evidence_of(
    results: Results,
    pictures: list[bytes],
    scale: Scale,
    thresholds: Thresholds,
    metrics: dict[str, Any],
) -> Evidence:
    """Every detection beside its label. `pictures` has an entry for each that `Matches` keeps."""
    matches, window = Matches.of(results, scale), thresholds.window
    fruits, truth = matches.fruits, matches.truth
    names = np.array([image.path.name for image, _ in results], object)[truth.images]
    kinds = [*judge(truth.intervals, window, scale), np.isnan(truth.intervals[:, 0])]
    notes = [
        "No label" if np.isnan(low) else f"Labelled {spoken(scale.describe((low, high)))}"
        for low, high in truth.intervals.tolist()
    ]
    rows = ReportRows.of(fruits.alpha, fruits.beta, thresholds, names, pictures).replace(
        notes=np.array(notes, object),
        labels=np.select(kinds, ["inside", "outside", "none"], "coarse"),
        images=truth.images,
    )
    wanted, _ = judge(matches.labels.intervals, window, scale)
    available = np.bincount(matches.labels.images[wanted], minlength=len(results))
    return Evidence(metrics, rows, available)
