"""Make training labels out of clusters."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from textgrove.classify.base import PartlyLabelled, class_scores, train
from textgrove.cluster.kmeans import SphericalKMeans
from textgrove.cluster.parts import prepared, read_labels, read_rows
from textgrove.core.pool import indicators
from textgrove.core.rounds import surest
from textgrove.core.rows import Matrix


class ClusterThenLabel(PartlyLabelled):
    """Cluster all the rows, label the unlabelled ones nearest each centre, and train a classifier.

    With the defaults and no labels this is an SVM on cluster ids (Li et al. 2004). `SeededKMeans` and
    `TransductiveSVM` give CBC (Zeng et al. 2003). `KMedian`, an oracle and the 1-norm `TransductiveSVM` give
    CVS3VM (Fung and Mangasarian 2001).

    The chosen rows take the oracle's answers, if `fit` is given one. Otherwise they take the class that
    seeded their cluster or, by our own design, the one that most of its labelled rows have; in a cluster with
    no labelled row, or a tie, they stay unlabelled. If no row is labelled, the classes are the cluster ids.

    Parameters
    ----------
    clusterer : estimator whose `transform` gives distances, optional
        If its `n_clusters` is None, it makes a cluster for each class, as does the default `SphericalKMeans`.
    estimator : classifier, optional
        By default a linear SVM. A semi-supervised one also gets the rows that stay unlabelled.
    nearest : int or float
        How many unlabelled rows to choose in each cluster; a float is a share of them, rounded up.
    random_state : int, RandomState or None
        Seeds each part whose own is None.

    Attributes
    ----------
    clusterer_, estimator_ : estimators
        See also `PartlyLabelled`.
    chosen_ : int array
        The rows chosen.
    """

    def __init__(
        self, clusterer: Any = None, estimator: Any = None, *, nearest: float = 1.0, random_state: Any = 0
    ) -> None:
        self.clusterer = clusterer
        self.estimator = estimator
        self.nearest = nearest
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any = None, oracle: Callable[[np.ndarray], Any] | None = None) -> Self:
        """Learn from all the rows. y is -1 or None for an unlabelled one.

        `oracle` is called once with the numbers of the chosen rows, and returns a label for each, or None.
        """
        X = read_rows(self, X, fitting=True)
        classes, codes = read_labels(y, X.shape[0])
        default: Any = SphericalKMeans(n_init=5, random_state=None).set_params(n_clusters=None)
        clusterer = default if self.clusterer is None else self.clusterer
        self.clusterer_ = prepared(clusterer, self.random_state, len(classes)).fit(X, codes)
        clusters = self.clusterer_.labels_
        self.chosen_ = chosen = self._choose(X, clusters, np.flatnonzero(codes < 0))
        if oracle is not None:
            answers = np.asarray(oracle(chosen.copy()), object)
            if answers.shape != chosen.shape:
                raise ValueError(
                    f"The oracle must return {len(chosen)} labels, one for each row it is given."
                )
            labels = np.append(classes.astype(object), -1)[codes]
            labels[chosen] = answers
            return self._learn(X, *read_labels(labels, len(labels)))
        if not len(classes):
            codes[chosen] = clusters[chosen]
            return self._learn(X, *read_labels(codes, len(codes)))
        codes[chosen] = self._names(clusters, codes)[clusters[chosen]]
        return self._learn(X, classes, codes)

    def _choose(self, X: Matrix, clusters: np.ndarray, free: np.ndarray) -> np.ndarray:
        sizes = np.bincount(clusters[free])
        if isinstance(self.nearest, Integral):
            quotas = np.full_like(sizes, check_scalar(self.nearest, "nearest", Integral, min_val=1))
        else:
            check_scalar(self.nearest, "nearest", Real, min_val=0, max_val=1, include_boundaries="right")
            quotas = np.ceil(self.nearest * sizes)
        distances = np.asarray(self.clusterer_.transform(X))[free, clusters[free]]
        return free[surest(clusters[free], distances, quotas)]

    def _names(self, clusters: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each cluster's class, or -1."""
        if hasattr(self.clusterer_, "cluster_classes_"):
            return self.clusterer_.cluster_classes_
        votes = (indicators(clusters, clusters.max() + 1).T @ indicators(codes, codes.max() + 1)).toarray()
        alone = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1
        return np.where(alone, votes.argmax(axis=1), -1)

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        self.estimator_ = train(self.estimator, X, codes, self.random_state)

    def _scores(self, X: Matrix) -> np.ndarray:
        return class_scores(self.estimator_, X)
