import numpy as np
import pytest
from sklearn.preprocessing import normalize

from textgrove.core.neighbors import nearest_neighbors, search


def slow_best(similarities, k):
    indices = np.argsort(-similarities, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(similarities, indices, axis=1)


def tied(n, seed=0):
    """Unit rows whose products are exact in float32, and often equal."""
    return np.random.default_rng(seed).choice(np.float32([-0.25, 0.25]), (n, 16))


def clumped(n):
    rng = np.random.default_rng(0)
    return normalize(rng.normal(size=(30, 24))[rng.integers(30, size=n)] + rng.normal(size=(n, 24))).astype(
        "f"
    )


@pytest.mark.parametrize("n", [0, 1, 2, 9, 513, 1700])
@pytest.mark.parametrize("k", [1, 15])
def test_the_graph_equals_a_full_sort(n, k):
    vectors = tied(n)
    similarities = vectors @ vectors.T
    np.fill_diagonal(similarities, -np.inf)
    for found, expected in zip(
        nearest_neighbors(vectors, k), slow_best(similarities, min(k, n - 1)), strict=True
    ):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize(("n", "size"), [(0, 5), (5, 0), (1, 3), (300, 2100)])
def test_search_equals_a_full_sort(n, size):
    queries, base = tied(n), tied(size, seed=1)
    for found, expected in zip(search(queries, base, 7), slow_best(queries @ base.T, 7), strict=True):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("size", [1, 37, 1030])
def test_a_query_finds_the_same_alone_and_in_a_batch(size):
    vectors = clumped(1500)
    queries, base = vectors[:300], vectors[-size:]
    together = search(queries, base, 10)
    for row in range(0, 300, 17):
        for alone, batch in zip(search(queries[[row]], base, 10), together, strict=True):
            assert np.array_equal(alone[0], batch[row])


@pytest.mark.parametrize(
    ("vectors", "k"),
    [
        (clumped(4000), 15),
        (clumped(60), 50),
        (clumped(2), 1),
        (np.tile(tied(3), (300, 1)), 15),
        (0 * tied(40), 5),
    ],
)
def test_cells_give_a_valid_graph_that_is_nearly_exact(vectors, k):
    indices, similarities = nearest_neighbors(vectors, k, exact=False)
    assert (indices >= 0).all()
    assert (indices != np.arange(len(vectors))[:, None]).all()
    assert np.diff(np.sort(indices)).all()
    assert (np.diff(similarities) <= 0).all()
    assert np.allclose(similarities, np.einsum("id,ikd->ik", vectors, vectors[indices]), atol=1e-5)
    assert (similarities >= nearest_neighbors(vectors, k)[1][:, -1:] - 1e-6).mean() > 0.9


@pytest.mark.parametrize("exact", [True, False])
def test_threads_change_nothing(exact, monkeypatch):
    results = []
    for threads in "14":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(nearest_neighbors(clumped(4000), 10, exact=exact))
    assert all(np.array_equal(a, b) for a, b in zip(*results, strict=True))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="NaN"):
        nearest_neighbors(np.full((3, 2), np.nan), 1)
    with pytest.raises(ValueError, match="dimensions"):
        search(np.eye(2), np.eye(3), 1)
