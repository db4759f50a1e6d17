"""A second network's look at each doubtful detection, which can only lower its score.

A detector that is fine-tuned on fruit forgets what faces, flowers and road signs look like. This
is an ImageNet network that was left as it is, with a small head that says whether it sees the crop.
"""

from pathlib import Path

import cv2
import numpy as np
from scipy import special

from fruitprom_ros.arrays import Array
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.models.card import read_second_opinion

SIDE = 64  # px, of its input
CONTEXT = 1.25  # how much it sees, in sides of the box
# The scores that it checks. Fainter detections are never picked, and surer ones were never false
# in validation.
DOUBTFUL = (0.5, 0.99)


class SecondOpinion:
    """It runs on the CPU whatever the detector runs on, as it sees only a few small pictures."""

    def __init__(self, graph: Array) -> None:
        """`graph` is the bytes of an ONNX graph from (1, 3, SIDE, SIDE) RGB to log-odds."""
        try:
            self._network = cv2.dnn.readNetFromONNX(graph)
            answer = self.log_odds(np.zeros((SIDE, SIDE, 3), np.uint8))
        except cv2.error as error:
            raise InputError(f"OpenCV cannot run its second opinion: {error.err}") from None
        if not np.isfinite(answer):
            raise InputError("its second opinion's weights hold NaN or infinity")

    @classmethod
    def of(cls, model: Path) -> "SecondOpinion | None":
        """The one in a model file, if that has one."""
        with blaming(model):
            graph = read_second_opinion(model)
            return None if graph is None else cls(graph)

    def __call__(self, rgb: Array, boxes: Array, scores: Array) -> Array:
        """(N,) calibrated scores, lowered where the box seems to hold something else."""
        scores = scores.copy()
        for row in np.flatnonzero((scores >= DOUBTFUL[0]) & (scores < DOUBTFUL[1])):
            if (evidence := self.log_odds(cut_out(rgb, boxes[row]))) < 0:
                scores[row] = special.expit(special.logit(scores[row]) + evidence)
        return scores

    def log_odds(self, picture: Array) -> float:
        self._network.setInput(cv2.dnn.blobFromImage(picture))
        return float(self._network.forward().item())


def cut_out(rgb: Array, box: Array) -> Array:
    """(SIDE, SIDE, 3) the square round a box, as far as that lies in the image."""
    centre, reach = (box[:2] + box[2:]) / 2, CONTEXT * (box[2:] - box[:2]).max() / 2
    (x0, y0), (x1, y1) = (centre - reach).clip(0).astype(int), np.ceil(centre + reach).astype(int)
    part = rgb[y0:y1, x0:x1]
    while min(part.shape[:2]) > 2 * SIDE:  # or fine detail would alias
        part = cv2.resize(part, None, fx=0.5, fy=0.5)
    return cv2.resize(part, (SIDE, SIDE))
