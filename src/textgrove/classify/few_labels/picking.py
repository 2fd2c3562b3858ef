"""Choose the texts that are most worth a label."""

import numpy as np

from textgrove.classify.few_labels.pile import Pile
from textgrove.cluster.topics.space import distinct_codes
from textgrove.core.kmeans import spherical_kmeans
from textgrove.core.linear import unit
from textgrove.core.neighbors import search

UNCOVERED = 0.3  # The weight of a text's distance from the labels, beside the doubt about it.
OWN = 1.0  # Once there are labels, the weight of a text's own vector beside its neighbourhood's.


def pick(
    pile: Pile,
    n: int,
    labelled: np.ndarray,
    probabilities: np.ndarray | None = None,
    allowed: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Up to n rows, each at the heart of a cluster, those of the weightiest clusters first.

    Without labels the clusters cover the pile. With them, a text weighs by the doubt in its `probabilities`
    and by its distance from every labelled one. No row shares its point with a labelled row or another pick.

    Parameters
    ----------
    allowed : boolean array of shape (n_texts,), optional
        The rows that may be picked.
    weights : array of shape (n_texts,), optional
        How many documents each text stands for. Copies count, but far less than other texts.
    """
    labelled, point = np.asarray(labelled, np.int64), distinct_codes(pile.codes)[1]
    free = np.flatnonzero(~np.isin(point, point[labelled]) & (True if allowed is None else allowed))
    free = free[np.unique(point[free], return_index=True)[1]]
    if len(free) == 0 or n < 1:
        return free[:0]
    seen = pile.seen
    worth = np.ones(len(free)) if weights is None else 1 + np.log(np.maximum(weights[free], 1))
    points = seen.smoothed[free]
    if len(labelled):
        points = unit(points + OWN * seen.vectors[free])
        need = UNCOVERED * (1 - search(seen.smoothed[free], seen.smoothed[labelled], 1)[1][:, 0])
        if probabilities is not None:
            second, first = np.partition(probabilities[free], -2, axis=1)[:, -2:].T
            need += 1 - first + second
        worth *= np.maximum(need, 1e-3)
    found = spherical_kmeans(points, n, seed=pile.seed, n_init=3, max_iter=20, weights=worth)
    sums = np.zeros_like(found.centers)
    np.add.at(sums, found.labels, seen.vectors[free] * worth[:, None].astype(np.float32))
    typical = np.einsum("ij,ij->i", points, found.centers[found.labels])
    typical += 0.3 * np.einsum("ij,ij->i", seen.vectors[free], unit(sums)[found.labels])
    order = np.lexsort((-typical, found.labels))
    best = order[np.unique(found.labels[order], return_index=True)[1]]
    return free[best[np.argsort(-np.bincount(found.labels, worth), kind="stable")]]
