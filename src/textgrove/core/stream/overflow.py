"""The rules that descend to the nearest child and split a full node: BIRCH and the Evolving Tree."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from textgrove.core.memberships import memberships
from textgrove.core.stream.nodes import (
    TOP,
    Nodes,
    Row,
    add_node,
    add_row,
    children,
    dissolve,
    gather,
    gram,
    move,
    row_dot,
    sprout,
    squared_distance,
    tree_room,
)

_FUZZY_ROUNDS = 20
_SAME = 1e-6  # Unit rows are float32, which tells no smaller 1 - cosine from 0.


class Balanced(NamedTuple):
    """BIRCH's tree: all leaves at one depth, none wider than `radius`, and `branching` children at most."""

    radius: float
    branching: int

    def room(self, state: Nodes, row: Row) -> tuple[int, int]:
        return tree_room(state, row, 3)

    def step(self, state: Nodes, row: Row, node: int) -> tuple[int, int]:
        own, home = state.nodes[node], TOP
        if own.children > self.branching:  # The row is home, and splits are on their way up.
            node = _halve(state, node)
        else:
            add_row(state, node, row, 1.0)
            home = _nearest(state, row, node, False)
            near = state.nodes[home]
            if home and near.first:
                return home, TOP
            mean_square = (near.squares + row.norm) / (near.mass + 1)
            centre = (near.norm + 2 * row_dot(state, home, row) + row.norm) / (near.mass + 1) ** 2
            if not home or mean_square - centre > self.radius**2 + 1e-14 * mean_square:
                home = sprout(state, node)
            add_row(state, home, row, 1.0)
        return node if state.nodes[node].children > self.branching else TOP, home

    def choose(self, state: Nodes, row: Row, node: int) -> int:
        return _nearest(state, row, node, False)


class Evolving(NamedTuple):
    """The Evolving Tree, on unit rows. A leaf keeps its different rows as hidden children.

    A row pulls the leaves beside its own with weight `pull`. A leaf of `capacity` different rows is split
    into `branching` by fuzzy c-means.
    """

    capacity: int
    branching: int
    pull: float
    fuzziness: float

    def room(self, state: Nodes, row: Row) -> tuple[int, int]:
        return tree_room(state, row, 2 * self.branching + 2)

    def step(self, state: Nodes, row: Row, node: int) -> tuple[int, int]:
        nodes = state.nodes
        add_row(state, node, row, 1.0)
        home = _nearest(state, row, node, True)
        if home and not nodes[home].hidden:
            return home, TOP
        for sibling in children(state, nodes[node].parent):
            if self.pull and sibling != node and nodes[nodes[sibling].first].hidden:
                add_row(state, sibling, row, self.pull)
        if not home or _distance(state, row, home, True) > _SAME:
            home = sprout(state, node)
            nodes[home].hidden = 1
        add_row(state, home, row, 1.0)
        if nodes[node].children >= self.capacity:
            _divide(self, state, node)
        return TOP, home

    def choose(self, state: Nodes, row: Row, node: int) -> int:
        return _nearest(state, row, node, True)


@register_jitable
def _distance(state: Nodes, row: Row, node: int, cosine: bool) -> float:
    """1 - cosine, or the squared distance, between a row and a node's mean."""
    own, dot = state.nodes[node], row_dot(state, node, row)
    if cosine:
        return 1 - dot / np.sqrt(own.norm * row.norm) if own.norm > 0 else 1.0
    return squared_distance(row.norm, dot / own.mass, own.norm / own.mass**2)


@register_jitable
def _nearest(state: Nodes, row: Row, node: int, cosine: bool) -> int:
    """The nearest child, the lightest of equals; TOP if there is none."""
    best, least = TOP, np.inf
    for child in children(state, node):
        distance = _distance(state, row, child, cosine)
        if distance < least or (distance == least and state.nodes[child].mass < state.nodes[best].mass):
            best, least = child, distance
    return best


@register_jitable
def _halve(state: Nodes, node: int) -> int:
    """Replace a node by two, around its two children that are farthest apart; return their parent.

    Each gets a third of the children at least. Otherwise sparse rows, which are all far apart, would be split
    off one by one, and the tree's height would grow with their number.
    """
    group = children(state, node)
    dots, n = gram(state, group), len(group)
    a, b, widest = 0, 1, 0.0
    for i in range(n):
        for j in range(i):
            distance = squared_distance(dots[i, i], dots[i, j], dots[j, j])
            if distance > widest:
                a, b, widest = i, j, distance
    leanings, cut = np.empty(n), 0
    for i in range(n):  # An insertion sort, by how much nearer b each is than a.
        leaning, child, j = dots[a, a] - dots[b, b] + 2 * (dots[i, b] - dots[i, a]), group[i], i
        while j and leanings[j - 1] > leaning:
            leanings[j], group[j] = leanings[j - 1], group[j - 1]
            j -= 1
        leanings[j], group[j] = leaning, child
        cut += leaning < 0
    fewest = max(n // 3, 2)
    cut = min(max(cut, fewest), n - fewest)
    gather(state, group[:cut])
    gather(state, group[cut:])
    parent = state.nodes[node].parent
    if parent == TOP:
        return node
    dissolve(state, node)
    return parent


@register_jitable
def _divide(rule: Evolving, state: Nodes, node: int) -> None:
    """Give a leaf children by fuzzy c-means on its rows, which is run on their products with one another."""
    group = children(state, node)
    dots, n, k = gram(state, group), len(group), rule.branching
    distances, likeness, seeds = np.empty((n, k)), np.zeros(n), np.empty(k, np.int64)
    for i in range(n):
        for j in range(n):
            likeness[i] -= dots[i, j]
    for c in range(k):  # The seeds: the most central row, then each time the farthest from those so far.
        seeds[c] = likeness.argmin()
        for i in range(n):
            distances[i, c] = max(1 - dots[i, seeds[c]], 0.0)
            likeness[i] = max(likeness[i] if c else -1.0, dots[i, seeds[c]])
    shares = seeded = memberships(distances, rule.fuzziness)
    for _ in range(_FUZZY_ROUNDS):
        weights = np.empty((n, k))
        for c in range(k):
            norm = 1e-300
            for i in range(n):
                weights[i, c] = shares[i, c] ** rule.fuzziness * state.nodes[group[i]].mass
            for i in range(n):
                distances[i, c] = 0
                for j in range(n):
                    distances[i, c] += dots[i, j] * weights[j, c]
                norm += weights[i, c] * distances[i, c]
            for i in range(n):
                distances[i, c] = max(1 - distances[i, c] / np.sqrt(max(norm, 1e-300)), 0.0)
        shares = memberships(distances, rule.fuzziness)
    divided = False
    for i in range(n):
        divided |= shares[i].argmax() != shares[0].argmax()
    if not divided:  # The centres ran together.
        shares = seeded
    born = np.zeros(k, np.int64)
    for i in range(n):
        c = shares[i].argmax()
        if not born[c]:
            born[c] = sprout(state, node)
        move(state, group[i], born[c])
        add_node(state, born[c], group[i], 1.0)
