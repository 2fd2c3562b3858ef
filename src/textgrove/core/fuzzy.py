"""Fuzzy c-means: the partition engine on a soft schedule."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import kmeans_plusplus
from sklearn.utils.extmath import row_norms

from textgrove.core.blas import serial_blas
from textgrove.core.memberships import memberships
from textgrove.core.rows import Matrix
from textgrove.core.seeding import plus_plus


class Fuzzy(NamedTuple):
    """Centres of shape (k, n_columns), the rows' squared distances from them, and the sum that is lowered."""

    centers: np.ndarray
    squares: np.ndarray
    objective: float
    n_iter: int


def squared_distances(X: Matrix, centers: np.ndarray) -> np.ndarray:
    """Between each row and each centre, of shape (n, k)."""
    with serial_blas():
        products = X @ centers.T
    return np.maximum(row_norms(X, True)[:, None] - 2 * products + row_norms(centers, True), 0)


def seeds(X: Matrix, weights: np.ndarray, k: int, rng: np.random.Generator, spherical: bool) -> np.ndarray:
    """k of the distinct rows of X, by greedy k-means++."""
    with serial_blas():
        if spherical:
            chosen = X[plus_plus(X.astype(np.float32), weights, k, rng)]
            return chosen.toarray() if sp.issparse(chosen) else chosen
        return kmeans_plusplus(X, k, sample_weight=weights, random_state=rng.integers(2**31))[0]


def fuzzy_cmeans(
    X: Matrix,
    weights: np.ndarray,
    centers: np.ndarray,
    fuzziness: float,
    *,
    spherical: bool,
    max_iter: int,
    tol: float,
) -> Fuzzy:
    """Lower the weighted sum of membership ** fuzziness * squared distance, from the given centres.

    Stops when no membership changes by more than `tol`. With `spherical`, centres have unit length.
    """
    shares, n_iter, change = memberships(squared_distances(X, centers), fuzziness), 0, np.inf
    while n_iter < max_iter and change > tol:
        pulls = shares**fuzziness * weights[:, None]
        with serial_blas():
            sums = (X.T @ pulls).T
        scales = (row_norms(sums) if spherical else pulls.sum(axis=0))[:, None]
        centers = np.divide(sums, scales, out=centers.copy(), where=scales > 0)
        squares = squared_distances(X, centers)
        before, shares = shares, memberships(squares, fuzziness)
        change, n_iter = np.abs(shares - before).max(), n_iter + 1
    return Fuzzy(centers, squares, float(((shares**fuzziness * squares).sum(axis=1) * weights).sum()), n_iter)
