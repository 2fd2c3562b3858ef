"""The merge engine: join the cheapest pair of clusters until one is left."""

from typing import Protocol

import numpy as np
from scipy.special import xlogy


class Mergeable(Protocol):
    """Clusters, and what it costs to join them. The cost need not be reducible."""

    def __len__(self) -> int: ...

    def costs(self, cluster: int) -> np.ndarray:
        """The cost of joining `cluster` with each cluster. It depends on the two alone, in either order."""
        ...

    def join(self, kept: int, gone: int) -> None:
        """Put `gone` into `kept`."""
        ...


def agglomerate(clusters: Mergeable) -> np.ndarray:
    """The joins in order, as rows (kept, gone) with kept < gone. Ties go to the lowest numbers."""
    m = len(clusters)
    costs = np.array([clusters.costs(cluster) for cluster in range(m)])
    np.fill_diagonal(costs, np.inf)
    partners, alive, everyone = costs.argmin(axis=1), np.ones(m, bool), np.arange(m)
    joins = np.empty((m - 1, 2), np.int64)
    for step in range(m - 1):
        first = costs[everyone, partners].argmin()
        kept, gone = joins[step] = sorted((first, partners[first]))
        clusters.join(kept, gone)
        alive[gone] = False
        fresh = np.where(alive & (everyone != kept), clusters.costs(kept), np.inf)
        stale = alive & ((partners == kept) | (partners == gone) | (fresh <= costs[everyone, partners]))
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = fresh
        partners[stale] = costs[stale].argmin(axis=1)
    return joins


def cut(joins: np.ndarray, k: int) -> np.ndarray:
    """A label from 0 to k - 1 for each first cluster, at the point where k clusters were left."""
    labels = np.arange(len(joins) + 1)
    for kept, gone in joins[: max(len(labels) - k, 0)][::-1]:
        labels[gone] = labels[kept]
    return np.unique(labels, return_inverse=True)[1]


class Directions:
    """Clusters of unit vectors, given by their sums and sizes.

    A join costs the cosine to the centres that the rows lose, less `prior` times the entropy that their
    labels lose. With a prior of 0 this is Ward's method on the sphere, which halves a large cluster sooner
    than keep a small one apart. Above 0 it is the likelihood of a mixture with unequal weights.
    """

    def __init__(self, sums: np.ndarray, sizes: np.ndarray, prior: float = 0.0) -> None:
        sums = sums.astype(np.float64)
        self.dots, self.sizes, self.prior = sums @ sums.T, sizes.astype(np.float64), prior

    def __len__(self) -> int:
        return len(self.sizes)

    def costs(self, cluster: int) -> np.ndarray:
        squares = np.maximum(self.dots.diagonal(), 0)
        lengths, own = np.sqrt(squares), xlogy(self.sizes, self.sizes)
        joined = np.sqrt(np.maximum(squares + squares[cluster] + 2 * self.dots[cluster], 0))
        together = self.sizes + self.sizes[cluster]
        return (
            lengths
            + lengths[cluster]
            - joined
            - self.prior * (xlogy(together, together) - (own + own[cluster]))
        )

    def join(self, kept: int, gone: int) -> None:
        self.dots[kept] += self.dots[gone]
        self.dots[:, kept] += self.dots[:, gone]
        self.sizes[kept] += self.sizes[gone]
