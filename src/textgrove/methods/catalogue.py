"""The table of methods. It holds names and settings only, so that reading it loads none of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Method(NamedTuple):
    """A function or an estimator's class by its dotted name, and the arguments that the class is given."""

    family: str
    title: str
    object: str
    settings: Mapping[str, Any]


def _family(family: str, *rows: tuple) -> dict[str, Method]:
    return {id: Method(family, title, f"textgrove.{name}", dict(*rest)) for id, title, name, *rest in rows}


METHODS = {
    **_family(
        "representation",
        ("bag-of-words", "Vector space model", "text.Vectorizer", {"weighting": "count"}),
        ("stemming", "Stemming", "text.Vectorizer", {"weighting": "count", "stem": True}),
        ("tf-idf", "Term frequency times idf", "text.Vectorizer", {"weighting": "tf-idf"}),
    ),
    **_family(
        "selection", ("df-selection", "Document frequency", "text.Vectorizer", {"min_df": 2, "max_df": 0.5})
    ),
    **_family("flat", ("kmeans", "Spherical k-means", "cluster.SphericalKMeans")),
    **_family(
        "incremental",
        ("single-pass", "Single pass, TOD", "cluster.SinglePass"),
        ("tdt-decay", "New-event detection", "cluster.EventDetector"),
        ("kbic", "Kernel incremental clustering", "cluster.KernelLeaders"),
        ("birch", "BIRCH", "cluster.Birch"),
        ("cobweb", "COBWEB", "cluster.Cobweb"),
        ("classit", "CLASSIT", "cluster.Classit"),
        ("katz-classit", "Katz-CLASSIT", "cluster.KatzClassit"),
        ("cobfusion", "CobFusion", "cluster.CobFusion"),
        ("incremental-hierarchy", "Fully incremental text tree", "cluster.IncrementalHierarchy"),
        ("etree-fcm", "Evolving Tree with fuzzy c-means", "cluster.EvolvingTree"),
    ),
    **_family("fuzzy", ("fcm", "Fuzzy c-means", "cluster.FuzzyCMeans")),
    **_family("word clusters", ("sib", "Sequential information bottleneck", "cluster.SequentialIB")),
    **_family(
        "evaluation",
        ("f-measure", "F-measure", "metrics.f_measure"),
        ("purity-entropy", "Purity and entropy", "methods.evaluation.purity_entropy"),
        ("internal-quality", "Cohesion", "metrics.cohesion"),
    ),
}
