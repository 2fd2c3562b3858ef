"""The bisecting k-means estimator."""

from typing import Any, Self

import numpy as np

from textgrove.cluster.kmeans import SphericalKMeans
from textgrove.core.kmeans import cosines, nearest_centers, spherical_kmeans
from textgrove.core.rows import Matrix, unit_rows
from textgrove.core.split import descend, split
from textgrove.core.sums import group_sums


class BisectingKMeans(SphericalKMeans):
    """Bisecting k-means (Steinbach, Karypis and Kumar 2000): divide the largest leaf by 2-means, and repeat.

    It goes by cosine. With the same seed, k + 1 clusters refine k. Zero rows get label 0 and are in no leaf.

    Parameters
    ----------
    n_clusters, max_iter, tol, random_state
        As in `SphericalKMeans`, whose attributes it has.
    n_init : int
        Restarts of each 2-means.

    Attributes
    ----------
    tree_ : Tree
        Its first 2k - 1 nodes are the tree for k clusters.
    cluster_nodes_ : int array of shape (n_clusters_,)
        Each cluster's leaf of `tree_`.
    node_centers_ : float32 array of shape (n_nodes, n_features)
    """

    init = None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 5,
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
        X, settings = self._checked(X, fitting=True), self._settings()
        k, (units, norms) = settings.pop("k"), unit_rows(X)
        centers, iterations = [unit_rows(units.sum(axis=0)[None])[0][0]], [1]

        def divide(rows: np.ndarray) -> np.ndarray | None:
            halves = spherical_kmeans(X[rows], 2, **settings)
            if len(halves.centers) < 2:
                return None
            centers.extend(halves.centers)
            iterations.append(halves.n_iter)
            return halves.labels

        self.tree_ = tree = split(norms > 0, divide, k)
        self.node_centers_ = np.array(centers)
        self.cluster_nodes_ = np.setdiff1d(np.arange(len(centers)), tree.parents)
        self.cluster_centers_ = self.node_centers_[self.cluster_nodes_]
        labels = np.searchsorted(self.cluster_nodes_, tree.leaves).astype(np.int32)
        fit = (group_sums(units, labels, len(self.cluster_nodes_)) * self.cluster_centers_).sum(dtype=float)
        self._keep(labels, max(float(np.count_nonzero(norms) - fit), 0.0), max(iterations))
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """The cluster that each row reaches from the root, taking the closer half at each node."""
        return self._descend(self._checked(X))

    def score(self, X: Matrix, y: None = None) -> float:
        """Minus the summed distance of the rows from the centres of the clusters that they reach."""
        X = self._checked(X)
        fits = np.take_along_axis(cosines(X, self.cluster_centers_), self._descend(X)[:, None], axis=1)
        return float((fits - 1).sum(dtype=np.float64))

    def _descend(self, X: Matrix) -> np.ndarray:
        leaves = descend(
            self.tree_, X.shape[0], lambda rows, nodes: nearest_centers(X[rows], self.node_centers_[nodes])[0]
        )
        return (np.searchsorted(self.cluster_nodes_, leaves) * (unit_rows(X)[1] > 0)).astype(np.int32)
