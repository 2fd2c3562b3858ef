"""The pool engine: clusters become columns.

Clusters of documents give the columns `indicators(labels, k)`, and clusters of words give
`X @ indicators(labels, k)`. Either can replace the columns of X or be appended to them.
"""

import numpy as np
import scipy.sparse as sp

from textgrove.core.rows import Matrix


def indicators(labels: np.ndarray, k: int, dtype: np.typing.DTypeLike = np.float32) -> sp.csr_array:
    """A 0/1 matrix of shape (n, k) that marks each item's cluster. A label of -1 gives an empty row."""
    placed = labels >= 0
    starts = np.append(0, np.cumsum(placed))
    return narrow(sp.csr_array((np.ones(starts[-1], dtype), labels[placed], starts), shape=(len(labels), k)))


def append_columns(X: Matrix, columns: Matrix) -> Matrix:
    """X with further columns on its right: sparse if X is, else dense."""
    if sp.issparse(X):
        return narrow(sp.hstack([sp.csr_array(X), sp.csr_array(columns)], format="csr"))
    return np.hstack([X, columns.toarray() if sp.issparse(columns) else columns])


def narrow(X: Matrix) -> Matrix:
    """Sparse X as CSR with the sorted 32-bit indices that scikit-learn's solvers need; dense X as it is."""
    if not sp.issparse(X):
        return X
    X = sp.csr_array(X)
    X = sp.csr_array((X.data, *sp.safely_cast_index_arrays(X, np.int32)), shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
