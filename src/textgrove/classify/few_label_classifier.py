"""The grove's classifier as a scikit-learn estimator on raw texts."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from textgrove.classify.few_labels import Categories, Pile, fit_categories, pick
from textgrove.cluster.topics.grow import Growth
from textgrove.cluster.topics.model import SAMPLE, Placer
from textgrove.cluster.topics.space import damped
from textgrove.cluster.topics.texts import fit_texts
from textgrove.text.clean import Cleaner
from textgrove.text.keys import text_keys
from textgrove.text.vectorizer import as_texts


class FewLabelClassifier(ClassifierMixin, BaseEstimator):
    """Classify texts from a few labels, helped by the clusters among the unlabelled ones.

    In `y`, an unlabelled row is -1 or None. For several categories a text, give lists or sets.

    Parameters
    ----------
    encoder : "auto", "none", a model's name or folder, or an object with `encode(list of str)`
    language : str, optional
        An ISO 639 code. By default it is detected.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_ : array of shape (n_texts,), or 0/1 of shape (n_texts, n_classes)
        The category of each text given to `fit`. A given label stands.
    reliance_ : dict
        How far the labels made the model lean on clusters, vectors and words.
    """

    def __init__(self, encoder: Any = "auto", *, language: str | None = None, random_state: Any = 0) -> None:
        self.encoder = encoder
        self.language = language
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "FewLabelClassifier":
        """Learn from all texts, and from the labels that some have."""
        texts, y = as_texts(X).fill_null(""), list(y)
        if len(y) != len(texts):
            raise ValueError(
                f"There are {len(y)} labels for {len(texts)} texts. Mark unlabelled ones -1 or None."
            )
        self.several_ = any(isinstance(label, list | tuple | set | frozenset) for label in y)
        labels, binarizer = [_categories(label) for label in y], MultiLabelBinarizer()
        self.given_ = binarizer.fit_transform(labels).astype(bool)
        self.classes_ = np.array(binarizer.classes_.tolist())

        state = self.random_state
        seed = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1))
        self.cleaner_, cleaned = Cleaner.fit_clean(texts)
        self.keys_, first, inverse = np.unique(
            text_keys(cleaned.texts), return_index=True, return_inverse=True
        )
        distinct, copies = cleaned.texts.gather(first), np.bincount(inverse)
        self.reader_, self.anchors_, placed = fit_texts(
            distinct, Growth(seed=seed), self.encoder, None, copies, self.language
        )
        labelled = np.flatnonzero(self.given_.any(axis=1) & (placed.leaves[inverse] >= 0))
        if self.given_[labelled].any(axis=0).sum() < 2:
            raise ValueError("Texts with content must be labelled with two classes or more.")
        kept = np.union1d(np.flatnonzero(placed.leaves >= 0)[:SAMPLE], inverse[labelled])
        self.pile_ = Pile(placed.vectors[kept], damped(self.reader_.counts(distinct.gather(kept))), seed)
        self.keys_, self.first_ = self.keys_[kept], first[kept]
        self.labelled_ = np.searchsorted(kept, inverse[labelled]), self.given_[labelled]
        self._categories: Categories | None = None
        self.reliance_ = self._fitted().reliance
        probabilities = np.where(
            self.given_.any(axis=1, keepdims=True), self.given_, self._judge(cleaned.texts)
        )
        self.transduction_ = self._decide(probabilities)
        return self

    def _fitted(self) -> Categories:
        """The judges are closures, so they are left out of a pickle and trained again on first use."""
        if self._categories is None:
            self._categories = fit_categories(self.pile_, *self.labelled_, self.several_)
        return self._categories

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_categories": None} if "_categories" in state else state

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, in the order of `classes_`. A blank text gets the labels' shares."""
        check_is_fitted(self, "pile_")
        return self._judge(self.cleaner_.clean(as_texts(X)))

    def _judge(self, texts: pl.Series) -> np.ndarray:
        model, keys = self._fitted(), text_keys(texts)
        probabilities = np.tile(self.labelled_[1].mean(axis=0), (len(texts), 1))
        known = np.isin(keys, self.keys_)
        probabilities[known] = model.pile_probabilities[np.searchsorted(self.keys_, keys[known])]
        if len(new := np.flatnonzero(~known)):
            placed = self.reader_.place(Placer(self.anchors_), texts.gather(new))
            new, codes = new[placed.leaves >= 0], placed.vectors[placed.leaves >= 0]
            probabilities[new] = model.probabilities(codes, damped(self.reader_.counts(texts.gather(new))))
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        """Each text's likeliest class; or, with several a text, a 0/1 matrix with one or more in each row."""
        return self._decide(self.predict_proba(X))

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.several_:
            return (
                (probabilities >= 0.5) | (probabilities == probabilities.max(axis=1, keepdims=True))
            ).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def suggest(self, n: int) -> np.ndarray:
        """The positions, among the texts given to `fit`, of the n that are most worth a label next."""
        check_is_fitted(self, "pile_")
        return self.first_[pick(self.pile_, n, self.labelled_[0], self._fitted().pile_probabilities)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def _categories(label: Any) -> list:
    """A row's categories. A numpy array of strings has "-1" for -1, and pandas has NaN or NA for None."""
    if isinstance(label, list | tuple | set | frozenset):
        return list(label)
    missing = not isinstance(label, str | Real | np.bool_) or label != label
    return [] if missing or label in (-1, "-1") else [label]
