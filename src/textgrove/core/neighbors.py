"""Nearest neighbours among dense unit rows.

Similarities come from BLAS a block at a time, and a kernel keeps each row's best. Best means of highest
similarity, then of lowest index, so the order in which threads offer their blocks cannot matter.
"""

import threading

import numpy as np
from numba import njit

from textgrove.core.blas import BLOCK, block_product, serial_blas
from textgrove.core.kmeans import spherical_kmeans
from textgrove.core.simd import WIDTH, any_at_least, load, minimum, splat
from textgrove.core.threads import parallel_map, spans

EXACT_ROWS = 25_000  # Up to here, all pairs take about as long as making cells and probing them.

_TILE = 512
_RECALL = 0.95
_RECALL_SAMPLE = 512
_MOST_PROBES = 96

Neighbors = tuple[np.ndarray, np.ndarray]


@serial_blas()
def search(queries: np.ndarray, base: np.ndarray, k: int) -> Neighbors:
    """The k rows of `base` with the highest dot product with each query: exact, best first, ties by index.

    A query's result does not depend on the other queries.

    Returns
    -------
    indices : int32 array of shape (n_queries, min(k, n_base))
    similarities : float32 array of the same shape
    """
    queries, base = _checked(queries, k), _checked(base, k)
    if queries.shape[1] != base.shape[1]:
        raise ValueError(f"The queries have {queries.shape[1]} dimensions but the base has {base.shape[1]}.")
    best = _Best(len(queries), min(k, len(base)))
    askers, numbers = _numbers(len(queries)), _numbers(len(base))

    def work(span: slice) -> None:
        for tile in spans(len(base), 2 * _TILE):
            best.offer(block_product(queries[span], base[tile]), askers[span], numbers[tile])

    parallel_map(work, spans(len(queries), BLOCK))
    return best.indices, best.similarities


@serial_blas()
def nearest_neighbors(vectors: np.ndarray, k: int, *, seed: int = 0, exact: bool | None = None) -> Neighbors:
    """Each unit row's k most similar other rows, best first, ties by index.

    By default this is exact up to `EXACT_ROWS` rows. Beyond that the rows are put in k-means cells, and each
    looks in its closest cells only: as many as find 95% of a sample's true neighbours, up to a limit that
    keeps the time near n ** 1.5. The similarities are exact either way.

    Returns
    -------
    indices : int32 array of shape (n, min(k, n - 1))
    similarities : float32 array of the same shape
    """
    vectors = _checked(vectors, k)
    n = len(vectors)
    best = _Best(n, max(0, min(k, n - 1)))
    if n <= 1:
        return best.indices, best.similarities
    if n <= EXACT_ROWS if exact is None else exact:
        _all_pairs(vectors, best)
    else:
        _probe_cells(vectors, best, np.random.default_rng(seed))
    return best.indices, best.similarities


def _checked(vectors: np.ndarray, k: int) -> np.ndarray:
    vectors = np.ascontiguousarray(vectors, np.float32)
    if vectors.ndim != 2 or k < 1:
        raise ValueError("The vectors must be the rows of a 2-d array, and k at least 1.")
    if not np.isfinite(vectors).all():
        raise ValueError("The vectors contain NaN or infinity.")
    return vectors


def _numbers(n: int) -> np.ndarray:
    return np.arange(n, dtype=np.int32)


class _Best:
    """Each row's best neighbours so far. A place not yet filled has index -1."""

    def __init__(self, n: int, k: int) -> None:
        self.k = k
        self.indices = np.full((n, k), -1, np.int32)
        self.similarities = np.full((n, k), -np.inf, np.float32)

    def offer(self, block: np.ndarray, rows: np.ndarray, columns: np.ndarray, mutual: bool = False) -> None:
        """Offer the columns to the rows; if `mutual`, the rows to the columns too. Minus infinity is no offer."""
        floors = self.similarities[columns, -1] if mutual else np.full(len(columns), np.inf, np.float32)
        _offer(block, rows, columns, floors, self.indices, self.similarities)

    def offer_within(self, vectors: np.ndarray, members: np.ndarray) -> None:
        """Offer the members to each other."""
        group = vectors[members]
        for span in spans(len(members), _TILE):
            block = group[span] @ group.T
            np.fill_diagonal(block[:, span], -np.inf)
            self.offer(block, members[span], members)


def _all_pairs(vectors: np.ndarray, best: _Best) -> None:
    """Measure each pair of tiles once, for both."""
    numbers, tiles = _numbers(len(vectors)), spans(len(vectors), _TILE)
    locks = [threading.Lock() for _ in tiles]

    def work(gap: int) -> None:
        for a in range(len(tiles) - gap):
            b = a + gap
            block = vectors[tiles[a]] @ vectors[tiles[b]].T
            with locks[a], locks[b]:
                best.offer(block, numbers[tiles[a]], numbers[tiles[b]], mutual=True)

    parallel_map(lambda tile: best.offer_within(vectors, numbers[tile]), tiles)
    parallel_map(work, range(1, len(tiles)))


def _probe_cells(vectors: np.ndarray, best: _Best, rng: np.random.Generator) -> None:
    n = len(vectors)
    count = int(1.5 * np.sqrt(n))
    sample = rng.permutation(n)[: 32 * count]
    centers = spherical_kmeans(vectors[sample], count, init=vectors[sample[:count]], max_iter=4).centers
    homes = search(vectors, centers, 1)[0][:, 0]
    probes = _probes_needed(vectors, sample[:_RECALL_SAMPLE], centers, homes, best.k)
    routes = search(vectors, centers, probes)[0]
    cells = _groups(homes, len(centers))
    parallel_map(lambda members: best.offer_within(vectors, members), cells)
    contents = [vectors[members] for members in cells]

    # A task owns its rows' results, and takes them to each cell together.
    def work(rows: np.ndarray) -> None:
        visits = _groups(routes[rows, 1:].ravel(), len(cells))
        for visit, members, content in zip(visits, cells, contents, strict=True):
            for span in spans(len(visit), _TILE):
                visitors = rows[visit[span] // (routes.shape[1] - 1)]
                best.offer(vectors[visitors] @ content.T, visitors, members)

    parallel_map(work, np.array_split(np.concatenate(cells), 16))
    short = np.flatnonzero(best.indices[:, -1] < 0)
    best.indices[short], best.similarities[short] = _exact_for(vectors, short, best.k)


def _probes_needed(
    vectors: np.ndarray, sample: np.ndarray, centers: np.ndarray, homes: np.ndarray, k: int
) -> int:
    """How many of its closest cells a row must look in to find `_RECALL` of its neighbours."""
    ranks = np.argsort(np.argsort(-(vectors[sample] @ centers.T), axis=1, kind="stable"), axis=1)
    needed = np.take_along_axis(ranks, homes[_exact_for(vectors, sample, k)[0]], axis=1) + 1
    return int(min(np.quantile(needed, _RECALL, method="higher"), _MOST_PROBES))


def _exact_for(vectors: np.ndarray, rows: np.ndarray, k: int) -> Neighbors:
    indices, similarities = search(vectors[rows], vectors, k + 1)
    others = np.argsort(indices == rows[:, None], axis=1, kind="stable")[:, :k]
    return np.take_along_axis(indices, others, axis=1), np.take_along_axis(similarities, others, axis=1)


def _groups(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """The places that hold each label."""
    order = np.argsort(labels.astype(np.min_scalar_type(count)), kind="stable").astype(np.int32)
    return np.split(order, np.cumsum(np.bincount(labels, minlength=count))[:-1])


@njit(cache=True, nogil=True)
def _offer(
    block: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    floors: np.ndarray,
    indices: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """`floors` holds each column's worst kept similarity. Nearly all of the block is passed over in lanes."""
    width, last = len(columns), indices.shape[1] - 1
    for i in range(len(rows)):
        row = np.int64(rows[i])
        floor = similarities[row, last]
        for start in range(0, width, WIDTH):
            if start + WIDTH <= width and not any_at_least(
                load(block, i * width + start), minimum(load(floors, start), splat(floor))
            ):
                continue
            for j in range(start, min(start + WIDTH, width)):
                value, column = block[i, j], np.int64(columns[j])
                if value >= floor:
                    floor = _insert(indices, similarities, row, column, value)
                if value >= floors[j]:
                    floors[j] = _insert(indices, similarities, column, row, value)


@njit(cache=True, nogil=True)
def _insert(indices: np.ndarray, similarities: np.ndarray, row: int, other: int, value: float) -> float:
    """Put `other` in its place in a row's sorted list, if it has one; return the worst similarity kept."""
    last = place = indices.shape[1] - 1
    while place >= 0 and (
        value > similarities[row, place]
        or (value == similarities[row, place] and other < indices[row, place])
    ):
        if place < last:
            indices[row, place + 1], similarities[row, place + 1] = (
                indices[row, place],
                similarities[row, place],
            )
        place -= 1
    if place < last:
        indices[row, place + 1], similarities[row, place + 1] = other, value
    return similarities[row, last]
