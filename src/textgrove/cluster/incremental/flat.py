"""Flat clusterers in one pass. `tree_` is a root over the clusters, and a row's label never changes."""

from typing import Self

import numpy as np
import scipy.sparse as sp

from textgrove.cluster.incremental.base import Incremental, OnCounts
from textgrove.core.rows import Matrix
from textgrove.core.stream.engine import Stream, running_frequencies
from textgrove.core.stream.flat import COSINE, EUCLIDEAN, POLYNOMIAL, RBF, Flat


class _OnePass(Incremental):
    def _start(self, n_features: int) -> Stream:
        return Stream(n_features)

    @property
    def cluster_centers_(self) -> sp.csr_array:
        """Each cluster's mean or first row, as CSR of shape (n_clusters_, n_features)."""
        nodes = self.cluster_nodes_
        stream = self._stream
        nodes, all_nodes = stream.order[nodes], stream.state.nodes
        sums = stream.statistic("total", np.arange(self.n_features_in_), len(all_nodes)).T.tocsr()[nodes]
        return sp.diags_array(1 / all_nodes["mass"][nodes]).tocsr() @ sums

    @property
    def leaders_(self) -> np.ndarray:
        """The number of each cluster's first row."""
        labels, first = np.unique(self.labels_, return_index=True)
        return first[labels >= 0]


class SinglePass(_OnePass):
    """Each row joins the nearest cluster within a threshold, or else starts one.

    `predict` gives the nearest cluster, however far. See `Incremental` for the attributes.

    Parameters
    ----------
    threshold : float
        The greatest distance at which a row joins.
    metric : {"cosine", "euclidean"}
        With "cosine" the distance is 1 - cosine, rows are scaled to unit length, and zero rows get label -1.
    centers : {"mean", "leader"}
        A cluster's mean, or its first row. The latter is the threshold order-dependent (TOD) method of
        Friedman and Kandel (1999).
    """

    def __init__(self, threshold: float = 0.9, *, metric: str = "cosine", centers: str = "mean") -> None:
        self.threshold = threshold
        self.metric = metric
        self.centers = centers

    @property
    def _by_cosine(self) -> bool:  # type: ignore[override]
        return self.metric == "cosine"

    def _rule(self, n_rows: int) -> Flat:
        measure = self._option("metric", {"cosine": COSINE, "euclidean": EUCLIDEAN})
        means = self._option("centers", {"mean": True, "leader": False})
        return Flat(measure, self._real("threshold"), means, np.zeros(n_rows), np.zeros(n_rows))


class KernelLeaders(_OnePass):
    """Kernel-based incremental clustering (KBIC), after Asharaf (2007).

    The design is ours: each row joins the nearest leader p within a threshold of
    sqrt(K(x, x) - 2 K(x, p) + K(p, p)), or else becomes a leader. See `Incremental` for the attributes.

    Parameters
    ----------
    threshold : float
        Under the RBF kernel no distance exceeds sqrt(2).
    kernel : {"rbf", "linear", "poly"}
    gamma, degree, coef0
        As in scikit-learn's `SVC`.
    """

    def __init__(
        self,
        threshold: float = 1.29,
        *,
        kernel: str = "rbf",
        gamma: float = 1.0,
        degree: int = 3,
        coef0: float = 0.0,
    ) -> None:
        self.threshold = threshold
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def _rule(self, n_rows: int) -> Flat:
        measure = self._option("kernel", {"rbf": RBF, "linear": EUCLIDEAN, "poly": POLYNOMIAL})
        kernel = self._real("gamma", above=True), self._whole("degree", 1), self._real("coef0")
        return Flat(measure, self._real("threshold"), False, np.zeros(n_rows), np.zeros(n_rows), 0.0, *kernel)


class EventDetector(_OnePass, OnCounts):
    """New-event detection on term counts, after Allan (1998): a single pass in which old events fade.

    The design is ours. A story's terms weigh log(1 + tf) * log((n + 0.5) / df), over the stories up to it.
    Its score for an event is the cosine to the event's mean, times 2 ** (-age / half_life), where age is the
    time since the event's last story. Zero rows get label -1. `predict` scores rows as of the last story.

    Parameters
    ----------
    threshold : float
        A story whose novelty is above this opens an event.
    half_life : float
        In the unit of `times`; by default, in rows.

    Attributes
    ----------
    novelty_ : array with a value for each row so far
        1 - its best score as it came; 1 for the first story and 0 for a zero row. See also `Incremental`.
    """

    _by_cosine = True

    def __init__(self, threshold: float = 0.9, *, half_life: float = 1000.0) -> None:
        self.threshold = threshold
        self.half_life = half_life

    def fit(self, X: Matrix, y: None = None, times: np.ndarray | None = None) -> Self:
        """Forget all stories, then place those of X in order."""
        return self._forget().partial_fit(X, times=times)

    def partial_fit(self, X: Matrix, y: None = None, times: np.ndarray | None = None) -> Self:
        """Place further stories. `times` holds a number for each, and never falls."""
        X = self._checked(X, fitting=True)
        n, fitted = X.shape[0], self.__sklearn_is_fitted__()
        if times is None:
            times = (self._now + 1 if fitted else 0.0) + np.arange(n)
        if np.asarray(times).dtype.kind not in "iuf":
            raise ValueError("times must be numbers in the unit of half_life, such as days since the start.")
        times = np.array(times, np.float64)
        if times.shape != (n,) or not np.isfinite(times).all():
            raise ValueError(f"times must be {n} finite numbers, one for each row.")
        if (np.diff(times, prepend=self._now if fitted else times[0]) < 0).any():
            raise ValueError("times must never fall, within a batch or from one to the next. Sort the rows.")
        novelty = np.zeros(n)
        self._learn(X, batch=(times, novelty))
        self._now: float = times[-1]
        self._novelty.append(np.minimum(novelty, 1))
        return self

    @property
    def novelty_(self) -> np.ndarray:
        return np.concatenate(self._novelty)

    def _start(self, n_features: int) -> Stream:
        self._df, self._now = np.zeros(n_features, np.int64), 0.0
        self._novelty: list[np.ndarray] = []
        return super()._start(n_features)

    def _rows(self, X: sp.csr_array, *, learning: bool) -> tuple[sp.csr_array, np.ndarray]:
        n = self._stream.n_rows + 1
        if learning:
            df = running_frequencies(X.indices.astype(np.int64), self._df)
            n += np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        else:
            df = self._df[X.indices] + 1
        X.data = np.log1p(X.data) * np.log((n + 0.5) / df)
        return super()._rows(X, learning=learning)

    def _rule(self, n_rows: int, batch: tuple[np.ndarray, np.ndarray] | None = None) -> Flat:
        times, novelty = batch or (np.full(n_rows, self._now), np.zeros(n_rows))
        fading = 1 / self._real("half_life", above=True)
        return Flat(COSINE, self._real("threshold"), True, times, novelty, fading)
