"""Clustering estimators with scikit-learn's interface. Each is imported when first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textgrove.cluster.kmeans import SphericalKMeans
    from textgrove.cluster.sib import SequentialIB
    from textgrove.cluster.topic_tree import TopicTree

__all__ = ["SequentialIB", "SphericalKMeans", "TopicTree"]

_MODULES = {"SequentialIB": "sib", "SphericalKMeans": "kmeans", "TopicTree": "topic_tree"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
