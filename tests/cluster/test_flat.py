import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from textgrove.cluster import SequentialIB, SphericalKMeans
from textgrove.metrics import nmi


def inapplicable(estimator):
    if isinstance(estimator, SequentialIB):
        return {"check_clustering": "It fits negative values, whatever the positive_only tag says."}
    return {}


@pytest.mark.filterwarnings("ignore:X has too few different rows")
@parametrize_with_checks([SphericalKMeans(), SequentialIB()], expected_failed_checks=inapplicable)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [SphericalKMeans, SequentialIB])
def test_too_few_different_rows_give_fewer_clusters_and_a_warning(kind):
    X = np.tile(np.eye(3), (5, 1))
    with pytest.warns(ConvergenceWarning, match="8 clusters; made 3"):
        model = kind(8).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 1, 2] * 5
    assert model.cluster_centers_.tolist() == np.eye(3).tolist()
    assert model.transform(X).shape == (15, 3)
    assert model.score(X) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("vectorizer", "model"),
    [(TfidfVectorizer, SphericalKMeans(5, n_init=5)), (CountVectorizer, SequentialIB(5))],
)
def test_finds_the_sections_of_real_news_and_places_unseen_articles(corpus, vectorizer, model):
    texts, truth = corpus("bbc")
    pipeline = make_pipeline(vectorizer(stop_words="english"), model)
    assert nmi(truth[::2], pipeline.fit_predict(texts[::2])) > 0.7
    labels = pickle.loads(pickle.dumps(pipeline)).predict(texts[1::2])
    assert nmi(truth[1::2], labels) > 0.7
    assert np.array_equal(pipeline.transform(texts[1::2]).argmin(axis=1), labels)


def test_the_package_imports_nothing_heavy():
    code = "import sys, textgrove.cluster; sys.exit(bool({'numba', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
