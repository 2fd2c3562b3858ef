"""The COBWEB family: one search, and a measure G of predictability for each kind of attribute."""

from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp
from sklearn.utils import Tags

from textgrove.cluster.incremental.base import Incremental, OnCounts
from textgrove.core.stream.concepts import KATZ, NORMAL, PRESENCE, VALUE, Concepts
from textgrove.core.stream.engine import Stream, running_frequencies
from textgrove.text.terms import Analyzer, count_terms
from textgrove.text.vectorizer import as_texts

_WARM_UP = 50


class _Conceptual(Incremental):
    """The kinds and weights of the rule's columns are in `_kinds` and `_weights`."""

    acuity = 1.0
    cutoff: float

    @property
    def category_utility_(self) -> float:
        """The category utility of the root's children; 0 if it has none."""
        top = self.tree_.children(0)
        nodes = self._stream.state.nodes[self._stream.order]
        if not len(top):
            return 0.0
        return float((nodes["worth"][top].sum() - nodes["worth"][0]) / nodes["mass"][0] / len(top))

    def _columns(self, n_features: int) -> tuple[np.ndarray, np.ndarray]:
        """The kind and weight of each column of X."""
        raise NotImplementedError

    def _start(self, n_features: int) -> Stream:
        kinds, self._weights = self._columns(n_features)
        self._kinds = kinds.astype(np.int8)
        return Stream()

    def _rule(self, n_rows: int) -> Concepts:
        kinds, weights = np.array(self._kinds), np.array(self._weights)
        acuity = self._real("acuity", above=True)
        return Concepts(kinds, weights, bool((kinds == NORMAL).any()), acuity, self._real("cutoff"))


class _Nominal(_Conceptual):
    """Gives each value but 0 of a nominal attribute a further column, in order of first appearance."""

    def _start(self, n_features: int) -> Stream:
        self._values = pl.DataFrame(schema={"column": pl.Int64, "value": pl.Float64})
        return super()._start(n_features)

    def _rows(self, X: sp.csr_array, *, learning: bool) -> tuple[sp.csr_array, np.ndarray]:
        n, m = X.shape
        nominal = self._kinds[X.indices] == PRESENCE
        found = pl.DataFrame({"column": X.indices[nominal].astype(np.int64), "value": X.data[nominal]})
        if learning:
            self._values = pl.concat([self._values, found]).unique(maintain_order=True)
            # The last m columns stand for the values that only `predict` meets.
            owners = np.concatenate([np.arange(m), self._values["column"].to_numpy(), np.arange(m)])
            self._weights = self._weights[owners]
            self._kinds = np.append(self._kinds[:m], np.full(len(owners) - m, VALUE, np.int8))
        numbered = self._values.with_row_index("number")
        joined = found.join(numbered, on=["column", "value"], how="left", maintain_order="left")
        numbers = joined["number"].cast(pl.Int64).fill_null(joined["column"] + len(numbered)).to_numpy()
        bounds = np.append(0, nominal.cumsum())[X.indptr]
        values = sp.csr_array((np.ones(len(numbers)), numbers, bounds), shape=(n, len(numbered) + m))
        X.data[nominal] = 1
        return sp.hstack([X, values], format="csr"), np.ones(n, bool)


class Cobweb(_Nominal):
    """COBWEB (Fisher 1987): a hierarchy of concepts over nominal attributes.

    At each node a row enters the best child, becomes a new child, or has the two best merged or the best
    split, whichever gives the highest category utility: sum(P(child) * (G(child) - G(node))) / n_children,
    where G is the sum of P(value) ** 2 over attributes and values. Each different number in a column is a
    value, 0 too. Encode strings with scikit-learn's `OrdinalEncoder`. It is our choice to judge a
    split with the row in its best place, as the other operators are.

    Parameters
    ----------
    cutoff : float
        A leaf takes in a row if keeping the two apart has no more utility than this. At 0, only equal rows
        share a leaf.
    depth : int or None
        The level whose nodes are the clusters; None for the leaves.

    Attributes
    ----------
    category_utility_ : float
        Of the root's children. See also `Incremental`.
    """

    def __init__(self, *, cutoff: float = 0.0, depth: int | None = 1) -> None:
        self.cutoff = cutoff
        self.depth = depth

    def _columns(self, n_features: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(n_features, PRESENCE), np.ones(n_features)


class Classit(_Conceptual):
    """CLASSIT (Gennari 1989): `Cobweb` for normal attributes, with G the sum of 1 / max(deviation, acuity).

    A score reads every term of a node, so on text `KatzClassit` is far quicker.

    Parameters
    ----------
    acuity : float
        The least standard deviation that counts, in the unit of X. The default suits standardised columns.
    cutoff, depth
        As in `Cobweb`. It is our choice to apply the cutoff at leaves alone, so that every row is in one.
    """

    def __init__(self, acuity: float = 0.25, *, cutoff: float = 0.0, depth: int | None = 1) -> None:
        self.acuity = acuity
        self.cutoff = cutoff
        self.depth = depth

    def _columns(self, n_features: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(n_features, NORMAL), np.ones(n_features)


class CobFusion(_Nominal):
    """`Cobweb` on weighted nominal and numeric attributes, after Encarnação and Marques (1993).

    The design is ours: G is the weighted sum of the terms of `Cobweb` and of `Classit`.

    Parameters
    ----------
    nominal : sequence of int or of bool, optional
        The nominal columns, by number or as a mask. The others are numeric.
    weights : array of shape (n_features,), optional
        From 0 up; by default 1. A column of weight 0 has no effect.
    acuity, cutoff, depth
        As in `Classit`.
    """

    def __init__(
        self,
        nominal: Any = None,
        *,
        weights: Any = None,
        acuity: float = 0.25,
        cutoff: float = 0.0,
        depth: int | None = 1,
    ) -> None:
        self.nominal = nominal
        self.weights = weights
        self.acuity = acuity
        self.cutoff = cutoff
        self.depth = depth

    def _columns(self, n_features: int) -> tuple[np.ndarray, np.ndarray]:
        kinds = np.full(n_features, NORMAL)
        try:
            kinds[[] if self.nominal is None else list(self.nominal)] = PRESENCE
        except (IndexError, TypeError) as error:
            raise ValueError(
                f"nominal must list columns from 0 to {n_features - 1}, or mask them."
            ) from error
        weights = np.ones(n_features) if self.weights is None else np.array(self.weights, np.float64)
        if weights.shape != (n_features,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"weights must be {n_features} numbers from 0 up, one for each column.")
        return kinds, weights


class KatzClassit(_Conceptual, OnCounts):
    """`Cobweb` for term counts (Sahoo 2006), which follow Katz's distribution and not the normal.

    In a node of N rows, a term adds p0 ** 2 + (1 - p0) ** 2 * (1 - p) / (1 + p) to G, where p0 = 1 - df / N
    and p = (cf - df) / cf. Keeping G as two running sums is our design: a score then reads only the row's own
    terms. A fraction of a count is rounded up. The parameters are those of `Cobweb`.
    """

    def __init__(self, *, cutoff: float = 0.0, depth: int | None = 1) -> None:
        self.cutoff = cutoff
        self.depth = depth

    def _columns(self, n_features: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(n_features, KATZ), np.ones(n_features)

    def _rows(self, X: sp.csr_array, *, learning: bool) -> tuple[sp.csr_array, np.ndarray]:
        return X.ceil(), np.ones(X.shape[0], bool)


class IncrementalHierarchy(KatzClassit):
    """A tree of raw texts in which the vocabulary, the choice of terms and the clusters all grow online.

    The design is ours: `KatzClassit` on those terms of each text whose document frequency, counted up to and
    with that text, lies within bounds. A text with no words but stop words gets label -1.

    Parameters
    ----------
    min_df : int
        A term counts from the text that brings it to this many.
    max_df : float
        It is left out while it is in more than this share of the texts, taken to be 50 at least.
    language, stop_words, stem
        As in `Vectorizer`.
    cutoff, depth
        As in `Cobweb`.

    Attributes
    ----------
    terms_ : list of str
        All terms so far, in order of first appearance.
    document_frequencies_ : int array with a value for each of them
    """

    def __init__(
        self,
        *,
        min_df: int = 2,
        max_df: float = 0.5,
        language: str = "en",
        stop_words: bool = True,
        stem: bool = True,
        cutoff: float = 0.0,
        depth: int | None = 1,
    ) -> None:
        self.min_df = min_df
        self.max_df = max_df
        self.language = language
        self.stop_words = stop_words
        self.stem = stem
        self.cutoff = cutoff
        self.depth = depth

    def _checked(self, X: Any, *, fitting: bool) -> pl.Series:
        if (texts := as_texts(X)).is_empty():
            raise ValueError("There are no texts. At least one is needed.")
        return texts

    def _start(self, n_features: int) -> Stream:
        self._analyzer = Analyzer(self.language, bool(self.stop_words), bool(self.stem))
        self.terms_: list[str] = []
        self.document_frequencies_ = np.zeros(0, np.int64)
        return super()._start(0)

    def _rule(self, n_rows: int) -> Concepts:
        self._bounds()
        return super()._rule(n_rows)

    def _bounds(self) -> tuple[int, float]:
        return self._whole("min_df", 1), self._real("max_df", 0, 1, above=True)

    def _rows(self, X: Any, *, learning: bool) -> tuple[sp.csr_array, np.ndarray]:
        counts, terms = count_terms(X, self._analyzer, self.terms_, grow=learning)
        lengths, df = np.diff(counts.indptr), self.document_frequencies_
        n = np.full(len(X), self._stream.n_rows + 1)
        if learning:
            self.terms_, self.document_frequencies_ = terms, np.pad(df, (0, len(terms) - len(df)))
            self._kinds, self._weights = np.full(len(terms), KATZ, np.int8), np.ones(len(terms))
            df = running_frequencies(counts.indices.astype(np.int64), self.document_frequencies_)
            n += np.arange(len(X))
        else:
            df = df[counts.indices] + 1
        fewest, share = self._bounds()
        counts.data[(df < fewest) | (df > share * np.maximum(n, _WARM_UP).repeat(lengths))] = 0
        counts.eliminate_zeros()
        return counts, lengths > 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = tags.input_tags.sparse = tags.input_tags.positive_only = False
        return tags
