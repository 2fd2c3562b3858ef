from .cluster_kernel import ClusterKernelSVM as ClusterKernelSVM
from .cluster_labels import ClusterThenLabel as ClusterThenLabel
from .cotraining import CoTraining as CoTraining
from .expansion import ClusterExpansion as ClusterExpansion
from .few_label_classifier import FewLabelClassifier as FewLabelClassifier
from .inside_classes import ClusterInsideClasses as ClusterInsideClasses
from .spreading import LabelSpreading as LabelSpreading
from .transductive import TransductiveSVM as TransductiveSVM
