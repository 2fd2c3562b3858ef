"""Cluster inside each class, and classify into the clusters."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.metaestimators import available_if
from threadpoolctl import threadpool_limits

from textgrove.classify.base import PartlyLabelled, class_scores, train
from textgrove.cluster.parts import prepared, read_labels, read_rows
from textgrove.core.rows import Matrix


class ClusterInsideClasses(PartlyLabelled):
    """Clustering inside classes (Fradkin): train on each class's clusters, and map the winner back.

    It lets a linear model fit a class that lies in several places. The method is supervised, so -1 is a
    class like any other; rows whose label is missing (None, NaN) are left out.

    Parameters
    ----------
    estimator : classifier, optional
        By default a linear SVM.
    n_clusters : int
        For each class. One with fewer different rows gets fewer.
    random_state : int, RandomState or None
        Seeds each part whose own is None.
    clusterer : estimator, optional
        It is given `n_clusters`. By default Euclidean `KMeans`, as in the paper; `SphericalKMeans` goes by
        cosine.

    Attributes
    ----------
    estimator_ : classifier
        Of the subclasses. See also `PartlyLabelled`.
    subclasses_ : int array of shape (n_samples,)
        Each row's subclass, or -1 for an unlabelled row.
    subclass_classes_ : array of shape (n_subclasses,)
        Each subclass's class.
    """

    def __init__(
        self, estimator: Any = None, n_clusters: int = 4, random_state: Any = 0, *, clusterer: Any = None
    ) -> None:
        self.estimator = estimator
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.clusterer = clusterer

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Matrix) -> np.ndarray:
        """The probability of each class's likeliest subclass, scaled to add up to 1. The rule is ours."""
        X = read_rows(self, X)
        best = self._best(self.estimator_.predict_proba(X))
        return best / best.sum(axis=1, keepdims=True)

    def _labels(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        return read_labels(y, n_rows, minus_one_is_class=True)

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        self.subclasses_ = np.full(len(codes), -1)
        owners: list[int] = []
        # KMeans adds up its threads' sums in the order in which they finish.
        with threadpool_limits(1, "openmp"), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Of a class with too few different rows.
            for code in range(len(self.classes_)):
                parts = self._divide(X[codes == code])
                self.subclasses_[codes == code] = len(owners) + parts
                owners += [code] * (parts.max() + 1)
        self._owners = np.array(owners)
        self.subclass_classes_ = self.classes_[self._owners]
        self.estimator_ = train(self.estimator, X, self.subclasses_, self.random_state)

    def _divide(self, X: Matrix) -> np.ndarray:
        """The subclass, from 0, of each of one class's rows."""
        k = min(self.n_clusters, X.shape[0])
        if k == 1:
            return np.zeros(X.shape[0], int)
        clusterer = prepared(
            KMeans(n_init=3) if self.clusterer is None else self.clusterer, self.random_state, k
        )
        return np.unique(clusterer.set_params(n_clusters=k).fit_predict(X), return_inverse=True)[1]

    def _winners(self, X: Matrix) -> np.ndarray:
        return self._owners[self.estimator_.predict(X)]

    def _scores(self, X: Matrix) -> np.ndarray:
        return self._best(class_scores(self.estimator_, X))

    def _best(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(scores, np.unique(self._owners, return_index=True)[1], axis=1)
