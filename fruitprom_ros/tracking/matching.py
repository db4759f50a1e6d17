"""Pairing two sets of points, in time that grows little faster than their number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from fruitprom_ros.arrays import Array, lengths

Pairs = tuple[Array, Array]  # indices into the first set, and into the second
NO_PAIRS: Pairs = (np.empty(0, int), np.empty(0, int))

_CANDIDATES = 4  # the nearest points, of which one may be the partner
_QUICKER_THAN_A_TREE = 5000  # pairs
_SUNK_IN = 0.6  # of the distance at which two fruit touch
_PROPOSERS, _HYPOTHESES, _SAMPLES = 5, 400, 24  # for RANSAC


def nearest(seen: Array, known: Array) -> Array:
    """(N, K) the indices of the `known` points (M, D) that lie nearest to each of `seen` (N, D)."""
    if len(known) <= _CANDIDATES:
        return np.broadcast_to(np.arange(len(known)), (len(seen), len(known)))
    if len(seen) * len(known) <= _QUICKER_THAN_A_TREE:
        return cdist(seen, known, "sqeuclidean").argpartition(_CANDIDATES)[:, :_CANDIDATES]
    return cKDTree(known, balanced_tree=False).query(seen, _CANDIDATES)[1]


def assign(seen: Array, known: Array, cost: Callable[[Array], Array]) -> Pairs:
    """The cheapest pairs. `cost` maps candidates (N, K) to costs, where 1 or more is no pair."""
    if not (len(seen) and len(known)):
        return NO_PAIRS
    candidates = nearest(seen, known)
    costs = cost(candidates)
    inside = costs < 1
    rows, columns = inside.nonzero()[0], candidates[inside]
    if len(set(rows.tolist())) == len(set(columns.tolist())) == len(rows):
        return rows, columns
    # Each row also gets a column of its own, which stands for no partner. Zero would be no edge.
    every = np.arange(len(seen))
    weights = np.append(costs[inside], np.ones(len(seen))) + 1
    graph = csr_matrix((weights, (np.append(rows, every), np.append(columns, len(known) + every))))
    rows, columns = min_weight_full_bipartite_matching(graph)
    return rows[columns < len(known)], columns[columns < len(known)]


def clashes(first: Array, diameters: Array, second: Array, second_diameters: Array) -> Pairs:
    """Centres (N, 3) and (M, 3) that are too close to be two solid fruit."""
    if len(first) * len(second) <= _QUICKER_THAN_A_TREE:
        touching = (diameters[:, None] + second_diameters) / 2
        return np.nonzero(cdist(first, second) < _SUNK_IN * touching)  # type: ignore[return-value]
    candidates = nearest(first, second)
    touching = (diameters[:, None] + second_diameters[candidates]) / 2
    clash = lengths(first[:, None] - second[candidates]) < _SUNK_IN * touching
    return clash.nonzero()[0], candidates[clash]


@dataclass(frozen=True)
class Consensus:
    shift: Array  # (D,)
    inliers: Array  # the known points that it lays on a seen one
    share: float  # of the seen points that it explains
    gain: int  # inliers more than with no shift


def common_shift(seen: Array, radii: Array, known: Array, reach: float, guess: Array) -> Consensus:
    """The move, up to `reach` or by `guess` (D,), that lays most `known` points on `seen` ones.

    It is RANSAC over translations. Points are (N, D + 1): the last coordinate is a look that must
    agree, and is not shifted.
    """
    shifts = (seen[:: 1 + len(seen) // _PROPOSERS, None] - known).reshape(-1, seen.shape[1])
    sizes = lengths(shifts)
    shifts = shifts[np.argsort(sizes)[: min((sizes < reach).sum(), _HYPOTHESES)], :-1]
    shifts = np.pad(np.vstack([np.zeros_like(guess), guess, shifts]), ((0, 0), (0, 1)))

    every = 1 + len(seen) // _SAMPLES
    distances, partners = cKDTree(known).query(seen[::every] - shifts[:, None])
    fits = distances < 0.5 * radii[::every]
    counts = fits.sum(axis=1)
    best = counts.argmax()
    inliers = partners[best, fits[best]]
    offsets = seen[::every][fits[best]] - known[inliers]
    shift = offsets.sum(axis=0)[:-1] / max(len(inliers), 1)
    return Consensus(shift, inliers, float(fits[best].mean()), int(counts[best] - counts[0]))
