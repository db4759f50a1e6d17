"""What 10 to 80 grades are worth: grading_study.py MODEL SPLIT DATASET...

The grower is a dataset's `train` labels. Each draw offers a random half of those photos to
`grade`, answers its questions from the labels, and passes the answers to `calibrate`. The
corrected model is scored on SPLIT. Each photo goes through the network once.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fruitprom_ros.calibration.fitting import (
    DEFAULT_WRONG_PICK_LIMIT,
    calibrated,
    fit_calibration,
    stage_thresholds,
)
from fruitprom_ros.calibration.grading.choosing import choose
from fruitprom_ros.calibration.grading.grades import Grade, Grades
from fruitprom_ros.calibration.grading.regrading import regrade
from fruitprom_ros.calibration.grading.shots import Shot
from fruitprom_ros.calibration.grading.survey import Survey
from fruitprom_ros.camera.frame import Frame
from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.cli.options import print_table
from fruitprom_ros.datasets import LabelledImage, read_dataset
from fruitprom_ros.errors import InputError
from fruitprom_ros.evaluation.metrics.matching import Matches, Results, match_boxes, single_stage
from fruitprom_ros.evaluation.metrics.picking import harvest, picks
from fruitprom_ros.evaluation.metrics.summary import detect_all
from fruitprom_ros.evaluation.metrics.uncertainty import ece
from fruitprom_ros.inference import Detector
from fruitprom_ros.maturity import Calibration, Scale
from fruitprom_ros.models.card import ModelCard

COUNTS, DRAWS, OFFERED = (10, 20, 40, 80), 20, 120


def answers(grades: Grades, images: Sequence[LabelledImage], scale: Scale) -> Iterator[Grade]:
    """A fruit with no label of one stage is a "can't tell"."""
    labels = {str(image.path.absolute()): image.labels for image in images}
    for fruit in grades.fruits:
        _, rows = match_boxes(np.array([fruit.box]), labels[fruit.source].boxes)
        for stage in single_stage(labels[fruit.source].intervals[rows], scale):
            if stage >= 0:
                yield replace(fruit, stage=scale.stages[stage])


def scores(raw: Results, card: ModelCard) -> list[float]:
    """Stage accuracy, ECE, and right and wrong picks and available fruit in the ripest stage."""
    matches = Matches.of(calibrated(raw, card.calibration, card.scale), card.scale)
    fruits, truth, _ = matches.staged()
    right, gates = fruits.stages == truth, card.thresholds[0]
    picked = harvest(matches, gates.window, picks(matches, gates))
    honesty = ece(fruits.stage_probabilities.max(axis=1), right)
    return [right.mean(), honesty, picked.right, picked.wrong, picked.available]


def study(detector: Detector, path: Path, split: str) -> None:
    card, scale = detector.card, detector.card.scale
    uncalibrated = Detector(
        detector.runtime,
        replace(card, calibration=Calibration()),
        detector.settings,
        second_opinion=detector.second_opinion,
    )
    images, surveys, training = read_dataset(path, scale, "train").images, [], []
    for image in images:
        frame = Frame(read_photo(image.path), 0, source=str(image.path))
        training.append((image, uncalibrated(frame.rgb)))
        surveys.append(Survey())
        surveys[-1].add(Shot(frame), calibrated(training[-1:], card.calibration, scale)[0][1])
    held_out = detect_all(uncalibrated, read_dataset(path, scale, split).images)

    runs, refusals = defaultdict(list, none=[scores(held_out, card)]), defaultdict(int)
    limit, window = DEFAULT_WRONG_PICK_LIMIT, card.thresholds[0].window
    for draw in range(DRAWS):
        half = [surveys[i] for i in np.random.default_rng(draw).permutation(len(images))[::2]]
        chosen = choose([each for survey in half for each in survey.candidates], scale, OFFERED)
        grades = Grades.to_ask(chosen, np.concatenate([each.readings for each in half]), detector)
        graded = list(answers(grades, images, scale))
        for count in COUNTS:
            given, corrected = replace(grades, fruits=graded[:count]), card
            try:
                corrected = regrade(given, grades.model, "auto", window, limit, lambda _: None)
            except InputError:  # the farm keeps the model that it had
                refusals[str(count)] += 1
            runs[str(count)].append(scores(held_out, corrected))

    calibration = fit_calibration(Matches.of(training, scale))
    gates = stage_thresholds(Matches.of(calibrated(training, calibration, scale), scale), limit)
    runs["all labels"] = [
        scores(held_out, replace(card, calibration=calibration, thresholds=gates))
    ]
    header = ["accuracy", "worst draw", "ECE", "yield", "wrong picks", "refused"]
    rows = []
    for name, figures in runs.items():
        accuracy, honesty, right, wrong, available = np.mean(figures, axis=0).tolist()
        picking = right / available, wrong / (right + wrong) if right + wrong else None
        rows.append([name, accuracy, min(figures)[0], honesty, *picking, refusals[name]])
    print_table([f"{path.name}/{split}: grades", *header], *rows)


def main(model: str, split: str, *paths: str) -> None:
    detector = Detector.load(model)
    for path in paths:
        study(detector, Path(path), split)


if __name__ == "__main__":
    main(*sys.argv[1:])
