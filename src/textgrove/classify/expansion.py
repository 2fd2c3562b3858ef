"""Classify on the given columns together with columns that clusters make."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from textgrove.classify.base import PartlyLabelled, class_scores, train
from textgrove.cluster.columns import ClusterFeatures
from textgrove.cluster.parts import prepared
from textgrove.core.pool import append_columns, indicators
from textgrove.core.rounds import rounds
from textgrove.core.rows import Matrix


class Stage(NamedTuple):
    """One round's fitted transformer and classifier."""

    features: Any
    estimator: Any


class ClusterExpansion(PartlyLabelled):
    """Fit a transformer to all the rows, append its columns to theirs, and train a classifier.

    `ClusterFeatures` gives the method of Raskutti et al. (2002) or, with flags from `BisectingKMeans`, that
    of Kyriakopoulou and Kalamboukis (2007). `WordClusters` gives Takamura's (2003).

    Further rounds are Kyriakopoulou's co-training (2007): the transformer is fitted again, to the rows with a
    flag appended for each one's predicted class. By our own design a round's columns replace the last one's,
    and the rounds stop once no prediction changes.

    Parameters
    ----------
    features : transformer, optional
        By default `ClusterFeatures`. It is given the labels, with -1 for unlabelled rows.
    estimator : classifier, optional
        By default a linear SVM. A semi-supervised one also gets the unlabelled rows.
    weight : float
        A factor on all appended columns.
    n_rounds : int
    random_state : int, RandomState or None
        Seeds each part whose own is None.

    Attributes
    ----------
    stages_ : list of (features, estimator)
        One for each round; a new row passes through them all. See also `PartlyLabelled`.
    """

    def __init__(
        self,
        features: Any = None,
        estimator: Any = None,
        *,
        weight: float = 1.0,
        n_rounds: int = 1,
        random_state: Any = 0,
    ) -> None:
        self.features = features
        self.estimator = estimator
        self.weight = weight
        self.n_rounds = n_rounds
        self.random_state = random_state

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        check_scalar(self.weight, "weight", Real, min_val=0)
        check_scalar(self.n_rounds, "n_rounds", Integral, min_val=1)
        template = ClusterFeatures(random_state=None) if self.features is None else self.features

        def learn(winners: np.ndarray) -> Stage:
            features = prepared(template, self.random_state, len(self.classes_))
            features.fit(self._flagged(X, winners), codes)
            expanded = self._expanded(X, winners, features)
            return Stage(features, train(self.estimator, expanded, codes, self.random_state))

        def pass_on(winners: np.ndarray, stage: Stage) -> np.ndarray | None:
            following = self._through(stage, X, winners).argmax(axis=1)
            return None if np.array_equal(following, winners) else following

        self.stages_ = [stage for _, stage in rounds(np.empty(0, int), learn, pass_on, self.n_rounds)]

    def _scores(self, X: Matrix) -> np.ndarray:
        winners = np.empty(0, int)
        for stage in self.stages_:
            scores = self._through(stage, X, winners)
            winners = scores.argmax(axis=1)
        return scores

    def _through(self, stage: Stage, X: Matrix, winners: np.ndarray) -> np.ndarray:
        return class_scores(stage.estimator, self._expanded(X, winners, stage.features))

    def _expanded(self, X: Matrix, winners: np.ndarray, features: Any) -> Matrix:
        """What a round's classifier sees."""
        return append_columns(X, self.weight * features.transform(self._flagged(X, winners)))

    def _flagged(self, X: Matrix, winners: np.ndarray) -> Matrix:
        """What a round's transformer sees. The first round has no winners."""
        return append_columns(X, self.weight * indicators(winners, len(self.classes_))) if len(winners) else X
