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
    **_family("flat", ("kmeans", "Spherical k-means", "cluster.SphericalKMeans")),
    **_family("word clusters", ("sib", "Sequential information bottleneck", "cluster.SequentialIB")),
    **_family(
        "evaluation",
        ("f-measure", "F-measure", "metrics.f_measure"),
        ("internal-quality", "Cohesion", "metrics.cohesion"),
    ),
}
