"""Dense linear algebra for projections, with the same bits at any thread count."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from textgrove.core.blas import serial_blas
from textgrove.core.rows import Matrix
from textgrove.core.threads import parallel_map, spans

_BLOCK = 2048


def unit(vectors: np.ndarray) -> np.ndarray:
    """Dense rows at unit length. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None]


@serial_blas()
def product(X: Matrix, other: np.ndarray) -> np.ndarray:
    """`X @ other` for a CSR or dense X, on all threads."""
    if X.shape[0] <= _BLOCK:
        return X @ other
    other = np.ascontiguousarray(other)
    return np.concatenate(parallel_map(lambda span: X[span] @ other, spans(X.shape[0], _BLOCK)))


@serial_blas()
def scatter(vectors: np.ndarray) -> np.ndarray:
    """`vectors.T @ vectors`, as float64."""
    blocks = parallel_map(lambda span: vectors[span].T @ vectors[span], spans(len(vectors), _BLOCK))
    return np.add.reduce(blocks, dtype=np.float64)


@serial_blas()
def principal_axes(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading right singular vectors, as float32 columns, and their singular values.

    Axes along which the rows have no extent are left out, but one always remains.
    """
    squares, axes = np.linalg.eigh(scatter(vectors))
    squares, axes = squares[::-1][:count], axes[:, ::-1][:, :count]
    kept = max(1, np.count_nonzero(squares > 1e-6 * squares[0]))
    return axes[:, :kept].astype(np.float32), np.sqrt(np.maximum(squares[:kept], 1e-12)).astype(np.float32)


def latent_axes(X: sp.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal columns that nearly span the leading right singular vectors of X, by subspace iteration."""
    transposed = X.T.tocsr()
    axes = rng.standard_normal((X.shape[1], count), dtype=np.float32)
    for _ in range(3):
        axes = product(transposed, product(X, axes))
        rotation, lengths = principal_axes(axes, count)
        axes = product(axes, rotation / lengths)
    return axes


def conjugate_gradients(
    apply: Callable[[np.ndarray], np.ndarray], targets: np.ndarray, steps: int
) -> np.ndarray:
    """Approach the solution of `apply(x) = targets` for a positive definite map, all columns at once."""
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    error = np.einsum("ij,ij->j", residual, residual)
    for _ in range(steps):
        image = apply(direction)
        step = error / np.maximum(np.einsum("ij,ij->j", direction, image), 1e-30)
        solution += step * direction
        residual -= step * image
        before, error = error, np.einsum("ij,ij->j", residual, residual)
        direction = residual + error / np.maximum(before, 1e-30) * direction
    return solution
