"""The rule of the COBWEB family: at each node, take the operator of the highest category utility.

A node of N rows is *worth* N G, where G sums over the columns how predictable each is. The utility of K
children is their worth less their parent's, over N K. A column that a node lacks adds the same to every G,
so G is taken relative to that and a node needs no cell for it. But for normal columns, G is
`quadratic / N^2 - linear / N`, two sums that a row changes in time that follows its length.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from textgrove.core.stream.nodes import (
    TOP,
    Nodes,
    Row,
    add_row,
    dissolve,
    find,
    gather,
    lean,
    sprout,
    tree_room,
)

# A nominal attribute is a PRESENCE column, which stands for its value 0, and a VALUE column for each other.
VALUE, PRESENCE, KATZ, NORMAL = range(4)
_TIE = 1e-9


class Concepts(NamedTuple):
    """Each column's kind and weight, and whether any is normal.

    A normal column's deviation counts as `acuity` at least. A leaf takes in a row if the utility of keeping
    the two apart is no more than `cutoff`.
    """

    kinds: np.ndarray
    weights: np.ndarray
    normal: bool
    acuity: float
    cutoff: float

    def room(self, state: Nodes, row: Row) -> tuple[int, int]:
        return tree_room(state, row, 3)

    def step(self, state: Nodes, row: Row, node: int) -> tuple[int, int]:
        own = state.nodes[node]
        alone = _with_row(self, state, row, TOP, TOP)[0]
        if not own.first:
            utility = (own.worth + alone - _with_row(self, state, row, node, TOP)[0]) / (2 * own.mass + 2)
            if utility > self.cutoff + _TIE:
                parent = _merge(self, state, row, np.full(1, node))
                _enter(self, state, row, parent)
                node = sprout(state, parent)
            _enter(self, state, row, node)
            return TOP, node

        _enter(self, state, row, node)
        while True:
            best, second, gain, next_gain, worth = _hosts(self, state, row, node)
            first, k, base = state.nodes[best], own.children, worth - own.worth
            enter, add, merge, split = (base + gain) / k, (base + alone) / (k + 1), -np.inf, -np.inf
            if k > 2:
                joined = _with_row(self, state, row, best, second)[0]
                merge = (base + joined - first.worth - state.nodes[second].worth) / (k - 1)
            if first.first:
                _, _, gain, _, worth = _hosts(self, state, row, best)
                split = (base - first.worth + worth + max(gain, next_gain)) / (k - 1 + first.children)
            enough = max(enter, add, merge, split) - _TIE
            if enter >= enough:
                return best, TOP
            if add >= enough:
                node = sprout(state, node)
                _enter(self, state, row, node)
                return TOP, node
            if merge >= enough:
                return _merge(self, state, row, np.array([best, second])), TOP
            dissolve(state, best)

    def choose(self, state: Nodes, row: Row, node: int) -> int:
        return _hosts(self, state, row, node)[0]


@lean
def _hosts(rule: Concepts, state: Nodes, row: Row, node: int) -> tuple[int, int, float, float, float]:
    """The two children that gain most by the row, their gains, and the worth of all without it."""
    best, second, gain, next_gain, worth = TOP, TOP, -np.inf, -np.inf, 0.0
    child = state.nodes[node].first
    while child:
        worth += state.nodes[child].worth
        change = _with_row(rule, state, row, child, TOP)[0] - state.nodes[child].worth
        if change > gain + _TIE:
            best, second, gain, next_gain = child, best, change, gain
        elif change > next_gain + _TIE:
            second, next_gain = child, change
        child = state.nodes[child].next
    return best, second, gain, next_gain, worth


@lean
def _enter(rule: Concepts, state: Nodes, row: Row, node: int) -> None:
    own = state.nodes[node]
    own.worth, own.quadratic, own.linear = _with_row(rule, state, row, node, TOP)
    add_row(state, node, row, 1.0)


@register_jitable
def _merge(rule: Concepts, state: Nodes, row: Row, group: np.ndarray) -> int:
    """A new parent for one or two siblings. Its `worth` is set as the row enters it."""
    quadratic, linear = _union(rule, state, group[0], group[1] if len(group) > 1 else TOP)
    node = gather(state, group)
    state.nodes[node].quadratic, state.nodes[node].linear = quadratic, linear
    return node


@register_jitable(forceinline=True)
def _quadratic(kind: int, df: float, total: float) -> float:
    if kind == KATZ and df:
        return df * df * (1 + df / (2 * total - df))
    return 0.0 if kind == NORMAL else df * df


@lean
def _union(rule: Concepts, state: Nodes, a: int, b: int) -> tuple[float, float]:
    """The two running sums of two nodes together. TOP is an empty node."""
    if state.tables[a].used < state.tables[b].used:
        a, b = b, a
    large, small, cells = state.tables[a], state.tables[b], state.cells
    quadratic = state.nodes[a].quadratic
    for i in range(small.start, small.start + small.room):
        cell = cells[i]
        if cell.key:
            other, kind = find(cells, large, cell.key - 1), rule.kinds[cell.key - 1]
            both = _quadratic(kind, float(other.df + cell.df), other.total + cell.total)
            quadratic += rule.weights[cell.key - 1] * (both - _quadratic(kind, float(other.df), other.total))
    return quadratic, state.nodes[a].linear + state.nodes[b].linear


@lean
def _with_row(rule: Concepts, state: Nodes, row: Row, a: int, b: int) -> tuple[float, float, float]:
    """The worth and the two running sums that nodes a and b and the row would have together."""
    own, first, second, cells = state.nodes[a], state.tables[a], state.tables[b], state.cells
    quadratic, linear = _union(rule, state, a, b) if b else (own.quadratic, own.linear)
    n, normal = own.mass + state.nodes[b].mass + 1, 0.0
    for j in range(len(row.terms)):
        term, value = row.terms[j], row.values[j]
        cell, kind, weight = find(cells, first, term), rule.kinds[term], rule.weights[term]
        df, total = float(cell.df), cell.total
        if b:
            cell = find(cells, second, term)
            df, total = df + cell.df, total + cell.total
        if kind != NORMAL:
            quadratic += weight * (_quadratic(kind, df + 1, total + value) - _quadratic(kind, df, total))
            linear += 0.0 if kind == VALUE else 2 * weight
        elif df == 0:
            normal += weight * _sharpness(value, value * value, n, rule.acuity)
    if rule.normal:
        normal += _normal(rule, state, row, a, b, n, True) + _normal(rule, state, row, b, a, n, False)
    return quadratic / n - linear + n * normal, quadratic, linear


@lean
def _normal(rule: Concepts, state: Nodes, row: Row, a: int, b: int, n: float, shared: bool) -> float:
    """What the normal columns of a add to the G of a, b and the row; those that b has too if `shared`."""
    table, others, cells, result = state.tables[a], state.tables[b], state.cells, 0.0
    for i in range(table.start, table.start + table.room):
        cell = cells[i]
        if cell.key and rule.kinds[cell.key - 1] == NORMAL:
            other, value = find(cells, others, cell.key - 1), row.dense[cell.key - 1]
            if shared or not other.key:
                total, squares = cell.total + other.total + value, cell.squares + other.squares + value**2
                result += rule.weights[cell.key - 1] * _sharpness(total, squares, n, rule.acuity)
    return result


@register_jitable(forceinline=True)
def _sharpness(total: float, squares: float, n: float, acuity: float) -> float:
    """1 / max(deviation, acuity) - 1 / acuity."""
    spread = n * squares - total * total
    return n / np.sqrt(spread) - 1 / acuity if spread > (n * acuity) ** 2 else 0.0
