"""Time the clustering kernels beside their peers, and print Markdown tables.

    python benchmarks/kernels.py CORPORA [--corpus 20ng] [--only sib kmeans neighbors] [--vectors X.npy]

CORPORA is a folder of NAME.jsonl.gz files with `text` and `label`. The peers are scikit-learn and
sib-clustering, on all cores. Our kernels are compiled before they are timed.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from textgrove.cluster import SequentialIB, SphericalKMeans
from textgrove.core.neighbors import nearest_neighbors, search
from textgrove.core.threads import thread_count
from textgrove.metrics import nmi

SHORT_TEXTS = [
    "agnews-test",
    "banking77",
    "biomedical",
    "clinc150",
    "googlenews-t",
    "searchsnippets",
    "stackoverflow",
]
PARTS = ["sib", "kmeans", "neighbors"]


def read(folder, name):
    frame = pl.read_ndjson(folder / f"{name}.jsonl.gz")
    return frame["text"].to_list(), frame["label"].to_list()


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def compare(task, ours, peer, X, truth, per_iteration=False):
    seconds = [timed(model.fit, X)[1] / (model.n_iter_ if per_iteration else 1) for model in (ours, peer)]
    scores = [f"{nmi(truth, model.labels_):.3f}" for model in (ours, peer)]
    row(task, *(f"{value:.3g}" for value in seconds), f"{seconds[1] / seconds[0]:.1f}", *scores)


def sib(counts, truth):
    from sib import SIB

    k = len(set(truth))
    SequentialIB(2).fit(counts[:100])
    peer = SIB(k, n_init=10, n_jobs=thread_count(), random_state=0)
    compare(
        f"`SequentialIB` against sib-clustering, k = {k}, 10 restarts", SequentialIB(k), peer, counts, truth
    )


def kmeans(counts, truth):
    """Both start from the same centres and make up to 10 iterations, over which their set-up is spread."""
    X = TfidfTransformer().fit_transform(counts)
    SphericalKMeans(2).fit(X[:100])
    for k in (20, 200):
        seeds = X[np.random.default_rng(0).choice(X.shape[0], k, replace=False)].toarray()
        ours, peer = (kind(k, init=seeds, n_init=1, max_iter=10, tol=0) for kind in (SphericalKMeans, KMeans))
        compare(f"`SphericalKMeans` against `KMeans`, k = {k}, an iteration", ours, peer, X, truth, True)


def lsa_vectors(folder):
    texts = sorted({text for name in SHORT_TEXTS for text in read(folder, name)[0]})
    weights = TfidfVectorizer(min_df=3, stop_words="english").fit_transform(texts)
    return TruncatedSVD(128, n_iter=2, random_state=0).fit_transform(weights[weights.getnnz(axis=1) > 0])


def neighbors(vectors, k=15):
    vectors = normalize(np.random.default_rng(0).permutation(vectors)).astype(np.float32)
    nearest_neighbors(vectors[:1000], k, exact=False)
    header(
        f"vectors of {vectors.shape[1]}, {k} neighbours",
        "ours, s",
        "recall",
        "all pairs, s",
        "scikit-learn, s",
    )
    for n in [*(n for n in 10_000 * 2 ** np.arange(10) if n < len(vectors)), len(vectors)]:
        part = vectors[:n]
        (_, similarities), seconds = timed(nearest_neighbors, part, k)
        recall = (similarities[:1000] >= search(part[:1000], part, k + 1)[1][:, -1:]).mean()
        quadratic = [
            lambda part: nearest_neighbors(part, k, exact=True),
            lambda part: NearestNeighbors(n_neighbors=k, algorithm="brute").fit(part).kneighbors(),
        ]
        others = [f"{timed(function, part)[1]:.2f}" if n <= 40_000 else "" for function in quadratic]
        row(f"{n:,}", f"{seconds:.2f}", f"{recall:.3f}", *others)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--corpus", default="20ng", help="the corpus to cluster")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--vectors", type=Path, help="rows to find neighbours among; default: LSA of short texts"
    )
    arguments = parser.parse_args()

    print(f"Threads: {thread_count()}.")
    if clusterers := [part for part in (sib, kmeans) if part.__name__ in arguments.only]:
        texts, truth = read(arguments.corpora, arguments.corpus)
        counts = CountVectorizer().fit_transform(texts)
        header(arguments.corpus, "ours, s", "peer, s", "times faster", "our NMI", "peer's NMI")
        for part in clusterers:
            part(counts, truth)
    if "neighbors" in arguments.only:
        neighbors(np.load(arguments.vectors) if arguments.vectors else lsa_vectors(arguments.corpora))


if __name__ == "__main__":
    main()
