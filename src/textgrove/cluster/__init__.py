"""Clustering estimators with scikit-learn's interface. Each is imported when first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textgrove.cluster.bisecting import BisectingKMeans
    from textgrove.cluster.columns import ClusterFeatures, WordClusters
    from textgrove.cluster.fuzzy import FuzzyCMeans
    from textgrove.cluster.incremental.concepts import (
        Classit,
        CobFusion,
        Cobweb,
        IncrementalHierarchy,
        KatzClassit,
    )
    from textgrove.cluster.incremental.flat import EventDetector, KernelLeaders, SinglePass
    from textgrove.cluster.incremental.overflow import Birch, EvolvingTree
    from textgrove.cluster.kmeans import SphericalKMeans
    from textgrove.cluster.kmedian import KMedian
    from textgrove.cluster.seeded import SeededKMeans
    from textgrove.cluster.sib import SequentialIB
    from textgrove.cluster.topic_tree import TopicTree

__all__ = [
    "Birch",
    "BisectingKMeans",
    "Classit",
    "ClusterFeatures",
    "CobFusion",
    "Cobweb",
    "EventDetector",
    "EvolvingTree",
    "FuzzyCMeans",
    "IncrementalHierarchy",
    "KMedian",
    "KatzClassit",
    "KernelLeaders",
    "SeededKMeans",
    "SequentialIB",
    "SinglePass",
    "SphericalKMeans",
    "TopicTree",
    "WordClusters",
]

_CLASSES = {
    "bisecting": ["BisectingKMeans"],
    "columns": ["ClusterFeatures", "WordClusters"],
    "fuzzy": ["FuzzyCMeans"],
    "incremental.concepts": ["Classit", "CobFusion", "Cobweb", "IncrementalHierarchy", "KatzClassit"],
    "incremental.flat": ["EventDetector", "KernelLeaders", "SinglePass"],
    "incremental.overflow": ["Birch", "EvolvingTree"],
    "kmeans": ["SphericalKMeans"],
    "kmedian": ["KMedian"],
    "seeded": ["SeededKMeans"],
    "sib": ["SequentialIB"],
    "topic_tree": ["TopicTree"],
}
_MODULES = {name: module for module, names in _CLASSES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
