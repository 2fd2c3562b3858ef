"""Two classifiers on two views of the rows, each labelling rows for the other."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, Normalizer
from sklearn.utils import check_scalar

from textgrove.classify.base import PartlyLabelled, class_scores, train
from textgrove.cluster.columns import ClusterFeatures
from textgrove.cluster.parts import prepared
from textgrove.core.rounds import rounds, surest
from textgrove.core.rows import Matrix


class _Lessons(NamedTuple):
    """The labels that each view trains on in a round, and the round's number from 0."""

    codes: list[np.ndarray]
    number: int


class CoTraining(PartlyLabelled):
    """Co-training: each view's classifier labels the rows it is surest of, for the other's next round.

    The default views are those of Raskutti et al. (2002): the presence of words, and `ClusterFeatures` alone.
    The schedule is ours. The guesses are made afresh each round, in the labelled rows' class ratio and in
    growing number, and the answer is the sum of the two classifiers' scores.

    Parameters
    ----------
    first, second : transformers, optional
        The views. Each is fitted once, to all the rows and the given labels.
    estimator : classifier, optional
        By default a linear SVM.
    share : float
        Of the unlabelled rows, how many each classifier may label for the last round.
    n_rounds : int
    random_state : int, RandomState or None
        Seeds each part whose own is None.

    Attributes
    ----------
    views_, estimators_ : lists of two
        See also `PartlyLabelled`.
    """

    def __init__(
        self,
        first: Any = None,
        second: Any = None,
        estimator: Any = None,
        *,
        share: float = 0.5,
        n_rounds: int = 6,
        random_state: Any = 0,
    ) -> None:
        self.first = first
        self.second = second
        self.estimator = estimator
        self.share = share
        self.n_rounds = n_rounds
        self.random_state = random_state

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        check_scalar(self.share, "share", Real, min_val=0, max_val=1)
        check_scalar(self.n_rounds, "n_rounds", Integral, min_val=1)
        first = make_pipeline(Binarizer(), Normalizer()) if self.first is None else self.first
        second = ClusterFeatures(random_state=None) if self.second is None else self.second
        self.views_ = [prepared(view, self.random_state, len(self.classes_)) for view in (first, second)]
        views, free = [view.fit_transform(X, codes) for view in self.views_], np.flatnonzero(codes < 0)
        ratio = np.bincount(codes[codes >= 0]) / (len(codes) - len(free))

        def learn(lessons: _Lessons) -> list[Any]:
            pairs = zip(views, lessons.codes, strict=True)
            return [train(self.estimator, view, taught, self.random_state) for view, taught in pairs]

        def guess(model: Any, view: Matrix, quotas: np.ndarray) -> np.ndarray:
            scores = class_scores(model, view[free])
            winners, ranked = scores.argmax(axis=1), np.sort(scores, axis=1)
            sure, guessed = surest(winners, ranked[:, -2] - ranked[:, -1], quotas), codes.copy()
            guessed[free[sure]] = winners[sure]
            return guessed

        def exchange(lessons: _Lessons, models: list[Any]) -> _Lessons:
            number = lessons.number + 1
            quotas = np.ceil(ratio * len(free) * self.share * number / (self.n_rounds - 1))
            return _Lessons([guess(models[other], views[other], quotas) for other in (1, 0)], number)

        most = self.n_rounds if len(free) else 1
        *_, (_, self.estimators_) = rounds(_Lessons([codes, codes], 0), learn, exchange, most)

    def _scores(self, X: Matrix) -> np.ndarray:
        pairs = zip(self.estimators_, self.views_, strict=True)
        return np.sum([class_scores(model, view.transform(X)) for model, view in pairs], axis=0)
