"""Whether, and where, a share changes by more than chance."""

from itertools import pairwise

import numpy as np
from scipy.special import chdtri, fdtrc, xlogy

FALSE_ALARMS = 0.05  # The most that a table of steady topics risks showing any step.
_PRIOR = 8  # How many periods' worth of evidence on a topic's scatter the other topics give.


def chance_of_rise(
    counts: np.ndarray, total: np.ndarray, bunching: np.ndarray | float, least: float
) -> np.ndarray:
    """Fisher's test of rows (added, earlier) against their `total`; 1 if it is under `least`-fold."""
    from scipy.stats import hypergeom

    chance = np.ones(len(counts))
    risen = counts[:, 0] * total[1] > least * counts[:, 1] * total[0]
    weights = np.broadcast_to(bunching, len(counts))[risen, None]
    added, earlier = np.rint(counts[risen] / weights).T
    batch, grove = np.rint(total / weights).T
    chance[risen] = hypergeom.sf(added - 1, batch + grove, added + earlier, batch)
    return np.nan_to_num(chance, nan=1.0)


def find_steps(counts: np.ndarray, totals: np.ndarray, bunching: np.ndarray) -> list[list[int]]:
    """For each topic, the periods at which its share moves to another level.

    `counts` is (topics, periods), out of `totals`, which are positive. Binary segmentation: the run of
    periods that differs most from the rest is cut out if a quasi-binomial test, corrected for all topics and
    runs, tells it from chance. A topic's variance is at least `bunching` times the binomial's.
    """
    jumps, known = _jumps(counts, totals)
    scatter, degrees = jumps.sum(1), known.sum(1)

    def cuts(topic: int, first: int, last: int) -> list[int]:
        if last - first < 2:
            return []
        starts, ends, tests = _runs(last - first)
        starts, ends = starts + first, ends + first
        # The jumps at a run's own edges are the signal. All the others measure the noise, and since
        # neighbouring jumps share a period, each is worth two thirds of a degree of freedom.
        left = scatter[:, None] - jumps[:, starts] - jumps[:, ends]
        free = degrees[:, None] - known[:, starts] - known[:, ends]
        usual = np.maximum(
            np.median(left / chdtri(np.maximum(2 * free / 3, 1), 0.5) / np.clip(free, 1, 1.5), axis=0), 1
        )
        dispersion = np.maximum((left[topic] + _PRIOR * usual) / (free[topic] + _PRIOR), bunching[topic])
        k, n = (np.concatenate([[0], row.cumsum()]) for row in (counts[topic], totals))
        inside, whole = (k[ends] - k[starts], n[ends] - n[starts]), (k[last] - k[first], n[last] - n[first])
        outside = whole[0] - inside[0], whole[1] - inside[1]
        gain = 2 * (_likelihood(*inside) + _likelihood(*outside) - _likelihood(*whole))
        chance = fdtrc(1, 2 * free[topic] / 3 + _PRIOR, np.maximum(gain, 0) / dispersion) * tests
        best = chance.argmin()
        if chance[best] * len(counts) >= FALSE_ALARMS:
            return []
        edges = sorted({first, int(starts[best]), int(ends[best]), last})
        return sorted(edges[1:-1] + [cut for pair in pairwise(edges) for cut in cuts(topic, *pair)])

    return [cuts(topic, 0, len(totals)) for topic in range(len(counts))]


def _runs(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Runs of `n` periods, as start, end and correction: those that last to the end, and passing ones."""
    lasting = [(start, n) for start in range(1, n)]
    lengths = [length for length in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32) if length <= n - 4]
    passing = [(start, start + length) for length in lengths for start in range(1, n - length)]
    starts, ends = np.array(lasting + passing).T
    return starts, ends, 2 * np.where(ends == n, len(lasting), len(passing))


def _jumps(counts: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's statistic between each period and the one before, and where it tells anything.

    Both have a column for each edge of a period, the outer two included.
    """
    pooled = (counts[:, 1:] + counts[:, :-1]) / (totals[1:] + totals[:-1])
    variance = pooled * (1 - pooled) * (1 / totals[1:] + 1 / totals[:-1])
    jumps = np.diff(counts / totals) ** 2 / np.where(variance > 0, variance, 1)
    return np.pad(jumps, [(0, 0), (1, 1)]), np.pad(variance > 0, [(0, 0), (1, 1)]).astype(int)


def _likelihood(k: np.ndarray, n: np.ndarray) -> np.ndarray:
    return xlogy(k, k / n) + xlogy(n - k, 1 - k / n)
