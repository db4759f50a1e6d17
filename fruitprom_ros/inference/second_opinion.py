"""A second network's look at each doubtful detection, which can only lower its score.

A detector that is fine-tuned on fruit forgets what faces, flowers and road signs look like. This
is an ImageNet network that was left as it is, with a small head that says whether it sees the crop.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from scipy import special

from fruitprom_ros.arrays import Array
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.inference.runtimes.fallback import root_cause
from fruitprom_ros.limits import check_image_size
from fruitprom_ros.models.card import ModelCard, read_second_opinion

CONTEXT = 1.25  # how much it sees, in sides of the box
# The scores that it checks. The planner's default `confirm_score` picks nothing fainter. Surer
# detections are most of a frame's and seldom false, so they are passed over for speed.
DOUBTFUL = (0.5, 0.99)
_BATCH = 16  # pictures, to bound the memory of a tiled photograph


class SecondOpinion:
    """It runs on the CPU whatever the detector runs on, as it sees only a few small pictures."""

    def __init__(self, graph: Array, side: int, threads: int = 0) -> None:
        """`graph` is the bytes of an ONNX graph from (N, 3, side, side) RGB to (N, 1) log-odds."""
        check_image_size(side, side)
        self.graph, self.side = graph, side
        try:
            self._network = _start(graph, threads)
            answer = self.log_odds([np.zeros((side, side, 3), np.uint8)])
        except (cv2.error, RuntimeError) as error:
            raise InputError(f"cannot run its second opinion: {root_cause(error)}") from None
        if not np.isfinite(answer).all():
            raise InputError("its second opinion's weights hold NaN or infinity")

    @classmethod
    def of(cls, model: Path, threads: int = 0) -> "SecondOpinion | None":
        """The one in a model file, if that has one."""
        side = ModelCard.read(model).second_opinion_size
        with blaming(model):
            graph = read_second_opinion(model)
            return None if graph is None else cls(graph, side, threads)

    def __call__(self, rgb: Array, boxes: Array, scores: Array) -> Array:
        """(N,) calibrated scores, lowered where the box seems to hold something else."""
        scores = scores.copy()
        doubtful = np.flatnonzero((scores >= DOUBTFUL[0]) & (scores < DOUBTFUL[1]))
        for start in range(0, len(doubtful), _BATCH):
            rows = doubtful[start : start + _BATCH]
            evidence = self.log_odds([cut_out(rgb, box, self.side) for box in boxes[rows]])
            lowered = special.expit(special.logit(scores[rows]) + evidence)
            scores[rows] = np.where(evidence >= 0, scores[rows], lowered)
        return scores

    def log_odds(self, pictures: Sequence[Array]) -> Array:
        """(N,) for pictures from `cut_out`."""
        return self._network(np.stack(pictures).transpose(0, 3, 1, 2).astype(np.float32, "C"))[:, 0]


def _start(graph: Array, threads: int) -> Callable[[Array], Array]:
    """OpenCV is slower, and is for a computer on which OpenVINO does not work."""
    with suppress(ImportError, RuntimeError):
        from fruitprom_ros.inference.runtimes.cpu import compile_graph
        from fruitprom_ros.inference.runtimes.openvino_import import openvino

        core = openvino.Core()
        request = compile_graph(core, core.read_model(graph.tobytes()), threads)
        return lambda pictures: request.infer(pictures)[0]
    network = cv2.dnn.readNetFromONNX(graph)

    def run(pictures: Array) -> Array:
        network.setInput(pictures)
        return network.forward()

    return run


def cut_out(rgb: Array, box: Array, side: int) -> Array:
    """(side, side, 3) the square round a box, as far as that lies in the image."""
    centre, reach = (box[:2] + box[2:]) / 2, CONTEXT * (box[2:] - box[:2]).max() / 2
    (x0, y0), (x1, y1) = (centre - reach).clip(0).astype(int), np.ceil(centre + reach).astype(int)
    part = rgb[y0:y1, x0:x1]
    while min(part.shape[:2]) > 2 * side:  # or fine detail would alias
        part = cv2.resize(part, None, fx=0.5, fy=0.5)
    return cv2.resize(part, (side, side))
