"""The fuzzy c-means estimator."""

from numbers import Real
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import Tags, check_array

from textgrove.cluster.partition import Partition
from textgrove.core.fuzzy import fuzzy_cmeans, seeds, squared_distances
from textgrove.core.memberships import memberships
from textgrove.core.rows import Matrix, distinct_rows, unit_rows
from textgrove.core.sums import fill_empty


class FuzzyCMeans(Partition):
    """Fuzzy c-means (Bezdek 1981): each row has a share in each cluster.

    It lowers the sum of membership ** fuzziness * squared distance. The defaults are ours, and suit text;
    the paper's method is `FuzzyCMeans(metric="euclidean", fuzziness=2)`.

    Parameters
    ----------
    n_clusters : int
        Cut down, with a warning, to the number of different rows in X.
    fuzziness : float
        Above 1. On text keep it near 1, or all the centres run together.
    metric : {"cosine", "euclidean"}
        With "cosine", rows and centres have unit length, and a zero row has label 0 and equal shares.
    n_init, max_iter : int
    tol : float
        Stop after an iteration that changes no membership by more than this.
    init : centres of shape (n_clusters, n_features), optional
        Where a single run starts.
    random_state : int, RandomState or None

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters_, n_features)
    memberships_ : array of shape (n_samples, n_clusters_)
        Each row adds up to 1. `memberships_ > 0.3`, say, gives overlapping clusters.
    labels_ : int32 array of shape (n_samples,)
        The cluster of the largest share. A cluster that would be empty gets the worst-fitting row.
    inertia_ : float
    n_clusters_, n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fuzziness: float = 1.02,
        metric: str = "cosine",
        n_init: int = 1,
        max_iter: int = 100,
        tol: float = 1e-3,
        init: Matrix | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.fuzziness = fuzziness
        self.metric = metric
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.random_state = random_state

    def fit(self, X: Matrix, y: None = None) -> Self:
        """Cluster the rows of X."""
        if self.metric not in ("cosine", "euclidean"):
            raise ValueError(f"metric must be 'cosine' or 'euclidean', not {self.metric!r}.")
        if not (isinstance(self.fuzziness, Real) and 1 < self.fuzziness < np.inf):
            raise ValueError(f"fuzziness must be a number above 1, not {self.fuzziness!r}.")
        settings, spherical = self._settings(), self.metric == "cosine"
        X, usable = self._rows(X, fitting=True)
        distinct = distinct_rows(X.astype(np.float32), usable * 1.0 if usable.any() else np.ones(len(usable)))
        rows, weights, k = X[distinct.first], distinct.weights, min(settings["k"], len(distinct.first))
        if self.init is None:
            rng = np.random.default_rng(settings["seed"])
            starts = [seeds(rows, weights, k, rng, spherical) for _ in range(settings["n_init"])]
        elif (start := check_array(self.init, dtype=np.float64)).shape == (self.n_clusters, X.shape[1]):
            starts = [(unit_rows(start)[0] if spherical else start)[:k].astype(np.float64)]
        else:
            raise ValueError(f"init must be centres of shape {(self.n_clusters, X.shape[1])}.")
        options = {"spherical": spherical, "max_iter": settings["max_iter"], "tol": settings["tol"]}
        runs = (fuzzy_cmeans(rows, weights, start, float(self.fuzziness), **options) for start in starts)
        best = min(runs, key=lambda run: run.objective)
        labels = best.squares.argmin(axis=1)
        fill_empty(labels, k, -best.squares.min(axis=1))
        self.cluster_centers_: np.ndarray = best.centers
        self.memberships_ = memberships(self._squares(X, usable), float(self.fuzziness))
        self._keep(distinct.spread(labels), best.objective, best.n_iter)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """Each row's closest centre."""
        return self._squares(*self._rows(X)).argmin(axis=1).astype(np.int32)

    def predict_memberships(self, X: Matrix) -> np.ndarray:
        """Each row's memberships, of shape (n_samples, n_clusters_)."""
        return memberships(self._squares(*self._rows(X)), float(self.fuzziness))

    def transform(self, X: Matrix) -> np.ndarray:
        """1 - cosine, or the Euclidean distance, between each row and each centre."""
        squares = self._squares(*self._rows(X))
        return squares / 2 if self.metric == "cosine" else np.sqrt(squares)

    def _rows(self, X: Matrix, *, fitting: bool = False) -> tuple[Matrix, np.ndarray]:
        """The rows as float64, and which of them count."""
        X = self._checked(X, fitting=fitting)
        X = check_array(X, accept_sparse="csr", dtype=np.float64, order="C", copy=True)
        if self.metric == "cosine":
            X, norms = unit_rows(X)
            return X.astype(np.float64), norms > 0
        if sp.issparse(X):
            X = sp.csr_array((X.data, *sp.safely_cast_index_arrays(X, np.int32)), shape=X.shape)
            X.sum_duplicates()
        return X, np.ones(X.shape[0], bool)

    def _squares(self, X: Matrix, usable: np.ndarray) -> np.ndarray:
        return np.where(usable[:, None], squared_distances(X, self.cluster_centers_), 2.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
