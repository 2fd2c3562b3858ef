"""The accuracy of the semi-supervised methods, and of a plain linear SVM, by number of labels.

    python benchmarks/semi_supervised.py CORPORA [--corpora bbc agnews-test] [--documents 1000] [--draws 3]

Each draw labels the same number of random documents in each class. A method is fitted to all the documents
and scored on the unlabelled ones. In the "other" rows it is fitted to the labelled documents and as
many from --other as there are unlabelled ones, and scored as before.

cvs3vm works on 20 LSA dimensions and spends the same number of labels on documents that it chooses itself;
vs3vm is its classifier on the random labels. With another source it gets the random labels too.
"""

import argparse
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from corpora import shuffled
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC

from textgrove import methods
from textgrove.text import Vectorizer

COLUMNS = ["SVM", *(row["id"] for row in methods.listing("semi-supervised")), "vs3vm"]
ROWS = [(1, "same"), (4, "same"), (16, "same"), (4, "other")]


def spaces(learnt_from, texts):
    """The texts in tf-idf and in LSA, both learnt from other texts."""
    words = Vectorizer(min_df=2)
    lsa = make_pipeline(TruncatedSVD(20, random_state=0), Normalizer()).fit(words.fit_transform(learnt_from))
    X = words.transform(texts)
    return X, lsa.transform(X)


def accuracy(id, X, truth, given, extra, seed):
    """The first rows of X are those of `truth`. `extra` are the unlabelled rows to fit to."""
    rows, y = np.append(given, extra), np.append(truth[given], np.full(len(extra), -1))
    model = (
        methods.get("cvs3vm").estimator if id == "vs3vm" else LinearSVC() if id == "SVM" else methods.get(id)
    )
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    if id == "SVM":
        model.fit(X[given], truth[given])
    elif id == "cvs3vm" and extra.max() < len(truth):
        model.set_params(clusterer__n_clusters=len(given), nearest=1)
        given = model.fit(X[: len(truth)], oracle=truth.__getitem__).chosen_
    else:
        model.fit(X[rows], y)
    rest = np.setdiff1d(np.arange(len(truth)), given)
    return 100 * model.score(X[rest], truth[rest])


def measure(frame, other, draws, seconds):
    texts, truth = frame["text"].to_list(), np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    everything, same = texts + other, spaces(texts, texts)
    for count, source in ROWS:
        scores = Counter()
        for seed in range(draws):
            order = np.random.default_rng(seed).permutation(len(truth))
            given = np.concatenate([order[truth[order] == label][:count] for label in np.unique(truth)])
            extra, (words, lsa) = np.setdiff1d(order, given), same
            if source == "other":
                extra = len(truth) + np.arange(len(extra))
                words, lsa = spaces([everything[row] for row in [*given, *extra]], everything)
            for id in COLUMNS:
                start = time.process_time()
                scores[id] += accuracy(id, lsa if "vs3vm" in id else words, truth, given, extra, seed) / draws
                seconds[id] += time.process_time() - start
        yield {"labels": f"{count}, other" if source == "other" else str(count), **scores}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", default=["bbc", "agnews-test"])
    parser.add_argument("--other", default="20ng-body")
    parser.add_argument("--documents", type=int, default=1000)
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    other, rows, seconds = shuffled(options.folder, options.other)["text"][: options.documents], [], Counter()
    for name in options.corpora:
        frame = shuffled(options.folder, name)[: options.documents]
        rows += [{"corpus": name, **row} for row in measure(frame, other.to_list(), options.draws, seconds)]
    means = {id: total / len(rows) / options.draws for id, total in seconds.items()}
    print("| corpus | labels |", " | ".join(COLUMNS), "|\n" + "|---" * (2 + len(COLUMNS)) + "|")
    for row in [*rows, {"corpus": "CPU seconds a fit", "labels": "", **means}]:
        print(f"| {row['corpus']} | {row['labels']} |", " | ".join(f"{row[id]:.1f}" for id in COLUMNS), "|")


if __name__ == "__main__":
    main()
