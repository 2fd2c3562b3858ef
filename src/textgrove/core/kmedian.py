"""k-median: a row goes to the centre nearest in L1, and a centre is its rows' median in each column."""

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import manhattan_distances

from textgrove.core.kmeans import KMeansResult
from textgrove.core.rows import Matrix
from textgrove.core.sums import fill_empty


def kmedian(X: Matrix, k: int, *, seed: int, n_init: int, max_iter: int, tol: float) -> KMeansResult:
    """The best of the restarts, for float64 rows, dense or canonical CSR. Its objective is summed distance.

    k is cut down to the number of different rows, so no cluster is empty.
    """
    runs = (_run(X, _seeds(X, k, rng), max_iter, tol) for rng in np.random.default_rng(seed).spawn(n_init))
    return min(runs, key=lambda run: run.objective)


def l1_distances(X: Matrix, centers: Matrix) -> np.ndarray:
    """Between each row and each centre, of shape (n, k)."""
    return manhattan_distances(X, sp.csr_array(centers) if sp.issparse(X) else centers)


def medians(X: Matrix, labels: np.ndarray, k: int) -> np.ndarray:
    """Each cluster's median in each column, implicit zeros counted. No cluster may be empty."""
    if not sp.issparse(X):
        return np.array([np.median(X[labels == cluster], axis=0) for cluster in range(k)])
    width, sizes = X.shape[1], np.bincount(labels, minlength=k)
    cells = np.repeat(labels.astype(np.int64), np.diff(X.indptr)) * width + X.indices
    # Where more than half of a cluster's values are implicit zeros, so is the median.
    common = 2 * np.bincount(cells)[cells] >= sizes[cells // width]
    cells, values = cells[common], X.data[common]
    order = np.lexsort((values, cells))
    values = values[order]
    cells, starts, owners, counts = np.unique(
        cells[order], return_index=True, return_inverse=True, return_counts=True
    )
    size, below = sizes[cells // width], np.bincount(owners[values < 0], minlength=len(cells))
    zeros, centers = size - counts, np.zeros(k * width)
    for rank in ((size - 1) // 2, size // 2):
        stored = (rank < below) | (rank >= below + zeros)
        places = starts + np.where(rank < below, rank, rank - zeros)
        centers[cells[stored]] += values[places[stored]] / 2
    return centers.reshape(k, width)


def _seeds(X: Matrix, k: int, rng: np.random.Generator) -> Matrix:
    """Up to k different rows, each drawn in proportion to its distance from those before it."""
    rows, closest = [rng.integers(X.shape[0])], np.full(X.shape[0], np.inf)
    while len(rows) < k:
        closest = np.minimum(closest, l1_distances(X, X[rows[-1:]])[:, 0])
        if not closest.any():
            break
        rows.append(rng.choice(len(closest), p=closest / closest.sum()))
    return X[rows]


def _run(X: Matrix, centers: Matrix, max_iter: int, tol: float) -> KMeansResult:
    k, n_iter = centers.shape[0], 0
    labels, cost = _assign(X, centers)
    while n_iter < max_iter:
        centers, earlier, before, n_iter = medians(X, labels, k), labels, cost, n_iter + 1
        labels, cost = _assign(X, centers)
        if cost >= before or (labels != earlier).mean() <= tol:
            break
    return KMeansResult(labels, centers, cost, n_iter)


def _assign(X: Matrix, centers: Matrix) -> tuple[np.ndarray, float]:
    distances = l1_distances(X, centers)
    labels, least = distances.argmin(axis=1).astype(np.int32), distances.min(axis=1)
    fill_empty(labels, centers.shape[0], -least)
    return labels, float(least.sum())
