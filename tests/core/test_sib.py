import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import xlogy

from textgrove.core.sib import sequential_ib


def slow_objective(X, labels):
    sums = np.array([X[labels == cluster].sum(axis=0) for cluster in np.unique(labels)])
    return xlogy(sums.sum(axis=1), sums.sum(axis=1)).sum() - xlogy(sums, sums).sum()


def counts(seed):
    X = np.random.default_rng(seed).poisson(np.geomspace(2, 0.02, 150), (40, 150)).astype(float)
    return X * np.arange(1, 41)[:, None]


def test_four_rows_by_hand():
    result = sequential_ib(np.array([[2, 0, 0, 0], [1, 1, 0, 0], [0, 0, 3, 0], [0, 0, 1, 1]]), 2)
    first, second = result.labels[[0, 2]]
    assert result.labels.tolist() == [first, first, second, second]
    assert result.sums[[first, second]].tolist() == [[1.5, 0.5, 0, 0], [0, 0, 1.5, 0.5]]
    assert result.objective == pytest.approx(-4 * (0.75 * np.log(0.75) + 0.25 * np.log(0.25)))


@pytest.mark.parametrize("uniform", [True, False])
@pytest.mark.parametrize("k", [2, 9])
def test_no_single_move_improves(k, uniform):
    X = counts(k)
    result = sequential_ib(sp.csr_array(X), k, n_init=2, tol=0, max_iter=100, uniform=uniform)
    X = X / X.sum(axis=1, keepdims=True) if uniform else X
    reached = slow_objective(X, result.labels)
    assert result.objective == pytest.approx(reached)
    assert result.n_iter < 100
    for row in range(len(X)):
        for cluster in range(k):
            labels = result.labels.copy()
            labels[row] = cluster
            assert slow_objective(X, labels) > reached - 1e-4 * X[row].sum()


def test_passes_and_restarts_only_help():
    X = counts(0)
    by_passes = [sequential_ib(X, 5, n_init=1, max_iter=count, tol=0).objective for count in (1, 2, 3, 9)]
    by_restarts = [sequential_ib(X, 5, n_init=count).objective for count in (1, 2, 4, 16)]
    for objectives in (by_passes, by_restarts):
        assert objectives == sorted(objectives, reverse=True)
        assert objectives[-1] < objectives[0]


def test_combining_restarts_beats_the_best_of_many_alone():
    rng = np.random.default_rng(0)
    X = np.array(
        [rng.multinomial(12, words) for words in np.repeat(rng.dirichlet(np.full(900, 0.01), 60), 15, axis=0)]
    )
    alone = min(sequential_ib(X, 25, n_init=1, seed=seed).objective for seed in range(20))
    assert sequential_ib(X, 25, n_init=5).objective < alone


def test_labels_to_start_from_keep_their_numbers():
    X = counts(1)
    settled = 4 - sequential_ib(X, 5, tol=0, max_iter=100).labels
    again = sequential_ib(X, 5, init=settled, seed=3)
    assert np.array_equal(again.labels, settled)
    assert again.n_iter == 1
