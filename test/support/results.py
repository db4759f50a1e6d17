"""Labelled images with detections, made up from a known model of the errors."""

from pathlib import Path

import numpy as np

from fruitprom_ros.datasets import LabelledImage, Labels
from fruitprom_ros.fruits import Fruits
from fruitprom_ros.maturity import TOMATO_SCALE


def honest_results(images, fruit=8, jitter=0.0, overconfidence=1.0, seed=0):
    """Each fruit's true maturity is drawn from its Beta, which is then made too narrow."""
    rng, results = np.random.default_rng(seed), []
    for index in range(images):
        means, concentrations = (
            rng.beta(0.5, 0.3, fruit).clip(0.02, 0.985),
            rng.uniform(4, 40, fruit),
        )
        alpha, beta = means * concentrations, (1 - means) * concentrations
        stages = TOMATO_SCALE.stage_of(rng.beta(alpha, beta))
        corners = np.column_stack([200 * np.arange(fruit), np.zeros(fruit)])
        boxes = np.hstack([corners, corners + rng.uniform(15, 150, (fruit, 1))])
        labels = Labels(boxes, TOMATO_SCALE.bounds[stages[:, None] + [0, 1]])
        found = boxes + rng.normal(0, 1, boxes.shape) * jitter * boxes[:, 3:]
        alpha, beta = overconfidence * alpha, overconfidence * beta
        fruits = Fruits.in_image(
            found, rng.uniform(0.3, 1, fruit), alpha, beta, TOMATO_SCALE.probabilities(alpha, beta)
        )
        results.append((LabelledImage(Path(f"{index}.jpg"), 200 * fruit, 200, labels), fruits))
    return results
