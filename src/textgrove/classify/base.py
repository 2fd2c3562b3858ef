"""What the classifiers share: partial labels, scores for each class, and training another classifier."""

from typing import Any, Self

import numpy as np
from sklearn import semi_supervised
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import Tags, get_tags

from textgrove.cluster.parts import prepared, read_labels, read_rows
from textgrove.core.blas import serial_blas
from textgrove.core.pool import indicators
from textgrove.core.rows import Matrix


class PartlyLabelled(ClassifierMixin, BaseEstimator):
    """A classifier of sparse or dense rows, where y is -1 or None for an unlabelled row.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_ : array of shape (n_samples,)
        The class of each row that `fit` saw: its label if it had one, else the predicted one.
    """

    def fit(self, X: Matrix, y: Any) -> Self:
        """Learn from all the rows. y is -1 or None for an unlabelled one."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = read_rows(self, X, fitting=True)
        return self._learn(X, *self._labels(y, X.shape[0]))

    @serial_blas()
    def decision_function(self, X: Matrix) -> np.ndarray:
        """A score for each class, of which the highest wins; for two classes, the second less the first."""
        scores = self._scores(read_rows(self, X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    @serial_blas()
    def predict(self, X: Matrix) -> np.ndarray:
        """Each row's class."""
        winners = self._winners(read_rows(self, X))
        return self.classes_[winners]

    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows."""
        predicted = self.predict(X)
        classes, codes = self._labels(y, len(predicted))
        if not (given := codes >= 0).any():
            raise ValueError("No row is labelled, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[given]
        return float(np.average(predicted[given] == classes[codes[given]], weights=weights))

    def _labels(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        return read_labels(y, n_rows)

    @serial_blas()
    def _learn(self, X: Matrix, classes: np.ndarray, codes: np.ndarray) -> Self:
        if len(classes) < 2:
            found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no labelled row"
            raise ValueError(f"y has {found}. Label at least two classes; -1 and None mark unlabelled rows.")
        self.classes_ = classes
        self._fit(X, codes)
        found_codes, unlabelled = codes.copy(), np.flatnonzero(codes < 0)
        if len(unlabelled):
            found_codes[unlabelled] = self._transduce(X, unlabelled)
        self.transduction_ = classes[found_codes]
        return self

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        """Learn from each row's place in `classes_`, or -1. Each class has a row."""
        raise NotImplementedError

    def _scores(self, X: Matrix) -> np.ndarray:
        """Of shape (n_rows, n_classes)."""
        raise NotImplementedError

    def _winners(self, X: Matrix) -> np.ndarray:
        return self._scores(X).argmax(axis=1)

    def _transduce(self, X: Matrix, rows: np.ndarray) -> np.ndarray:
        """The winners for some of the rows that `_fit` saw."""
        return self._winners(X[rows])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        parts = [part for part in self.get_params(deep=False).values() if isinstance(part, BaseEstimator)]
        tags.input_tags.sparse = all(get_tags(part).input_tags.sparse for part in parts)
        tags.input_tags.positive_only = any(get_tags(part).input_tags.positive_only for part in parts)
        return tags


_USE_UNLABELLED = (
    PartlyLabelled,
    semi_supervised.LabelPropagation,
    semi_supervised.LabelSpreading,
    semi_supervised.SelfTrainingClassifier,
)


def train(estimator: Any, X: Matrix, codes: np.ndarray, random_state: Any) -> Any:
    """A fitted copy of a classifier, or a linear SVM for None. A supervised one sees only labelled rows."""
    model = prepared(LinearSVC() if estimator is None else estimator, random_state, codes.max() + 1)
    if isinstance(model[-1] if isinstance(model, Pipeline) else model, _USE_UNLABELLED):
        return model.fit(X, codes)
    return model.fit(X[codes >= 0], codes[codes >= 0])


def class_scores(model: Any, X: Matrix) -> np.ndarray:
    """The scores of a classifier from `train`, with a column for each class even if there are two."""
    if hasattr(model, "decision_function"):
        return both_sides(model.decision_function(X))
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    return indicators(model.predict(X), len(model.classes_)).toarray()


def both_sides(scores: np.ndarray) -> np.ndarray:
    """Scores with a column for each class, where a single column is the second class's lead."""
    return np.outer(scores, [-0.5, 0.5]) if scores.size == len(scores) else scores
