"""Classifiers aided by clustering, with scikit-learn's interface. Each is imported when first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textgrove.classify.cluster_kernel import ClusterKernelSVM as ClusterKernelSVM
    from textgrove.classify.cluster_labels import ClusterThenLabel as ClusterThenLabel
    from textgrove.classify.cotraining import CoTraining as CoTraining
    from textgrove.classify.expansion import ClusterExpansion as ClusterExpansion
    from textgrove.classify.few_label_classifier import FewLabelClassifier as FewLabelClassifier
    from textgrove.classify.inside_classes import ClusterInsideClasses as ClusterInsideClasses
    from textgrove.classify.spreading import LabelSpreading as LabelSpreading
    from textgrove.classify.transductive import TransductiveSVM as TransductiveSVM

_MODULES = {
    "ClusterExpansion": "expansion",
    "ClusterInsideClasses": "inside_classes",
    "ClusterKernelSVM": "cluster_kernel",
    "ClusterThenLabel": "cluster_labels",
    "CoTraining": "cotraining",
    "FewLabelClassifier": "few_label_classifier",
    "LabelSpreading": "spreading",
    "TransductiveSVM": "transductive",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
