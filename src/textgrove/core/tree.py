"""The tree type that every hierarchy returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True)
class Tree:
    """Nested clusters of rows.

    Attributes
    ----------
    parents : int array of shape (n_nodes,)
        Each node's parent. Node 0 is the root, with parent -1; a parent comes before its children.
    leaves : int array of shape (n_rows,)
        The leaf that holds each row, or -1 for a row in no leaf.
    """

    parents: np.ndarray
    leaves: np.ndarray

    @cached_property
    def depths(self) -> np.ndarray:
        """Each node's distance from the root."""
        return np.diff(self.lineage.indptr) - 1

    @cached_property
    def lineage(self) -> sp.csr_array:
        """A 0/1 matrix of shape (n_nodes, n_nodes) whose row i marks node i and its ancestors."""
        n = len(self.parents)
        rows, columns = [np.arange(n)], [np.arange(n)]
        while (above := self.parents[columns[-1]] >= 0).any():
            rows.append(rows[-1][above])
            columns.append(self.parents[columns[-1][above]])
        row, column = np.concatenate(rows), np.concatenate(columns)
        return sp.csr_array((np.ones(len(row), np.int32), (row, column)), shape=(n, n))

    @cached_property
    def members(self) -> sp.csr_array:
        """A 0/1 matrix of shape (n_nodes, n_rows); `members @ X` is each node's sum of the rows of X."""
        rows = np.flatnonzero(self.leaves >= 0)
        shape = (len(self.parents), len(self.leaves))
        own = sp.csr_array((np.ones(len(rows), np.int32), (self.leaves[rows], rows)), shape=shape)
        return (self.lineage.T @ own).tocsr().sorted_indices()

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows under each node."""
        return np.diff(self.members.indptr)

    def children(self, node: int) -> np.ndarray:
        """The nodes directly under `node`."""
        return np.flatnonzero(self.parents == node)

    def cut(self, depth: int) -> np.ndarray:
        """Each row's node at `depth`, or its leaf where the tree ends sooner; -1 for a row in no leaf."""
        node = np.arange(len(self.parents))
        while (deep := self.depths[node] > depth).any():
            node[deep] = self.parents[node[deep]]
        return np.where(self.leaves >= 0, node[self.leaves], -1)
