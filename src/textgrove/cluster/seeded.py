"""k-means that starts from labelled rows."""

from typing import Any, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from textgrove.cluster.kmeans import SphericalKMeans
from textgrove.cluster.parts import read_labels
from textgrove.core.kmeans import cosines
from textgrove.core.pool import indicators
from textgrove.core.rows import Matrix, unit_rows


class SeededKMeans(SphericalKMeans):
    """Spherical k-means with a cluster for each class, started from the mean of its labelled rows.

    The labels only seed it: a labelled row may end in another class's cluster. By our own addition, the final
    centres are matched one to one with the seeds, so two that have drifted past each other change places.

    Parameters
    ----------
    n_clusters : int
        Used only if no row is labelled, which gives plain `SphericalKMeans`.
    max_iter, tol, random_state
        As in `SphericalKMeans`, whose attributes it has.

    Attributes
    ----------
    cluster_classes_ : array of shape (n_clusters_,)
        Each cluster's class, in sorted order; empty if no row is labelled.
    """

    def __init__(
        self, n_clusters: int = 8, *, max_iter: int = 100, tol: float = 1e-3, random_state: Any = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Cluster all the rows. y is -1 or None for an unlabelled one."""
        X = self._checked(X, fitting=True)
        classes, codes = read_labels(y, X.shape[0])
        model = SphericalKMeans(**self.get_params())
        if len(classes):
            rows, norms = unit_rows(X)
            seeds = indicators(codes, len(classes)).T @ rows
            model.set_params(n_clusters=len(classes), init=seeds).fit(X)
            found, order = linear_sum_assignment(cosines(seeds, model.cluster_centers_), maximize=True)
            classes, labels = classes[found], np.argsort(order)[model.labels_] * (norms > 0)
        else:
            labels, order = model.fit(X).labels_, np.arange(model.n_clusters_)
        self.cluster_classes_, self.cluster_centers_ = classes, model.cluster_centers_[order]
        self.labels_, self.inertia_, self.n_iter_ = labels.astype(np.int32), model.inertia_, model.n_iter_
        self.n_clusters_ = self._n_features_out = model.n_clusters_
        return self

    def fit_predict(self, X: Matrix, y: Any = None) -> np.ndarray:
        """Cluster all the rows, and return each one's cluster."""
        return self.fit(X, y).labels_
