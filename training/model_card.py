"""The model card's figures: model_card.py MODEL SPLIT DATA NO_FRUIT.

DATA holds the five datasets by the names below, and NO_FRUIT photographs with no fruit.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from fruitprom_ros.camera.photos import read_photo
from fruitprom_ros.cli.options import print_table
from fruitprom_ros.datasets import LabelledImage, read_dataset
from fruitprom_ros.evaluation.metrics.average_precision import fruit_ap, stage_ap
from fruitprom_ros.evaluation.metrics.matching import Matches, Results, ap_score, match_boxes
from fruitprom_ros.evaluation.metrics.picking import harvest, picks
from fruitprom_ros.evaluation.metrics.summary import detect_all
from fruitprom_ros.evaluation.metrics.uncertainty import uncertainty_metrics
from fruitprom_ros.fruits import Fruits, box_areas, box_centres
from fruitprom_ros.inference import Detector
from fruitprom_ros.planning import PlannerSettings
from fruitprom_ros.training.data import read_no_fruit
from fruitprom_ros.training.recipe import Recipe

TOMATOES, STRAWBERRIES = ("laboro", "tomatod", "plantfactory", "greenhouse"), ("strawberry",)
CLASSES = ("tomato=unripe..ripe", "peduncle=ignore")
FIRM = PlannerSettings.confirm_score


def accuracy(name: str, results: Results, detector: Detector) -> list[object]:
    scale = detector.card.scale
    fruit, figures = fruit_ap(results), uncertainty_metrics(Matches.of(results, scale))
    stages = stage_ap(results, scale)["AP"] if figures["matched"] else None
    intervals = figures.get("intervals", {})
    return [name, fruit["AP50"], fruit["AP"], stages] + [
        f"{figures[key]:.3f} ({intervals[key][0]:.3f} to {intervals[key][1]:.3f})"
        if key in figures
        else None
        for key in ("accuracy", "ece")
    ]


def picking(matches: Matches, detector: Detector) -> list[list[object]]:
    """Our rule, with the planner's gate on the score, beside the most probable stage."""
    rows, fruits, scale = [], matches.fruits, matches.scale
    is_green = matches.truth.intervals[:, 1] <= scale.edges[0]
    for gates in detector.card.thresholds:
        rules = {
            f"{gates.min_probability:g}, {gates.max_std:g}": picks(matches, gates)
            & (fruits.scores >= FIRM),
            "most probable": scale.spanned(np.array([gates.window]))[0, fruits.stages],
        }
        for name, picked in rules.items():
            result = harvest(matches, gates.window, picked)
            counts = [result.right, result.wrong, (picked & is_green).sum(), result.unmatched]
            rows.append(
                [scale.describe(gates.window), name, *counts, result.wrong_pick_rate, result.yield_]
            )
    return rows


def false_alarms(name: str, images: list[LabelledImage], detector: Detector) -> list[object]:
    """A pick in any of the model's windows counts."""
    fruits = Fruits.concatenate([found for _, found in detect_all(detector, images)])
    fruits = fruits[fruits.scores >= FIRM]
    picked = sum(
        np.logical_and(*gates.gates(fruits.alpha, fruits.beta)).sum()
        for gates in detector.card.thresholds
    )
    return [name, len(images), len(fruits), picked]


def found_at(height: float, images: list[LabelledImage], detector: Detector) -> str:
    """The largest fruit of each image, if large and whole, at `height` px in a 640x480 frame."""
    found = []
    for image in filter(lambda image: len(image.labels), images):
        box = image.labels.boxes[box_areas(image.labels.boxes).argmax()]
        sides, room = box[2:] - box[:2], [image.width, image.height] - box[2:]
        if sides.min() < max(96, 0.7 * sides.max()) or min(*box[:2], *room) < 2:
            continue
        zoom, rgb = height / sides[1], read_photo(image.path)
        shrink = min(zoom, 1)
        rgb = cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        shift = [320, 240] - zoom * box_centres(box)
        frame = cv2.warpAffine(rgb, np.column_stack([np.eye(2) * zoom / shrink, shift]), (640, 480))
        truth = (zoom * box + np.tile(shift, 2)).clip(0, [640, 480] * 2)
        found.append(len(match_boxes(truth[None], detector(frame).boxes)[0]))
    return f"{sum(found)} of {len(found)}"


def main(model: str, split: str, data: str, no_fruit: str) -> None:
    detector = Detector.load(model)
    card = detector.card
    is_tomato = len(card.scale.stages) == 3
    own, other = (TOMATOES, STRAWBERRIES) if is_tomato else (STRAWBERRIES, TOMATOES)
    scale_of = {name: Recipe().scale for name in TOMATOES} | {"strawberry": card.scale}
    sites = {
        name: read_dataset(Path(data, name), scale, split, CLASSES).images
        for name, scale in scale_of.items()
    }
    counting_all = detector.with_min_score(ap_score(card.score_calibration))
    results = {name: detect_all(counting_all, sites[name]) for name in own}
    results["with stages"] = [each for name in own[:3] for each in results[name]]

    print(f"{model} on {detector.runtime.name}")
    print_table(
        ["", "fruit AP50", "fruit AP", "stage AP", "stage accuracy", "ECE"],
        *(accuracy(name, each, detector) for name, each in results.items()),
    )
    print_table(
        ["", "window", "rule", "right", "wrong", "green", "no label", "wrong-pick rate", "yield"],
        *(
            [name, *row]
            for name in (*own[:2], "with stages")
            for row in picking(Matches.of(results[name], card.scale), detector)
        ),
    )
    print_table(
        ["", "images", f"detections over {FIRM}", "picks"],
        false_alarms("no fruit", read_no_fruit(Path(no_fruit), Recipe()).images, detector),
        false_alarms("other crop", [image for name in other for image in sites[name]], detector),
    )
    images = [image for name in own for image in sites[name]]
    print_table(
        ["fruit's height in a 640x480 frame", "found"],
        *([f"{px} px", found_at(px, images, detector)] for px in (12, 24, 456, 576)),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
