"""Trees whose nodes split as they fill."""

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from textgrove.cluster.incremental.base import Incremental
from textgrove.core.stream.overflow import Balanced, Evolving


class _Centred(Incremental):
    @property
    def node_centers_(self) -> sp.csr_array:
        """The centre of each node of `tree_`, as CSR of shape (n_nodes, n_features)."""
        masses = self._nodes()["mass"]
        sums = self._stream.statistic("total", self._stream.order, self.n_features_in_)
        sums.data /= np.repeat(masses, np.diff(sums.indptr))
        return sums

    @property
    def cluster_centers_(self) -> sp.csr_array:
        """Each cluster's centre, as CSR of shape (n_clusters_, n_features)."""
        return self.node_centers_[self.cluster_nodes_]

    def _nodes(self) -> np.ndarray:
        check_is_fitted(self)
        return self._stream.state.nodes[self._stream.order]


class Birch(_Centred):
    """BIRCH (Zhang 1996): a balanced tree of counts, sums and squared sums, with sparse nodes and members.

    This is the paper's first phase; the leaves of `tree_` are its leaf entries. One thing is ours: a split
    gives each side a third of the entries at least, which keeps the tree shallow on sparse rows.

    Parameters
    ----------
    threshold : float
        The greatest radius of a leaf: the root mean squared distance of its rows from their mean.
        On unit tf-idf rows, try 0.7 to 0.9.
    branching_factor : int
        The most children of a node, from 3 up.
    depth : int, optional
        The level whose nodes are the clusters. By default they are the leaves.

    Attributes
    ----------
    node_centers_, node_radii_
        For each node of `tree_`. See also `Incremental`.
    """

    def __init__(
        self, threshold: float = 0.5, *, branching_factor: int = 50, depth: int | None = None
    ) -> None:
        self.threshold = threshold
        self.branching_factor = branching_factor
        self.depth = depth

    @property
    def node_radii_(self) -> np.ndarray:
        nodes = self._nodes()
        return np.sqrt(np.maximum(nodes["squares"] / nodes["mass"] - nodes["norm"] / nodes["mass"] ** 2, 0))

    def _rule(self, n_rows: int) -> Balanced:
        return Balanced(self._real("threshold"), self._whole("branching_factor", 3))


class EvolvingTree(_Centred):
    """The Evolving Tree with fuzzy c-means, after Chang (2014).

    A row descends to the nearest leaf and pulls it and its neighbours closer; a full leaf is split by fuzzy
    c-means on its rows. The details are ours: nearness is by cosine, so zero rows get label -1; every node
    on the way keeps a running mean, in place of a learning rate; and the pull ends at tree distance 2.

    Parameters
    ----------
    capacity : int
        A leaf is split when it holds this many different rows.
    branching_factor : int
        Into how many parts, at most.
    pull : float
        A row's weight in the means of the leaves beside its own, from 0 to 1.
    fuzziness : float
        The exponent of fuzzy c-means, above 1.
    depth : int, optional
        The level whose nodes are the clusters. By default they are the leaves.

    Attributes
    ----------
    node_centers_
        For each node of `tree_`. See also `Incremental`.
    """

    _by_cosine = True

    def __init__(
        self,
        capacity: int = 50,
        *,
        branching_factor: int = 3,
        pull: float = 0.02,
        fuzziness: float = 1.1,
        depth: int | None = None,
    ) -> None:
        self.capacity = capacity
        self.branching_factor = branching_factor
        self.pull = pull
        self.fuzziness = fuzziness
        self.depth = depth

    def _rule(self, n_rows: int) -> Evolving:
        branching = self._whole("branching_factor", 2)
        fuzziness = self._real("fuzziness", 1, above=True)
        return Evolving(self._whole("capacity", branching), branching, self._real("pull", 0, 1), fuzziness)
