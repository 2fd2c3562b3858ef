"""What every partitioning engine promises."""

import numpy as np
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from textgrove.core.kmeans import spherical_kmeans
from textgrove.core.sib import sequential_ib


@pytest.fixture(params=[spherical_kmeans, sequential_ib])
def engine(request):
    return request.param


def counts(n=120):
    return np.random.default_rng(0).poisson(0.6, (n, 60))


def unsorted_and_repeated(X):
    X = sp.csr_array(X[:, ::-1])
    return sp.csr_array((np.repeat(X.data / 2, 2), np.repeat(59 - X.indices, 2), 2 * X.indptr), shape=X.shape)


def wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def stored_zeros(X):
    stored = sp.csr_array(X + 1.0)
    stored.data -= 1
    return stored


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.float64,
        np.asfortranarray,
        sp.csr_matrix,
        unsorted_and_repeated,
        wide_indices,
        stored_zeros,
    ],
)
def test_every_form_of_a_matrix_gives_one_result_and_is_not_written_to(engine, form):
    X = form(counts())
    for array in [X.data, X.indices, X.indptr] if sp.issparse(X) else [X]:
        array.flags.writeable = False
    assert np.array_equal(engine(X, 5).labels, engine(sp.csr_array(counts()), 5).labels)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_awkward_matrices_give_full_clusters_and_keep_copies_together(engine, form):
    rng = np.random.default_rng(0)
    for _ in range(150):
        n, k = rng.integers(1, 25), rng.integers(1, 12)
        kinds = rng.integers(0, 2, (rng.integers(1, 12), rng.integers(1, 6)))
        plain = kinds[rng.integers(len(kinds), size=n)]
        start = rng.integers(k, size=n) if rng.random() < 0.3 else None
        labels, model, objective, _ = engine(
            form(plain * rng.integers(1, 8, (n, 1))), k, n_init=2, init=start
        )
        filled = plain.any(axis=1)
        different = len(np.unique(plain[filled], axis=0))
        assert len(model) == max(1, min(k, different))
        assert set(labels[filled]) == set(range(min(k, different)))
        assert len(np.unique(np.column_stack([plain, labels])[filled], axis=0)) == different
        assert not labels[~filled].any()
        assert np.isfinite(model).all()
        assert 0 <= objective < np.inf


def test_weights_act_as_copies(engine):
    X, weights = counts(), np.arange(120) % 4 + 1
    weighted, copied = engine(X, 6, weights=weights), engine(np.repeat(X, weights, axis=0), 6)
    assert np.array_equal(np.repeat(weighted.labels, weights), copied.labels)
    assert weighted.objective == pytest.approx(copied.objective)
    assert weighted.objective > 2 * engine(X, 6).objective


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n", [500, 4500])
def test_threads_change_nothing(engine, form, n, monkeypatch):
    results = []
    for threads in (1, 3):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            results.append(engine(form(counts(n)), 12, n_init=3, max_iter=5))
    assert all(np.array_equal(a, b) for a, b in zip(*results, strict=True))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN, first in row 7"), (np.inf, "infinity")])
def test_bad_values_are_named(engine, form, value, cause):
    X = counts().astype(float)
    X[7, 3] = value
    with pytest.raises(ValueError, match=cause):
        engine(form(X), 3)


def test_negative_counts_are_named():
    with pytest.raises(ValueError, match="Negative"):
        sequential_ib(np.array([[1, 2], [3, -1]]), 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"init": np.full(120, 3)}, "init"),
        ({"init": np.zeros(5, int)}, "init"),
        ({"weights": np.zeros(120)}, "weights"),
        ({"n_init": 0}, "n_init"),
    ],
)
def test_bad_settings_are_named(engine, settings, cause):
    with pytest.raises(ValueError, match=cause):
        engine(counts(), 3, **settings)
