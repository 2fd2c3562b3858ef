"""Spread labels over the graph of nearest neighbours."""

from numbers import Integral, Real

import numpy as np
import scipy.sparse as sp
from sklearn import config_context, semi_supervised
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_scalar

from textgrove.classify.base import PartlyLabelled
from textgrove.cluster.parts import read_rows
from textgrove.core.neighbors import nearest_neighbors, search
from textgrove.core.rows import Matrix, unit_rows


class LabelSpreading(PartlyLabelled):
    """Label spreading (Zhou et al. 2003): F = alpha S F + (1 - alpha) Y, for the normalised affinity S.

    scikit-learn's `LabelSpreading` does the spreading. The graph is ours, and suits text: each row is linked
    to its nearest neighbours by cosine, both ways, and a link weighs its cosine if that is positive. A new
    row takes the weighted mean of its neighbours' distributions. One that no label reaches takes the
    labelled rows' class ratio.

    Parameters
    ----------
    n_neighbors : int
    alpha : float
        Between 0 and 1. The higher it is, the further the labels spread.

    Attributes
    ----------
    affinity_ : CSR array of shape (n_samples, n_samples)
        See also `PartlyLabelled`.
    label_distributions_ : array of shape (n_samples, n_classes)
        F, with rows that add up to 1, or to 0 where no label reaches.
    """

    def __init__(self, n_neighbors: int = 15, *, alpha: float = 0.9) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Each class's share of the labels that reach each row."""
        return self._scores(read_rows(self, X))

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        check_scalar(self.alpha, "alpha", Real, min_val=0, max_val=1, include_boundaries="neither")
        self._rows = unit_rows(X)[0]
        self._ratio = np.bincount(codes[codes >= 0]) / np.count_nonzero(codes >= 0)
        links = self._links(None)
        self.affinity_ = links.maximum(links.T)
        spreader = semi_supervised.LabelSpreading(
            lambda *_: self.affinity_, alpha=self.alpha, max_iter=100_000, tol=1e-6
        )
        self.label_distributions_ = spreader.fit(codes[:, None], codes).label_distributions_

    def _links(self, X: Matrix | None) -> sp.csr_array:
        """Weighted links to the fitted rows from those of X or, for None, from each other."""
        known = self._rows
        k = min(self.n_neighbors, known.shape[0] - (X is None))
        rows = None if X is None else unit_rows(X)[0]
        if sp.issparse(known) or sp.issparse(rows):
            with config_context(working_memory=64):
                distances, neighbors = NearestNeighbors(metric="cosine").fit(known).kneighbors(rows, k)
            cosines = 1 - distances
        else:
            neighbors, cosines = nearest_neighbors(known, k) if rows is None else search(rows, known, k)
        weights, starts = np.maximum(cosines, 0, dtype=np.float64), np.arange(len(neighbors) + 1) * k
        return sp.csr_array((weights.ravel(), neighbors.ravel(), starts), (len(neighbors), known.shape[0]))

    def _scores(self, X: Matrix) -> np.ndarray:
        return self._shares(self._links(X) @ self.label_distributions_)

    def _transduce(self, X: Matrix, rows: np.ndarray) -> np.ndarray:
        return self._shares(self.label_distributions_[rows]).argmax(axis=1)

    def _shares(self, amounts: np.ndarray) -> np.ndarray:
        amounts = np.where(amounts.any(axis=1, keepdims=True), amounts, self._ratio)
        return amounts / amounts.sum(axis=1, keepdims=True)
