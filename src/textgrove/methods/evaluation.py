"""Measures that are reported together."""

from textgrove.metrics import Labels, entropy, purity


def purity_entropy(truth: Labels, labels: Labels) -> tuple[float, float]:
    """The purity of the clusters, and the entropy of the classes within them in bits."""
    truth, labels = list(truth), list(labels)
    return purity(truth, labels), entropy(truth, labels)
