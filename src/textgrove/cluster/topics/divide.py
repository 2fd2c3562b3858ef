"""Divide one set of documents into topics: small clusters, merged, cut and polished."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from textgrove.cluster.topics.evidence import DIRECTION_WEIGHT, discriminant_scores, vote_scores, word_scores
from textgrove.core.graph import Modularity, contract, modularities, smooth, walk
from textgrove.core.kmeans import spherical_kmeans
from textgrove.core.linear import product, unit
from textgrove.core.merge import Directions, agglomerate, cut
from textgrove.core.sums import group_sums
from textgrove.text.weighting import document_frequencies

SMOOTHING_STEPS = 7
SIZE_PRIOR = 0.025


class Division:
    """Every way to divide some documents, from one topic to `pieces` of them.

    Parameters
    ----------
    vectors : float32 array of shape (n, n_dimensions), with distinct unit rows
    words : CSR array of shape (n, n_terms)
    links : symmetric CSR array of shape (n, n)

    Attributes
    ----------
    modularity : Modularity
        How well each number of topics keeps neighbours together, as a mean over the tries.
    """

    def __init__(
        self,
        vectors: np.ndarray,
        words: sp.csr_array,
        links: sp.csr_array,
        pieces: int,
        seed: int,
        tries: int = 1,
    ) -> None:
        self.vectors, self.links = vectors, links
        self.words = words[:, np.flatnonzero(document_frequencies(words))]
        smoothed = smooth(vectors, links, SMOOTHING_STEPS)
        # A trace of each document's own vector keeps it apart from others with the same neighbours.
        self.smoothed = unit(smoothed - smoothed.mean(axis=0) + 0.01 * (vectors - vectors.mean(axis=0)))
        self.pieces = [
            spherical_kmeans(self.smoothed, pieces, seed=seed + i, max_iter=6).labels for i in range(tries)
        ]
        self.joins, modularity = zip(*map(self.merged, self.pieces), strict=True)
        self.modularity = Modularity(*np.mean(modularity, axis=0))

    def merged(self, labels: np.ndarray) -> tuple[np.ndarray, Modularity]:
        """The order in which clusters join, and the modularity at each number of them."""
        k = labels.max() + 1
        joins = agglomerate(Directions(group_sums(self.smoothed, labels, k), np.bincount(labels), SIZE_PRIOR))
        return joins, modularities(contract(self.links, labels, k), joins)

    def labels(self, k: int, smallest: int = 1) -> np.ndarray:
        """Each document's topic, of k at most. One with under `smallest` documents is shared out."""
        cuts = [cut(joins, k)[pieces] for joins, pieces in zip(self.joins, self.pieces, strict=True)]
        if cuts[0].max() == 0:
            return cuts[0]
        best = max((_reassign(labels, self._by_direction, 4) for labels in cuts), key=self._worth)
        labels = _reassign(best, self._by_everything, 3)
        sizes = np.bincount(labels)
        kept = sizes >= min(smallest, sizes.max())
        if kept.all():
            return labels
        others = self._by_direction(labels)[:, kept].argmax(axis=1)
        return np.where(kept[labels], kept.cumsum()[labels] - 1, others)

    def _sums(self, labels: np.ndarray) -> np.ndarray:
        return group_sums(self.smoothed, labels, labels.max() + 1)

    def _worth(self, labels: np.ndarray) -> float:
        """The objective that the merges keep high."""
        sizes = np.bincount(labels)
        return np.linalg.norm(self._sums(labels), axis=1).sum() + SIZE_PRIOR * sizes @ np.log(sizes)

    def _by_direction(self, labels: np.ndarray) -> np.ndarray:
        cosines = product(self.smoothed, unit(self._sums(labels)).T)
        return cosines + SIZE_PRIOR / 2 * np.log(np.bincount(labels), dtype=np.float32)

    def _by_everything(self, labels: np.ndarray) -> np.ndarray:
        k = labels.max() + 1
        sums = group_sums(self.words, labels, k)
        return (
            word_scores(self.words, sums, sums.sum(axis=1), sums.shape[1], labels)
            + vote_scores(group_sums(walk(self.links).T, labels, k).T.toarray())
            + DIRECTION_WEIGHT * self._by_direction(labels)
            + discriminant_scores(self.vectors, labels, k)
        )


def _reassign(labels: np.ndarray, score: Callable[[np.ndarray], np.ndarray], passes: int) -> np.ndarray:
    """Move every row to its best cluster, up to `passes` times. A cluster that all would leave stays."""
    for _ in range(passes):
        scores = score(labels)
        moved = scores.argmax(axis=1)
        while not (sizes := np.bincount(moved, minlength=scores.shape[1])).all():
            moved = np.where(sizes[labels] == 0, labels, moved)
        if np.array_equal(moved, labels):
            break
        labels = moved
    return labels
