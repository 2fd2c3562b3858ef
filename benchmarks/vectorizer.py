"""Time Vectorizer beside scikit-learn's CountVectorizer, from a list of str to counts and a vocabulary.

Usage: python benchmarks/vectorizer.py CORPORA_FOLDER [--corpus 20ng] [--repeats 3]
"""

import argparse
import time
from pathlib import Path

import polars as pl
from sklearn.feature_extraction.text import CountVectorizer

from textgrove.core.threads import thread_count
from textgrove.text import Vectorizer

CONTENDERS = {
    "CountVectorizer()": CountVectorizer(),
    "Vectorizer, every word": Vectorizer("count", stop_words=False),
    "Vectorizer, stop words dropped": Vectorizer("count"),
    "Vectorizer, and stemmed": Vectorizer("count", stem=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.jsonl.gz files with a text field")
    parser.add_argument("--corpus", default="20ng")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    texts = pl.read_ndjson(options.folder / f"{options.corpus}.jsonl.gz")["text"].to_list()
    print(f"{options.corpus}: {len(texts):,} texts, {thread_count()} threads, best of {options.repeats}")

    best = {}
    for name, vectorizer in CONTENDERS.items():
        vectorizer.fit(texts[:100])  # Loads the kernels.
        times = []
        for _ in range(options.repeats):
            start = time.perf_counter()
            counts = vectorizer.fit_transform(texts)
            times.append(time.perf_counter() - start)
        best[name] = min(times)
        gain = best["CountVectorizer()"] / best[name]
        print(f"{name:32}{best[name]:7.3f} s {gain:6.1f} times {counts.shape[1]:10,} terms")


if __name__ == "__main__":
    main()
