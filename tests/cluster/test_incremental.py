import pickle
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from textgrove import cluster as c
from textgrove.metrics import ami, nmi, purity
from textgrove.text import Vectorizer

STREAMS = [
    c.SinglePass(0.5),
    c.EventDetector(0.6, half_life=50),
    c.KernelLeaders(gamma=0.1),
    c.Birch(1.5, branching_factor=4),
    c.Cobweb(),
    c.Classit(),
    c.KatzClassit(),
    c.CobFusion([0, 1, 2]),
    c.EvolvingTree(8),
]
streams = pytest.mark.parametrize("model", STREAMS, ids=lambda model: type(model).__name__)
every = pytest.mark.parametrize(
    "model", [*STREAMS, c.FuzzyCMeans(), c.FuzzyCMeans(metric="euclidean")], ids=str
)


def counts(n=150, seed=0):
    return (
        np.random.default_rng(seed).poisson(0.1 + 1.5 * np.eye(3).repeat(5, axis=1)[np.arange(n) % 3]) * 1.0
    )


def same_tree(a, b):
    return np.array_equal(a.tree_.parents, b.tree_.parents) and np.array_equal(a.tree_.leaves, b.tree_.leaves)


def inapplicable(model):
    if isinstance(model, c.KatzClassit | c.EventDetector):
        return {"check_clustering": "It fits negative values, whatever the positive_only tag says."}
    if isinstance(model, c.Cobweb):
        return {"check_clustering": "Its blobs are continuous: as nominal data, no two rows share a value."}
    return {}


@pytest.mark.filterwarnings("ignore:X has too few different rows")
@parametrize_with_checks(
    [*(type(model)() for model in STREAMS), c.FuzzyCMeans(), c.IncrementalHierarchy()],
    expected_failed_checks=inapplicable,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@streams
def test_chunking_pickling_and_predicting_change_nothing(model):
    X = counts()
    whole, parts = clone(model).fit(X), clone(model)
    for chunk in np.split(X, [1, 2, 9, 70, 71]):
        parts.partial_fit(sp.csr_array(chunk)).predict(X + 7)
        with pytest.raises(ValueError, match="NaN"):
            parts.partial_fit(chunk * np.nan)
        parts = pickle.loads(pickle.dumps(parts))
    assert whole.n_clusters_ > 1
    assert same_tree(whole, parts)
    assert same_tree(whole, parts.fit(X))
    assert (whole.tree_.parents < np.arange(len(whole.tree_.parents))).all()
    assert whole.tree_.sizes.all()
    assert not np.isin(whole.tree_.leaves, whole.tree_.parents[1:]).any()


@pytest.mark.filterwarnings("ignore:X has too few different rows")
@every
def test_awkward_input(model):
    X = np.pad(np.tile(counts(20), (2, 1)), (1, 1))
    tidy = sp.csr_array(X[:, ::-1])
    arrays = (
        tidy.data.astype(np.float32),
        X.shape[1] - 1 - tidy.indices.astype(np.int64),
        tidy.indptr.astype(np.int64),
    )
    odd = sp.csr_array(tuple(array.copy() for array in arrays), shape=X.shape)
    labels = clone(model).fit_predict(odd)
    assert all(map(np.array_equal, arrays, (odd.data, odd.indices, odd.indptr)))
    assert np.array_equal(labels, clone(model).fit_predict(X))
    assert np.bincount(labels[labels >= 0]).all()
    assert clone(model).fit_predict(X[[1]]).tolist() == [0]
    assert clone(model).fit_predict(X[[1] * 30]).tolist() == [0] * 30
    assert set(clone(model).fit(X[[0, 0]]).predict(X[:3])) <= {-1, 0}


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (c.SinglePass(metric="l1"), "metric"),
        (c.Birch(np.nan), "threshold"),
        (c.Classit(0), "acuity"),
        (c.CobFusion([99]), "nominal"),
        (c.CobFusion(weights=[1]), "weights"),
        (c.FuzzyCMeans(fuzziness=1), "fuzziness"),
    ],
)
def test_a_bad_parameter_is_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(counts())


@pytest.mark.parametrize("centers", ["mean", "leader"])
@pytest.mark.parametrize(("metric", "threshold"), [("euclidean", 3.61234), ("cosine", 0.31234)])
def test_single_pass_equals_the_plain_loop(centers, metric, threshold):
    from scipy.spatial.distance import cdist, pdist

    X = counts() * np.random.default_rng(1).uniform(0.8, 1.2, (150, 15))
    model = c.SinglePass(threshold, metric=metric, centers=centers).fit(X)
    rows = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
    labels = [0]
    for i, row in enumerate(rows[1:], 1):
        groups = [rows[:i][np.equal(labels, j)] for j in range(max(labels) + 1)]
        far = cdist([row], [g.mean(axis=0) if centers == "mean" else g[0] for g in groups], metric)[0]
        labels.append(far.argmin() if far.min() <= threshold else len(groups))
    assert model.labels_.tolist() == labels
    if centers == "leader":
        assert np.allclose(model.cluster_centers_.toarray(), rows[model.leaders_])
        assert pdist(X[model.leaders_], metric).min() > threshold


def test_kernel_leaders_are_tod_under_a_linear_kernel_and_follow_the_others():
    from sklearn.metrics.pairwise import pairwise_kernels

    X = counts()
    tod = c.SinglePass(3.5, metric="euclidean", centers="leader").fit(X)
    assert same_tree(tod, c.KernelLeaders(3.5, kernel="linear").fit(X))
    for kernel in ("rbf", "poly"):
        K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.05, degree=3, coef0=1)
        far, leaders = np.sqrt(np.abs(K.diagonal() + K.diagonal()[:, None] - 2 * K)), [0]
        for i in range(len(X)):
            leaders += [i] * int(far[i, leaders].min() > 1.1)
        assert c.KernelLeaders(1.1, kernel=kernel, gamma=0.05, coef0=1).fit(X).leaders_.tolist() == leaders


def test_a_repeat_long_afterwards_is_a_new_event():
    model = c.EventDetector(half_life=10).fit(np.eye(2)[[0, 0, 1, 0]], times=[0, 10, 11, 210])
    assert model.labels_.tolist() == [0, 0, 1, 2]
    assert model.novelty_ == pytest.approx([1, 0.5, 1, 1 - 2**-20])
    with pytest.raises(ValueError, match="never fall"):
        model.partial_fit(np.eye(2), times=[5, 300])


def test_birch_nodes_are_the_sums_of_their_rows_in_a_balanced_tree():
    X = counts(400)
    model = c.Birch(1.5, branching_factor=4).fit(X)
    tree, centers = model.tree_, model.node_centers_.toarray()
    assert np.allclose(centers * tree.sizes[:, None], tree.members @ X)
    squares = tree.members @ (X**2).sum(axis=1) / tree.sizes - (centers**2).sum(axis=1)
    assert np.allclose(model.node_radii_**2, squares)
    assert 0 < model.node_radii_[tree.leaves].max() <= 1.5 + 1e-9
    assert np.bincount(tree.parents[1:]).max() == 4
    assert np.ptp(tree.depths[tree.leaves]) == 0
    assert c.Birch(0.1, branching_factor=9).fit(sp.eye_array(1000)).tree_.depths.max() <= 6


def nominal(X):
    return sum(((np.unique(column, return_counts=True)[1] / len(X)) ** 2).sum() for column in X.T)


def normal(X):
    return (1 / np.maximum(X.std(axis=0), 0.25)).sum()


def katz(X):
    df, cf = (X > 0).sum(axis=0), X.sum(axis=0)
    p0, p = 1 - df / len(X), (cf - df) / np.maximum(cf, 1)
    return (p0**2 + (1 - p0) ** 2 * (1 - p) / (1 + p)).sum()


def slow_cobweb(X, guesses):
    """The rows of every node. A node is its rows and its children, the latest first."""

    @cache
    def worth(*rows):
        return len(rows) * guesses(X[list(rows)])

    def utility(parts):
        rows = sorted(i for part in parts for i in part)
        return (sum(worth(*part) for part in parts) - worth(*rows)) / len(rows) / len(parts)

    def hosted(nodes, host, i):
        return round(utility([node[0] + [i] * (node is host) for node in nodes]), 10)

    def insert(node, i):
        rows, kids = node
        if not kids and rows and utility([rows, [i]]) > 1e-9:
            kids += [([i], []), (rows[:], [])]
        else:
            while kids:
                best, second, *_ = sorted(kids, key=lambda kid: -hosted(kids, kid, i))
                rest = [kid for kid in kids if kid is not best]
                new, both = ([], []), (best[0] + second[0], [second, best])
                options = [(kids[:], best), ([new, *kids], new)]
                options += [([both, *(kid for kid in rest if kid is not second)], both)] * (len(kids) > 2)
                opened = best[1][::-1] + rest
                options += [(opened, host) for host in opened if best[1]]
                kids[:], host = chosen = max(options, key=lambda option: hosted(*option, i))
                if chosen[0] is not opened:
                    was_leaf = not host[1]
                    insert(host, i)
                    kids.sort(key=lambda kid: not (kid is host and was_leaf and host[1]))
                    break
        rows.append(i)

    def walk(node):
        return [sorted(node[0]), *(rows for kid in node[1] for rows in walk(kid))]

    root = ([], [])
    for i in range(len(X)):
        insert(root, i)
    return sorted(walk(root)), utility([kid[0] for kid in root[1]])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("model", "guesses"),
    [
        (c.Cobweb(), nominal),
        (c.Classit(), normal),
        (c.KatzClassit(), katz),
        (c.CobFusion([0, 1], weights=[3, 3] + [1] * 6), lambda X: 3 * nominal(X[:, :2]) + normal(X[:, 2:])),
    ],
)
def test_the_cobweb_family_equals_a_recount_of_every_utility(model, guesses, seed):
    X = counts(45, seed)[:, ::2]
    model = clone(model).fit(X)
    nodes, utility = slow_cobweb(X, guesses)
    assert sorted(np.flatnonzero(row).tolist() for row in model.tree_.members.toarray()) == nodes
    assert model.category_utility_ == pytest.approx(utility)


def test_cases_worked_by_hand():
    assert c.Cobweb().fit([[0], [1]] * 4).category_utility_ == pytest.approx(0.25)
    assert katz(np.array([[1], [2], [3], [4]] + [[0]] * 6)) == pytest.approx(0.4)
    binary = counts() > 0
    assert same_tree(c.Cobweb().fit(binary), c.KatzClassit().fit(binary))
    assert len(c.Classit(cutoff=3).fit(counts()).tree_.parents) < len(c.Classit().fit(counts()).tree_.parents)


def test_a_weight_of_0_drops_an_attribute():
    X = counts()
    weighted = c.CobFusion([0, 1], weights=[0] + [1] * 13 + [0]).fit(X)
    assert same_tree(weighted, c.CobFusion([0]).fit(X[:, 1:-1]))


def test_a_new_topic_in_mid_stream_gets_its_own_leaves():
    X, truth = counts(300), np.arange(300) % 3
    model = c.EvolvingTree(20).fit(X[truth < 2]).partial_fit(X[truth == 2])
    assert purity(np.arange(300) >= 200, model.labels_) > 0.93
    unpulled = c.EvolvingTree(20, pull=0).fit(X)
    sums = unpulled.tree_.members @ (X / np.linalg.norm(X, axis=1, keepdims=True))
    assert np.allclose(unpulled.node_centers_.toarray() * unpulled.tree_.sizes[:, None], sums, atol=1e-4)


def test_any_chunking_of_texts_gives_one_tree(corpus):
    texts, truth = corpus("tweet")
    texts = ["the", *texts[:600], None]
    whole, parts = c.IncrementalHierarchy().fit(texts), c.IncrementalHierarchy()
    for start, stop in [(0, 1), (1, 2), (2, 200), (200, 602)]:
        parts.partial_fit(texts[start:stop]).predict(["unheard words", texts[5]])
    assert same_tree(whole, parts)
    assert whole.terms_ == parts.terms_
    assert whole.labels_[[0, -1]].tolist() == [-1, -1]
    assert ami(truth[:600], whole.tree_.cut(3)[1:-1]) > 0.1


def test_in_a_pipeline_on_real_texts(corpus):
    texts, truth = corpus("tweet")
    pipeline = make_pipeline(Vectorizer(), c.SinglePass())
    assert nmi(truth[::2], pipeline.fit_predict(texts[::2])) > 0.75
    assert nmi(truth[1::2], pipeline.predict(texts[1::2])) > 0.75


def test_fuzzy_c_means_follows_its_formulas_and_never_rises():
    X, truth = make_blobs(90, random_state=1)
    settings = {"metric": "euclidean", "fuzziness": 2, "tol": 0}
    centers = X[:3] + 0.1
    for _ in range(4):
        u = 1 / ((X[:, None] - centers) ** 2).sum(axis=2)
        pulls = (u / u.sum(axis=1, keepdims=True)) ** 2
        centers = pulls.T @ X / pulls.sum(axis=0)[:, None]
    assert np.allclose(
        c.FuzzyCMeans(3, init=X[:3] + 0.1, max_iter=4, **settings).fit(X).cluster_centers_, centers
    )
    assert nmi(truth, c.FuzzyCMeans(3, **settings).fit_predict(X)) > 0.9
    for options in (settings, {"fuzziness": 1.3}):
        models = [c.FuzzyCMeans(4, max_iter=i, **options).fit(counts()) for i in range(1, 10)]
        assert (np.diff([model.inertia_ for model in models]) <= 1e-9).all()
        assert np.allclose(models[-1].memberships_.sum(axis=1), 1)
