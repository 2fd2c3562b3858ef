"""Simple classifiers, each of which scores every category by one kind of evidence."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import log_softmax

from textgrove.classify.few_labels.pile import Pile, Seen
from textgrove.cluster.topics.evidence import discriminant, word_scores
from textgrove.core.kmeans import spherical_kmeans
from textgrove.core.linear import conjugate_gradients, product, unit
from textgrove.core.sums import group_sums
from textgrove.text.weighting import document_frequencies

Judge = Callable[[Seen], np.ndarray]

MOST_PROTOTYPES = 16  # For each category.
MOST_GUESSES = 8_000
LOGISTIC_PENALTY = 0.1
VECTOR_SCALE, PENALTY = 0.7, 0.5  # Of the ridge regression: its vectors against its words, and its penalty.


def _product(rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    return product(rows, other.astype(rows.dtype))


def centres(labelled: Seen, targets: np.ndarray) -> Judge:
    """The cosine of a text's neighbourhood to each category's mean one."""
    means = unit(targets.T.astype(np.float32) @ labelled.smoothed)
    return lambda seen: _product(seen.smoothed, means.T)


def prototypes(labelled: Seen, targets: np.ndarray, seed: int) -> Judge:
    """The cosine to the nearest of a category's subjects, which are clusters inside it."""
    mixed = _mixed(labelled)
    groups = [mixed[column] for column in targets.T]
    groups = [
        rows
        if len(rows) <= MOST_PROTOTYPES
        else spherical_kmeans(rows, MOST_PROTOTYPES, seed=seed, max_iter=5).centers
        for rows in groups
    ]
    points, starts = np.vstack(groups), np.cumsum([0, *map(len, groups[:-1])])
    return lambda seen: np.maximum.reduceat(_product(_mixed(seen), points.T), starts, axis=1)


def _mixed(seen: Seen) -> np.ndarray:
    return unit(seen.smoothed + seen.vectors)


def linear(labelled: Seen, targets: np.ndarray) -> Judge:
    """Ridge regression on a text's own vector and words together."""
    used = np.flatnonzero(document_frequencies(labelled.weights))
    words, vectors = labelled.weights[:, used], VECTOR_SCALE * labelled.vectors
    transposed, mean = words.T.tocsr(), targets.mean(axis=0, dtype=np.float32)
    dual = conjugate_gradients(
        lambda x: product(words, product(transposed, x)) + product(vectors, vectors.T @ x) + PENALTY * x,
        targets - mean,
        steps=12 if len(targets) < 2000 else 30,
    )
    by_word, by_vector = product(transposed, dual), VECTOR_SCALE * vectors.T @ dual
    return lambda seen: product(seen.weights[:, used], by_word) + _product(seen.vectors, by_vector) + mean


def boundaries(labelled: Seen, targets: np.ndarray) -> Judge:
    """Multinomial logistic regression on a text's own vector."""
    vectors, shape = labelled.vectors, (labelled.vectors.shape[1], targets.shape[1])
    shares = (targets / np.maximum(targets.sum(axis=1, keepdims=True), 1)).astype(np.float32)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shape).astype(np.float32)
        logs = log_softmax(product(vectors, weights), axis=1)
        slopes = vectors.T @ (np.exp(logs) - shares) + LOGISTIC_PENALTY * weights
        value = LOGISTIC_PENALTY / 2 * np.square(flat).sum() - (logs * shares).sum(dtype=np.float64)
        return value, slopes.ravel().astype(np.float64)

    options = {"maxiter": 15 if len(targets) < 2000 else 40, "maxcor": 4}
    found = minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
    return lambda seen: _product(seen.vectors, found.x.reshape(shape))


def self_taught(pile: Pile, rows: np.ndarray, targets: np.ndarray, first: Judge) -> list[Judge]:
    """A discriminant and a word model, trained on the labels and the `first` judge's guesses for the rest."""
    k, others = targets.shape[1], np.setdiff1d(np.arange(len(pile)), rows)
    others = others[:: len(others) // MOST_GUESSES + 1]
    given, labels = np.nonzero(targets)
    guesses = first(pile.seen.take(others)).argmax(axis=1) if len(others) else labels[:0]
    taught, labels = np.concatenate([rows[given], others]), np.concatenate([labels, guesses])
    weights, offsets = discriminant(pile.seen.vectors[taught], labels, k)
    sums = sp.csr_array(group_sums(pile.seen.words[taught], labels, k))
    masses, vocabulary = sums.sum(axis=1), int(np.count_nonzero(document_frequencies(sums)))
    return [
        lambda seen: _product(seen.vectors, weights) + offsets,
        lambda seen: word_scores(seen.words, sums, masses, vocabulary),
    ]
