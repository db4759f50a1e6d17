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
    merged = _leaders(candidates[scores >= min_score])
    logs = np.log(candidates[:, 5:] + 1e-12)
    for start in range(0, len(merged), 256):  # in blocks, to bound the memory of a tiled photo
        block = merged[start : start + 256]
        votes: Array = (box_iou(block[:, :4], boxes) >= VOTER_IOU) * scores
        votes *= votes >= VOTER_SCORE_SHARE * block[:, 4:5]
        total = votes.sum(axis=1, keepdims=True)
        block[:, :4], block[:, 5:] = votes @ boxes / total, np.exp(votes @ logs / total)
    return merged


def _leaders(candidates: Array) -> Array:
    """Non-maximum suppression. OpenCV takes lists faster than arrays."""
    corners, ends, scores = candidates[:, :2], candidates[:, 2:4], candidates[:, 4]
    boxes = np.hstack([corners, ends - corners]).tolist()
    return candidates[
        np.array(cv2.dnn.NMSBoxes(boxes, scores.tolist(), 0, SAME_FRUIT_IOU), np.intp)
    ]
