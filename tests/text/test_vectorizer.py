import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks

from textgrove.errors import TextgroveError
from textgrove.text import Vectorizer

TEXTS = ["cat cat dog pet", "dog fish pet", "pet"]


@pytest.mark.parametrize("limits", [{}, {"min_df": 4}, {"max_df": 0.2}, {"min_df": 0.02, "max_df": 30}])
def test_counts_equal_count_vectorizers(limits):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"Word{n}" for n in rng.zipf(1.4, 30)) for _ in range(120)]
    ours, theirs = Vectorizer("count", **limits), CountVectorizer(**limits)
    assert np.array_equal(
        ours.fit_transform(texts[:99]).toarray(), theirs.fit_transform(texts[:99]).toarray()
    )
    assert np.array_equal(ours.transform(texts[99:]).toarray(), theirs.transform(texts[99:]).toarray())
    assert ours.vocabulary_ == theirs.vocabulary_
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize(("weighting", "twice"), [("tf-idf", 2), ("sublinear", 1 + np.log(2))])
def test_weights_worked_by_hand(weighting, twice):
    vectorizer = Vectorizer(weighting)
    X = vectorizer.fit_transform(TEXTS).toarray()
    first = np.array([twice * np.log(3), np.log(1.5), 0, 0])
    assert np.allclose(X[0], first / np.linalg.norm(first))
    assert not X[2].any()  # Its one term is in every document.
    assert np.array_equal(vectorizer.transform(TEXTS[:1]).toarray(), X[:1])


def test_binary_weights_and_max_features():
    vectorizer = Vectorizer("binary", max_features=2)
    assert vectorizer.fit_transform(TEXTS).toarray().tolist() == [[1, 1], [0, 1], [0, 1]]
    assert list(vectorizer.vocabulary_) == ["cat", "pet"]


@pytest.mark.parametrize("container", [list, iter, pd.Series, pl.Series, np.array])
def test_containers_and_missing_texts(container):
    X = Vectorizer("count", stem=True).fit_transform(container(["the cats", None, "cat"]))
    assert X.toarray().tolist() == [[1], [0], [1]]


def test_pipeline_clone_and_pickle():
    model = clone(make_pipeline(Vectorizer(), LinearSVC())).fit(["cat purrs", "dog barks"], ["c", "d"])
    assert list(pickle.loads(pickle.dumps(model)).predict(["a dog", "a cat"])) == ["d", "c"]


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_scikit_learns_checks_that_need_no_numbers(check):
    getattr(estimator_checks, check)("Vectorizer", Vectorizer())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator():
    assert {result["status"] for result in estimator_checks.check_estimator(Vectorizer())} == {"passed"}


@pytest.mark.parametrize(
    ("settings", "texts", "message"),
    [
        ({}, "one text", "single string"),
        ({}, pl.DataFrame({"text": TEXTS}), "one column"),
        ({}, [["cat"]], "type list"),
        ({}, ["the", "!!!"], "no words"),
        ({}, [], "no words"),
        ({"min_df": 9}, TEXTS, "lower min_df"),
        ({"max_df": 1.5}, TEXTS, "max_df must"),
        ({"max_features": 0}, TEXTS, "max_features must"),
        ({"weighting": "bm"}, TEXTS, "Unknown weighting"),
        ({"stop_words": ["cat"]}, TEXTS, "True or False"),
    ],
)
def test_mistakes_are_explained(settings, texts, message):
    with pytest.raises(TextgroveError, match=message):
        Vectorizer(**settings).fit(texts)


def test_transform_needs_fit():
    with pytest.raises(NotFittedError):
        Vectorizer().transform(TEXTS)
