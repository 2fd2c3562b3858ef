import numpy as np
import pytest
import scipy.sparse as sp

from textgrove.core.linear import conjugate_gradients, latent_axes, principal_axes, product


def test_products_over_several_blocks():
    rng = np.random.default_rng(0)
    X, other = sp.random_array((5000, 20), density=0.2, rng=rng, format="csr"), rng.normal(size=(20, 3))
    np.testing.assert_allclose(product(X, other), X.toarray() @ other, atol=1e-12)
    np.testing.assert_allclose(product(X.toarray(), other), X.toarray() @ other, atol=1e-12)


def test_principal_axes_equal_the_svd_and_stop_at_the_rank():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3)) @ rng.normal(size=(3, 8))
    axes, lengths = principal_axes(X, 5)
    _, values, vectors = np.linalg.svd(X, full_matrices=False)
    assert lengths == pytest.approx(values[:3], rel=1e-5)
    np.testing.assert_allclose(np.abs(vectors[:3] @ axes), np.eye(3), atol=1e-5)


def test_latent_axes_hold_nearly_as_much_as_the_svd():
    rng = np.random.default_rng(0)
    rates = np.kron(np.eye(4), np.ones((50, 20))) + 0.02
    X = sp.csr_array(rng.poisson(rates).astype(np.float32))
    best = np.linalg.norm(np.linalg.svd(X.toarray(), compute_uv=False)[:4])
    assert np.linalg.norm(X @ latent_axes(X, 4, rng)) == pytest.approx(best, rel=0.01)


def test_conjugate_gradients_solve_each_column():
    rng = np.random.default_rng(0)
    half, targets = rng.normal(size=(6, 6)), rng.normal(size=(6, 3)) * [1, 100, 0]
    matrix = half @ half.T + np.eye(6)
    solution = conjugate_gradients(lambda x: matrix @ x, targets, 10)
    np.testing.assert_allclose(solution, np.linalg.solve(matrix, targets), atol=1e-6)
