"""Spherical k-means: a row goes to the centre of highest cosine, and a centre is its rows' direction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from textgrove.core.blas import serial_blas
from textgrove.core.rows import Matrix, checked_weights, distinct_rows, unit_rows
from textgrove.core.seeding import plus_plus
from textgrove.core.sums import DenseSums, SparseSums, fill_empty, group_sums, restrict, table_products
from textgrove.core.threads import parallel_map, spans
from textgrove.core.topk import search

_BLOCK = 1024  # Rows that one thread takes at a time.

Assignment = tuple[np.ndarray, np.ndarray]  # Each row's centre, and its cosine to it.


class KMeansResult(NamedTuple):
    """The best of the restarts.

    Attributes
    ----------
    labels : int32 array of shape (n,)
    centers : float32 array of shape (k, n_columns)
        Of unit length.
    objective : float
        The weighted sum of 1 - cosine between each non-zero row and its centre. Lower is better.
    n_iter : int
    """

    labels: np.ndarray
    centers: np.ndarray
    objective: float
    n_iter: int


@serial_blas()
def spherical_kmeans(
    X: Matrix,
    k: int,
    *,
    seed: int = 0,
    n_init: int = 1,
    max_iter: int = 100,
    tol: float = 1e-3,
    init: Matrix | None = None,
    weights: np.ndarray | None = None,
) -> KMeansResult:
    """Cluster sparse or dense rows by cosine. They need not be of unit length.

    k is cut down to the number of different directions, so no cluster is empty. Zero rows get label 0.

    Parameters
    ----------
    tol : float
        Stop after an iteration that moves no more than this share of the rows.
    init : centres of shape (k, n_columns) or labels of shape (n,), optional
        Where a single run starts, in place of `n_init` greedy k-means++ seedings.
    weights : array of shape (n,), optional
        How much each row counts; positive.
    """
    if min(k, n_init, max_iter, X.shape[0]) < 1:
        raise ValueError("k, n_init, max_iter and the number of rows must each be at least 1.")
    X, norms = unit_rows(X)
    distinct = distinct_rows(X, np.sign(norms) * checked_weights(weights, len(norms)))
    X, weights, n = distinct.rows, distinct.weights, len(distinct.weights)
    if init is not None and np.ndim(init) == 2:
        if np.shape(init) != (k, X.shape[1]):
            raise ValueError(f"init must have shape {(k, X.shape[1])}, not {np.shape(init)}.")
        init = unit_rows(init)[0]
    elif init is not None:
        init = distinct.gather(init, k)
    if n == 0:
        return KMeansResult(distinct.spread(distinct.first), np.zeros((1, X.shape[1]), np.float32), 0.0, 1)
    geometry = _Sparse if sp.issparse(X) else _Dense

    def run(rng: np.random.Generator) -> tuple[float, np.ndarray, int]:
        if init is not None and init.ndim == 1:
            labels, fits = init.copy(), rng.random(n)
        else:
            labels, fits = _nearest(X, X[plus_plus(X, weights, k, rng)] if init is None else init)
        fill_empty(labels, k, fits)
        return _lloyd(geometry(X, weights, k), labels, max_iter, tol)

    if k >= n:
        k, labels, n_iter = n, np.arange(n), 1
    else:
        generators = np.random.default_rng(seed).spawn(n_init if init is None else 1)
        # Small input threads over restarts; large input over rows, with one set of sums in memory.
        runs = parallel_map(run, generators) if n <= 2 * _BLOCK else map(run, generators)
        _, labels, n_iter = min(runs, key=lambda run: run[0])

    centers = unit_rows(group_sums(X, labels, k, weights.astype(np.float32)))[0]
    final, fits = _place(X, centers)
    fill_empty(final, k, fits)
    objective = float(weights @ np.maximum(1 - fits, 0))
    return KMeansResult(distinct.spread(final), _dense(centers), objective, n_iter)


def nearest_centers(X: Matrix, centers: Matrix) -> Assignment:
    """Each row's closest unit centre and its cosine to it, whatever the other rows are."""
    return _place(unit_rows(X)[0], centers)


@serial_blas()
def cosines(X: Matrix, centers: Matrix) -> np.ndarray:
    """The cosine between each row and each unit centre, as float32 of shape (n, k)."""
    return np.concatenate(parallel_map(_scorer(unit_rows(X)[0], centers), spans(X.shape[0], _BLOCK)))


def _place(X: Matrix, centers: Matrix) -> Assignment:
    """As `_nearest`, with rounding that does not depend on the batch."""
    if sp.issparse(X):
        return _nearest(X, centers)
    labels, fits = search(X, _dense(centers), 1)
    return labels[:, 0], fits[:, 0]


def _dense(centers: Matrix) -> np.ndarray:
    return np.asarray(centers.toarray() if sp.issparse(centers) else centers, np.float32)


def _nearest(X: Matrix, centers: Matrix) -> Assignment:
    return _best(_scorer(X, centers), X.shape[0])


def _scorer(X: Matrix, centers: Matrix) -> Callable[[slice], np.ndarray]:
    """A function from a block's span to `X[span] @ centers.T`."""
    if sp.issparse(X):
        rows, table = restrict(X, centers)
        return lambda span: table_products(rows, table, span)[:, : centers.shape[0]]
    columns = _dense(centers).T
    return lambda span: X[span] @ columns


def _best(scores: Callable[[slice], np.ndarray], n: int) -> Assignment:
    """The column and value of each row's highest score, given the scores of any block of rows."""
    labels, fits = np.empty(n, np.int32), np.empty(n, np.float32)

    def work(span: slice) -> None:
        block = scores(span)
        labels[span] = best = block.argmax(axis=1)
        fits[span] = block[np.arange(len(best)), best]

    parallel_map(work, spans(n, _BLOCK))
    return labels, fits


class _Sparse(SparseSums):
    def assign(self, labels: np.ndarray) -> Assignment:
        """The closest of the centres that these labels give. The sums are never rescaled, only the scores."""
        self.relabel(labels)
        scales = (1 / np.sqrt(np.maximum(self.squares, 1e-30))).astype(np.float32)
        return _best(
            lambda span: table_products(self.rows, self.table, span)[:, : self.k] * scales, len(labels)
        )


class _Dense(DenseSums):
    # Each row's closest centre at the last call, and its cosine to it.
    closest: np.ndarray
    fits: np.ndarray

    def assign(self, labels: np.ndarray) -> Assignment:
        """The closest of the centres that these labels give. Most rows meet only the centres that moved."""
        moved = labels != self.labels
        changed = np.isin(np.arange(self.k), [labels[moved], self.labels[moved]])
        self.relabel(labels)
        centers = unit_rows(self.sums)[0]
        if changed.mean() > 0.75 or len(labels) <= _BLOCK:
            self.closest, self.fits = _nearest(self.X, centers)
        elif changed.any():
            found, fits = _nearest(self.X, centers[changed])
            better = fits > self.fits
            # A row whose own centre has moved away may now be closest to one that has stayed.
            doubtful = np.flatnonzero(changed[self.closest] & ~better)
            better[doubtful] = True
            self.closest[better], self.fits[better] = np.flatnonzero(changed)[found[better]], fits[better]
            found, fits = _nearest(self.X[doubtful], centers[~changed])
            better = fits > self.fits[doubtful]
            rows = doubtful[better]
            self.closest[rows], self.fits[rows] = np.flatnonzero(~changed)[found[better]], fits[better]
        return self.closest.copy(), self.fits


def _lloyd(
    state: _Sparse | _Dense, labels: np.ndarray, max_iter: int, tol: float
) -> tuple[float, np.ndarray, int]:
    """One restart: its objective, labels and number of iterations."""
    n_iter, moved = 0, np.inf
    while n_iter < max_iter and moved > tol * len(labels):
        new, fits = state.assign(labels)
        fill_empty(new, state.k, fits)
        labels, moved, n_iter = new, int((new != labels).sum()), n_iter + 1
    return float(state.weights @ (1 - fits)), labels, n_iter
