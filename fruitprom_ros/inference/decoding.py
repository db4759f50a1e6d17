"""A network's candidates to one answer for each fruit.

Candidates are (N, 5 + M): a box, a score, and then alpha and beta or each stage's probability.
"""

import cv2
import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.fruits import box_iou

SAME_FRUIT_IOU = 0.55
VOTER_IOU = 0.7
VOTER_SCORE_SHARE = 0.6  # of the leader's, so that `min_score` changes no answer that it keeps


def merge_candidates(candidates: Array, min_score: float) -> Array:
    """Keep each fruit's best candidate, averaged with those that agree with it. Best first."""
    boxes, scores = candidates[:, :4], candidates[:, 4]
    corners_and_sides = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dtype=float)
    leaders = cv2.dnn.NMSBoxes(corners_and_sides, scores, min_score, SAME_FRUIT_IOU)  # type: ignore[arg-type]
    merged = candidates[np.array(leaders, np.intp)]
    for start in range(0, len(merged), 256):  # in blocks, to bound the memory of a tiled photo
        block = merged[start : start + 256]
        agrees = (box_iou(block[:, :4], boxes) >= VOTER_IOU) & (
            scores >= VOTER_SCORE_SHARE * block[:, 4:5]
        )
        votes: Array = agrees * scores
        votes /= votes.sum(axis=1, keepdims=True)
        block[:, :4] = votes @ boxes
        block[:, 5:] = np.exp(votes @ np.log(candidates[:, 5:] + 1e-12))
    return merged
