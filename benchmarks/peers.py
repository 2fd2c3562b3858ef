"""Run one peer on one corpus and save its labels. `build.py` calls this in the peers' own environment.

Usage: python benchmarks/peers.py PEER CORPUS.jsonl K LABELS.npy
"""

import json
import sys
from pathlib import Path

import numpy as np


def sentence_vectors(texts, model="all-MiniLM-L6-v2"):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(f"sentence-transformers/{model}").encode(texts, normalize_embeddings=True)


def kmeans(vectors, k):
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=10, random_state=0).fit_predict(vectors)


def bertopic(texts, k):
    from bertopic import BERTopic

    return BERTopic().fit_transform(texts)[0]


def umap_kmeans(texts, k):
    from umap import UMAP

    return kmeans(UMAP(n_components=5, min_dist=0, metric="cosine").fit_transform(sentence_vectors(texts)), k)


def sib(texts, k):
    from sib import SIB
    from sklearn.feature_extraction.text import CountVectorizer

    counts = CountVectorizer(max_features=5000, stop_words="english").fit_transform(texts)
    return SIB(n_clusters=k, random_state=0).fit_predict(counts)


PEERS = {
    "bertopic": bertopic,
    "umap-kmeans": umap_kmeans,
    "minilm-kmeans": lambda texts, k: kmeans(sentence_vectors(texts), k),
    "multilingual-kmeans": lambda texts, k: kmeans(
        sentence_vectors(texts, "paraphrase-multilingual-MiniLM-L12-v2"), k
    ),
    "sib": sib,
}

if __name__ == "__main__":
    peer, corpus, k, output = sys.argv[1:]
    with Path(corpus).open(encoding="utf-8") as lines:
        np.save(output, PEERS[peer]([json.loads(line)["text"] for line in lines], int(k)))
