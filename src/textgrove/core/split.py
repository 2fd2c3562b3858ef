"""The split engine: pick a leaf, divide it, and repeat."""

import heapq
from collections.abc import Callable

import numpy as np

from textgrove.core.tree import Tree


def split(
    kept: np.ndarray,
    divide: Callable[[np.ndarray], np.ndarray | None],
    n_leaves: int,
    priority: Callable[[np.ndarray], float] = len,
) -> Tree:
    """Grow a tree from the top until it has `n_leaves` leaves or more, or none can be divided.

    Nodes are numbered as they are made, so a tree with fewer leaves is the start of one with more.

    Parameters
    ----------
    kept : bool array of shape (n_rows,)
        The rows of the root. The others are in no leaf.
    divide : function of a leaf's row numbers
        Each row's part, from 0 and with none empty; or None to leave the leaf whole for good.
    priority : function of a leaf's row numbers
        The leaf with the highest goes first, and of equals the oldest.
    """
    parents, leaves, count = [-1], np.where(kept, 0, -1), 1
    waiting = [(0.0, 0, np.flatnonzero(kept))]
    while waiting and count < n_leaves:
        _, node, rows = heapq.heappop(waiting)
        parts = divide(rows) if len(rows) > 1 else None
        if parts is None:
            continue
        for part in range(parts.max() + 1):
            own = rows[parts == part]
            leaves[own] = len(parents)
            heapq.heappush(waiting, (-priority(own), len(parents), own))
            parents.append(node)
        count += parts.max()
    return Tree(np.array(parents), leaves)


def descend(tree: Tree, n_rows: int, choose: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """The leaf that each new row reaches. `choose(rows, children)` gives each row's place in `children`."""
    nodes = np.zeros(n_rows, np.int64)
    for node in np.unique(tree.parents[1:]):
        if len(rows := np.flatnonzero(nodes == node)):
            children = tree.children(node)
            nodes[rows] = children[choose(rows, children)]
    return nodes
