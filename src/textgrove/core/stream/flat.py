"""The flat rule: join the nearest cluster within a threshold, or else start one."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from textgrove.core.stream.nodes import TOP, Nodes, Row, deposit, reserve, sprout, squared_distance

COSINE, EUCLIDEAN, RBF, POLYNOMIAL = range(4)


class Flat(NamedTuple):
    """Clusters are the root's children. A row meets only the cells of its own terms.

    Attributes
    ----------
    measure : int
        1 - cosine, or the distance in the space of the rows or of a kernel.
    means : bool
        Whether a centre is the mean of its rows, or stays the first of them.
    times, distances : float64 arrays with a value for each row of the batch
        When it came; and, as output, how far it was from the nearest cluster.
    fading : float
        How many times a cosine halves in each unit of time since the cluster's last row.
    """

    measure: int
    threshold: float
    means: bool
    times: np.ndarray
    distances: np.ndarray
    fading: float = 0.0
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    def room(self, state: Nodes, row: Row) -> tuple[int, int]:
        cells = 0
        for term in row.terms:
            cells += 2 * state.tables[term].room + 2
        return 1, cells

    def step(self, state: Nodes, row: Row, node: int) -> tuple[int, int]:
        home, self.distances[row.number] = _nearest(self, state, row)
        if not home or self.distances[row.number] > self.threshold:
            home = sprout(state, node)
        own = state.nodes[home]
        own.time = self.times[row.number]
        if self.means or own.mass == 0:
            own.mass += 1
            for j in range(len(row.terms)):
                table, value = state.tables[row.terms[j]], row.values[j]
                reserve(state, table, 1)
                own.norm += deposit(state.cells, table, home, 1, value, value * value)
        return TOP, home

    def choose(self, state: Nodes, row: Row, node: int) -> int:
        return _nearest(self, state, row)[0]


@register_jitable
def _nearest(rule: Flat, state: Nodes, row: Row) -> tuple[int, float]:
    """The nearest cluster, the oldest of equals, and its distance."""
    nodes, cells = state.nodes, state.cells
    dots = np.zeros(state.ends[0] + 1)  # By `key`, so that empty cells add to a spare place.
    for j in range(len(row.terms)):
        table, value = state.tables[row.terms[j]], row.values[j]
        for i in range(table.start, table.start + table.room):
            cell = cells[np.uint64(i)]
            dots[np.uint32(cell.key)] += value * cell.total
    best, least, now = TOP, np.inf, rule.times[row.number]
    for node in range(2, state.ends[0]):
        own = nodes[node]
        xx, xc, cc = row.norm, dots[node + 1] / own.mass, own.norm / own.mass**2
        if rule.measure == COSINE:
            cosine = xc / np.sqrt(xx * cc) if xc != 0 and cc > 0 else 0.0
            if rule.fading and cosine:
                cosine *= 2.0 ** (rule.fading * (own.time - now))
            distance = squared_distance(1.0, cosine, 1.0) / 2
        else:
            if rule.measure == POLYNOMIAL:
                xx, xc, cc = rule.gamma * xx, rule.gamma * xc, rule.gamma * cc
                shift, power = rule.coef0, rule.degree
                xx, xc, cc = (xx + shift) ** power, (xc + shift) ** power, (cc + shift) ** power
            distance = squared_distance(xx, xc, cc)
        if distance < least:
            best, least = node, distance
    if rule.measure == RBF:
        least = -2 * np.expm1(-rule.gamma * least)
    return best, least if rule.measure == COSINE else np.sqrt(least)
