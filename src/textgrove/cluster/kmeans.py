"""The spherical k-means estimator."""

from typing import Any, Self

import numpy as np

from textgrove.cluster.partition import Partition
from textgrove.core.kmeans import cosines, nearest_centers, spherical_kmeans
from textgrove.core.rows import Matrix


class SphericalKMeans(Partition):
    """k-means by cosine, for sparse or dense rows of any length. Zero rows get label 0.

    Parameters
    ----------
    n_clusters : int
        Cut down, with a warning, to the number of different directions in X.
    n_init : int
        Restarts, each seeded by greedy k-means++. The one of least inertia is kept.
    max_iter : int
    tol : float
        Stop after an iteration that moves no more than this share of the rows.
    init : centres of shape (n_clusters, n_features) or labels of shape (n_samples,), optional
        Where a single run starts.
    random_state : int, RandomState or None

    Attributes
    ----------
    cluster_centers_ : float32 array of shape (n_clusters_, n_features)
        Of unit length.
    labels_ : int32 array of shape (n_samples,)
    inertia_ : float
        The sum of 1 - cosine between each non-zero row and its centre.
    n_clusters_, n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 1,
        max_iter: int = 100,
        tol: float = 1e-3,
        init: Matrix | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.random_state = random_state

    def fit(self, X: Matrix, y: None = None) -> Self:
        """Cluster the rows of X."""
        result = spherical_kmeans(self._checked(X, fitting=True), **self._settings())
        self.cluster_centers_ = result.centers
        self._keep(result.labels, result.objective, result.n_iter)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """Each row's closest centre."""
        return nearest_centers(self._checked(X), self.cluster_centers_)[0]

    def transform(self, X: Matrix) -> np.ndarray:
        """1 - cosine between each row and each centre, as float32 of shape (n_samples, n_clusters_)."""
        return np.maximum(1 - cosines(self._checked(X), self.cluster_centers_), 0)

    def score(self, X: Matrix, y: None = None) -> float:
        """Minus the summed distance of the rows from their closest centres."""
        return float((nearest_centers(self._checked(X), self.cluster_centers_)[1] - 1).sum(dtype=np.float64))
