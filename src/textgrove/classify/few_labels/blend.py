"""Weigh the judges by how well they do on labels that they did not see. That also calibrates the result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from textgrove.classify.few_labels import judges
from textgrove.classify.few_labels.pile import Pile, Seen
from textgrove.core.blas import serial_blas
from textgrove.core.threads import parallel_map, spans

FOLDS = 5
MOST_HELD_OUT = 3_000  # The weights are fitted on this many labels at most.
MOST_RIVALS = 20  # And, for each label, on this many categories: its own and the likeliest others.
ABSENT = -30.0  # The logit of a category that a model has no example of.

# For each judge: the evidence that it leans on, its weight before any label, and how far off that may be.
PRIORS = {
    "centres": ("clusters", 2.0, 1.5),
    "prototypes": ("clusters", 4.0, 3.0),
    "linear": ("words", 2.0, 2.0),
    "boundaries": ("vectors", 0.2, 0.4),
    "taught boundaries": ("clusters", 0.03, 0.03),
    "taught words": ("clusters", 0.15, 0.15),
    "frequency": ("words", 0.0, 0.3),
}


def _panel(pile: Pile, rows: np.ndarray, targets: np.ndarray) -> Callable[[Seen], np.ndarray]:
    """All judges, trained. Their scores have shape (n, n_categories, n_judges); NaN if one is absent."""
    present = targets.any(axis=0)
    labelled, own = pile.seen.take(rows), targets[:, present]
    centres, prototypes = judges.centres(labelled, own), judges.prototypes(labelled, own, pile.seed)
    panel = [centres, prototypes, judges.linear(labelled, own), judges.boundaries(labelled, own)]
    panel += judges.self_taught(pile, rows, own, lambda seen: centres(seen) + 2 * prototypes(seen))
    panel.append(lambda seen: np.tile(np.log(own.mean(axis=0)), (len(seen.vectors), 1)))

    def scores(seen: Seen) -> np.ndarray:
        found = np.full((len(panel), len(seen.vectors), targets.shape[1]), np.nan, seen.vectors.dtype)
        for number, judge in enumerate(panel):
            given = judge(seen)
            found[number][:, slice(None) if present.all() else present] = given - given.max(
                axis=1, keepdims=True
            )
        return np.moveaxis(found, 0, 2)

    return scores


def _logits(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The last weight is an offset, which matters only where categories are judged one by one."""
    logits = np.einsum("ijk,k->ij", scores, weights[:-1].astype(scores.dtype)) + weights[-1]
    return np.where(np.isnan(logits), ABSENT, logits)


def _probabilities(scores: np.ndarray, weights: np.ndarray, several: bool) -> np.ndarray:
    logits = _logits(scores, weights)
    return expit(logits) if several else softmax(logits, axis=1)


def _weights(scores: np.ndarray, targets: np.ndarray, several: bool) -> np.ndarray:
    """The most probable weights, none negative, given held-out scores and the priors."""
    usual, leeway = np.array([*(prior[1:] for prior in PRIORS.values()), (1.0, 2.0)]).T
    known = ~np.isnan(scores[:, :, 0])
    judged = (targets & known).any(axis=1) & (known.sum(axis=1) > 1)
    chosen = np.flatnonzero(judged)[:: judged.sum() // MOST_HELD_OUT + 1]
    scores, targets, known = scores[chosen], targets[chosen], known[chosen]
    if not several:
        rivals = np.argsort(-_logits(scores, usual) - 1e6 * targets, axis=1, kind="stable")[:, :MOST_RIVALS]
        rows = np.arange(len(rivals))[:, None]
        scores, targets, known = scores[rows, rivals], targets[rows, rivals], known[rows, rivals]
    filled = np.nan_to_num(scores)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.where(
            known, filled @ (usual + leeway * steps)[:-1] + usual[-1] + leeway[-1] * steps[-1], ABSENT
        )
        if several:
            value, errors = np.logaddexp(0, logits) - logits * targets, expit(logits) - targets
        else:
            logs = log_softmax(logits, axis=1)
            value, errors = -logs * targets, np.exp(logs) - targets
        errors *= known
        slopes = np.append(np.tensordot(errors, filled, 2), errors.sum())
        return float((value * known).sum() + steps @ steps / 2), slopes * leeway + steps

    bounds = [*((low, None) for low in (-usual / leeway)[:-1]), (None, None)]
    start = np.zeros(len(usual))
    return usual + leeway * (
        minimize(loss, start, jac=True, bounds=bounds, tol=1e-6).x if len(chosen) else start
    )


def _folds(pile: Pile, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A fold for each label, with each category spread over the folds and each text in one."""
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(pile.seed).random(len(first)), targets[first].argmax(axis=1)))
    return (np.argsort(order) % FOLDS)[inverse]


def _held_out_scores(pile: Pile, rows: np.ndarray, targets: np.ndarray, share: float = 1) -> np.ndarray:
    """Each label's scores by judges trained on that `share` of the other folds."""
    folds, scores = _folds(pile, rows, targets), np.full((*targets.shape, len(PRIORS)), np.nan)
    usable = np.random.default_rng(pile.seed).permutation(len(rows)) < share * len(rows)

    def judge(fold: int) -> None:
        held, others = folds == fold, (folds != fold) & usable
        if others.any():
            scores[held] = _panel(pile, rows[others], targets[others])(pile.seen.take(rows[held]))

    parallel_map(judge, np.unique(folds))
    return scores


@dataclass(frozen=True)
class Categories:
    """A fitted classifier. `held_out` has each label's probabilities from judges that did not see it."""

    pile: Pile
    panel: Callable[[Seen], np.ndarray]
    weights: np.ndarray
    several: bool
    held_out: np.ndarray
    reliance: dict[str, float]

    @cached_property
    def pile_probabilities(self) -> np.ndarray:
        """Of shape (n, n_categories). Rows add up to 1 unless a text may have several categories."""
        return self._judge(self.pile.seen)

    def probabilities(self, codes: np.ndarray, words: sp.csr_array) -> np.ndarray:
        """The same for texts from outside the pile. Each row depends on its own text alone."""
        return self._judge(self.pile.see(codes, words)) if len(codes) else self.held_out[:0]

    @serial_blas()
    def _judge(self, seen: Seen) -> np.ndarray:
        def judge(span: slice) -> np.ndarray:
            return _probabilities(self.panel(seen.take(span)), self.weights, self.several)

        return np.concatenate(parallel_map(judge, spans(len(seen.vectors), 2048)))


@serial_blas()
def fit_categories(pile: Pile, rows: np.ndarray, targets: np.ndarray, several: bool = False) -> Categories:
    """Learn from the pile's labelled `rows`. `targets` is boolean, of shape (n_labelled, n_categories)."""
    order = np.lexsort((targets.argmax(axis=1), rows))  # The order of labelling must not matter.
    rows, targets = np.asarray(rows)[order], targets[order]
    scores = _held_out_scores(pile, rows, targets)
    weights = _weights(scores, targets, several)
    held_out = _probabilities(scores, weights, several)[np.argsort(order)]
    sway = weights[:-1] * np.abs(np.nan_to_num(scores)).mean(axis=(0, 1))
    reliance = dict.fromkeys(("clusters", "vectors", "words"), 0.0)
    for (kind, _, _), amount in zip(PRIORS.values(), sway / max(sway.sum(), 1e-12), strict=True):
        reliance[kind] += float(amount)
    return Categories(pile, _panel(pile, rows, targets), weights, several, held_out, reliance)


@serial_blas()
def learning_curve(
    pile: Pile, rows: np.ndarray, targets: np.ndarray, several: bool = False
) -> list[tuple[int, float]]:
    """The held-out accuracy of the likeliest category, with a quarter, half and all of the labels."""
    curve = []
    for share in (0.25, 0.5, 1):
        scores = _held_out_scores(pile, np.asarray(rows), targets, share)
        best = _logits(scores, _weights(scores, targets, several)).argmax(axis=1)
        curve.append((round(share * len(rows)), float(targets[np.arange(len(rows)), best].mean())))
    return curve
