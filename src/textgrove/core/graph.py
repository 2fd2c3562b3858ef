"""Weighted neighbour graphs: making them, averaging over them, and judging partitions of them."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from textgrove.core.linear import product
from textgrove.core.sums import group_sums


def rank_links(neighbors: np.ndarray, n_columns: int) -> sp.csr_array:
    """Links from each row to its neighbours, given best first, weighing 1 / sqrt(rank)."""
    n, k = neighbors.shape
    weights = np.tile(np.arange(1, k + 1, dtype=np.float32) ** -0.5, n)
    return sp.csr_array((weights, neighbors.ravel(), np.arange(n + 1) * k), shape=(n, n_columns))


def walk(links: sp.csr_array) -> sp.csr_array:
    """The links scaled so that each row's add up to 1."""
    totals = np.repeat(links.sum(axis=1), np.diff(links.indptr))
    return sp.csr_array((links.data / totals, links.indices, links.indptr), shape=links.shape)


def smooth(vectors: np.ndarray, links: sp.csr_array, steps: int) -> np.ndarray:
    """Replace each vector by its neighbours' weighted mean, `steps` times. One with none keeps its own."""
    step = walk(links + 1e-3 * sp.eye_array(len(vectors), dtype=np.float32, format="csr"))
    for _ in range(steps):
        vectors = product(step, vectors)
    return vectors


def contract(links: sp.csr_array, labels: np.ndarray, k: int) -> np.ndarray:
    """The summed weight of the links between each two clusters, dense of shape (k, k)."""
    return group_sums(group_sums(links, labels, k).T, labels, k).toarray().astype(np.float64)


class Modularity(NamedTuple):
    """Newman's modularity at each point of an agglomeration; entry k - 1 is for k clusters.

    `within` is the share of link weight inside clusters, and `expected` that share if links were random.
    """

    within: np.ndarray
    expected: np.ndarray

    def at(self, resolution: float = 1.0) -> np.ndarray:
        """Higher resolutions favour more clusters. At none does it pay to join two that have no link."""
        return self.within - resolution * self.expected

    def best(self, resolution: float, most: int | None = None) -> int:
        """The number of clusters with the highest modularity."""
        return int(self.at(resolution)[:most].argmax()) + 1


def modularities(between: np.ndarray, joins: np.ndarray) -> Modularity:
    """The modularity along `joins`, from the symmetric result of `contract` for the first clusters."""
    shares = between / max(between.sum(), 1e-30)
    volumes = shares.sum(axis=1)
    gains = [(shares.trace(), np.square(volumes).sum())]
    for kept, gone in joins:
        gains.append((2 * shares[kept, gone], 2 * volumes[kept] * volumes[gone]))
        shares[kept] += shares[gone]
        shares[:, kept] += shares[:, gone]
        volumes[kept] += volumes[gone]
    return Modularity(*np.cumsum(gains, axis=0)[::-1].T)
