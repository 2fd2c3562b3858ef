import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import jensenshannon
from scipy.special import xlogy

from textgrove.core.entropy import merge_costs, total_entropy


def slow_f(counts):
    return xlogy(counts.sum(), counts.sum()) - xlogy(counts, counts).sum()


def slow_costs(X, sums):
    return np.array([[slow_f(x + s) - slow_f(x) - slow_f(s) for s in sums] for x in X])


def test_total_entropy_of_a_fair_coin_a_sure_one_and_none():
    counts = np.array([[3, 3], [5, 0], [0, 0]])
    for form in (counts, sp.csr_array(counts)):
        assert total_entropy(form) == pytest.approx([6 * np.log(2), 0, 0])


def test_a_merged_pair_can_be_closer_to_a_third_than_either_was():
    a, b, c = np.array([[1, 3, 3], [4, 1, 3], [2, 2, 0]])
    costs = merge_costs(c[None], np.array([a + b, a, b]), uniform=False)
    assert costs[0] == pytest.approx([1.771, 1.936, 1.910], abs=1e-3)


def test_equal_masses_give_jensen_shannon():
    p, q = np.random.default_rng(0).dirichlet(np.ones(30), 2)
    assert merge_costs(7 * p[None], q[None])[0, 0] / 2 == pytest.approx(jensenshannon(p, q) ** 2, abs=1e-5)


@pytest.mark.parametrize("k", [1, 8, 21])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e7])
def test_costs_match_the_definition_for_clusters_of_any_mass(k, scale):
    rng = np.random.default_rng(k)
    X = rng.poisson(rng.random((20, 1)) ** 2, (20, 400)).astype(float)
    X[3] = 0
    sums = rng.poisson(0.8, (k, 400)) * scale
    for form in (sums, sp.csr_array(sums)):
        error = merge_costs(sp.csr_array(X), form, uniform=False) - slow_costs(X, sums)
        assert (np.abs(error) <= 3e-5 * X.sum(axis=1, keepdims=True)).all()


def test_a_row_costs_the_same_alone_and_in_a_batch():
    rng = np.random.default_rng(0)
    X, sums = sp.csr_array(rng.poisson(0.3, (1100, 300))), rng.random((11, 300))
    together = merge_costs(X, sums)
    for row in (0, 500, 1099):
        assert np.array_equal(merge_costs(X[[row]], sums)[0], together[row])
    assert not merge_costs(sp.csr_array((1, 300)), sums).any()


def test_other_columns_are_refused():
    with pytest.raises(ValueError, match="3 columns"):
        merge_costs(np.ones((1, 3)), np.ones((2, 4)))
