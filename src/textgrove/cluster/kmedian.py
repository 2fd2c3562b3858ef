"""The k-median estimator."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from textgrove.cluster.partition import Partition
from textgrove.cluster.parts import read_rows
from textgrove.core.kmedian import kmedian, l1_distances
from textgrove.core.rows import Matrix


class KMedian(Partition):
    """k-median: the least summed L1 distance, with centres that are medians and so resist outliers.

    A centre is zero in each column that most of its rows lack, which for text is nearly all of them.
    Reduce text to dense vectors first, as by `TruncatedSVD`.

    Parameters
    ----------
    n_clusters : int
        Cut down, with a warning, to the number of different rows in X.
    n_init : int
        Restarts, each from rows drawn in proportion to their distance from those before. The best is kept.
    max_iter, tol, random_state
        As in `SphericalKMeans`.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters_, n_features)
    labels_ : int32 array of shape (n_samples,)
    inertia_ : float
        The sum of the distances from each row to its nearest centre.
    n_clusters_, n_iter_ : int
    """

    init = None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 3,
        max_iter: int = 100,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Matrix, y: None = None) -> Self:
        """Cluster the rows of X."""
        settings = self._settings()
        del settings["init"]
        result = kmedian(self._checked(X, fitting=True), **settings)
        self.cluster_centers_ = result.centers
        self._keep(result.labels, result.objective, result.n_iter)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """Each row's nearest centre."""
        return l1_distances(self._checked(X), self.cluster_centers_).argmin(axis=1).astype(np.int32)

    def transform(self, X: Matrix) -> np.ndarray:
        """The L1 distance between each row and each centre, of shape (n_samples, n_clusters_)."""
        return l1_distances(self._checked(X), self.cluster_centers_)

    def score(self, X: Matrix, y: None = None) -> float:
        """Minus the summed distance of the rows from their nearest centres."""
        return -float(l1_distances(self._checked(X), self.cluster_centers_).min(axis=1).sum())

    def _checked(self, X: Matrix, *, fitting: bool = False) -> Matrix:
        return read_rows(self, X, fitting=fitting).astype(np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
