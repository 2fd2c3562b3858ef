import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from textgrove.core.kmeans import cosines, nearest_centers, spherical_kmeans
from textgrove.core.seeding import plus_plus

FORMS = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])


def slow_centers(X, labels):
    return normalize([X[labels == cluster].sum(axis=0) for cluster in range(labels.max() + 1)])


@FORMS
def test_four_rows_by_hand(form):
    result = spherical_kmeans(
        form([[4.0, 3], [40, -30], [-3, 4], [-3, -4]]), 2, init=np.array([[1, 0], [-1, 0]])
    )
    assert result.labels.tolist() == [0, 0, 1, 1]
    assert result.centers == pytest.approx(np.array([[1, 0], [-1, 0]]))
    assert result.objective == pytest.approx(2 * 0.2 + 2 * 0.4)


@FORMS
@pytest.mark.parametrize("k", [3, 8, 45])
def test_equals_the_plain_algorithm(form, k):
    X = normalize(np.random.default_rng(k).normal(size=(1300, 9)))
    labels, n_iter = (X @ X[:k].T).argmax(axis=1), 1
    while ((new := (X @ slow_centers(X, labels).T).argmax(axis=1)) != labels).any():
        labels, n_iter = new, n_iter + 1
    result = spherical_kmeans(form(X), k, init=form(X[:k]), tol=0)
    assert np.array_equal(result.labels, labels)
    assert result.n_iter == pytest.approx(n_iter, abs=2)  # A near tie can move a row sooner or later.
    assert result.centers == pytest.approx(slow_centers(X, labels), abs=1e-5)


@FORMS
def test_iterations_and_restarts_only_help(form):
    X = form(np.random.default_rng(0).normal(size=(300, 10)))
    by_iterations = [spherical_kmeans(X, 9, max_iter=count).objective for count in (1, 2, 3, 9)]
    by_restarts = [spherical_kmeans(X, 9, n_init=count).objective for count in (1, 2, 4, 16)]
    for objectives in (by_iterations, by_restarts):
        assert objectives == sorted(objectives, reverse=True)
        assert objectives[-1] < objectives[0]


@FORMS
def test_rows_that_differ_by_a_rounding_error_still_fill_every_cluster(form):
    X = 1 + 1e-5 * np.random.default_rng(0).random((30, 4))
    assert len(np.unique(spherical_kmeans(form(X), 20).labels)) == 20


@FORMS
def test_opposite_rows_give_a_zero_centre(form):
    result = spherical_kmeans(form([[1.0, 0], [-1, 0]]), 1)
    assert result.centers.tolist() == [[0, 0]]
    assert result.objective == 2


@FORMS
def test_a_row_is_placed_the_same_alone_and_in_a_batch(form):
    rng = np.random.default_rng(0)
    X, centers = form(rng.normal(size=(600, 70))), normalize(rng.normal(size=(13, 70)))
    labels, fits = nearest_centers(X, centers)
    assert np.array_equal(labels, cosines(X, centers).argmax(axis=1))
    for row in range(0, 600, 37):
        assert nearest_centers(X[[row]], centers) == (labels[row], fits[row])


@FORMS
@pytest.mark.parametrize("size", [5, 200])
def test_seeds_fall_one_in_each_tight_group(form, size):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), size)
    X = normalize(np.eye(40)[groups] + rng.normal(0, 0.005, (len(groups), 40))).astype(np.float32)
    assert sorted(groups[plus_plus(form(X), np.ones(len(X)), 40, rng)]) == list(range(40))


def test_centres_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        spherical_kmeans(np.eye(3), 2, init=np.eye(3))
