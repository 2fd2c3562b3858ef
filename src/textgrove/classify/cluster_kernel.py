"""An SVM on a kernel whose spectrum is reshaped to bring the rows of a cluster together."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from sklearn.utils import check_scalar

from textgrove.classify.base import PartlyLabelled, class_scores
from textgrove.cluster.parts import option
from textgrove.core.rows import Matrix
from textgrove.core.threads import spans

MOST_ROWS = 10_000

_LEAST_EIGENVALUE = 1e-7  # The largest is 1.

# The new eigenvalues, from the old ones, which of them lead, and the degree.
_TRANSFERS: dict[str, Callable[[np.ndarray, np.ndarray, int], np.ndarray]] = {
    "linear": lambda values, leading, degree: values,
    "step": lambda values, leading, degree: 1.0 * leading,
    "linear-step": lambda values, leading, degree: values * leading,
    "polynomial": lambda values, leading, degree: values**degree,
    "poly-step": lambda values, leading, degree: np.where(leading, values ** (1 / degree), values**degree),
}


class ClusterKernelSVM(PartlyLabelled):
    """The cluster kernel of Chapelle, Weston and Schölkopf (2002), under an SVM.

    The RBF kernel K of all the rows is divided by the roots of its row sums. Its eigenvalues are transformed,
    and it is rebuilt and scaled to a unit diagonal, as K'. A new row x is taken as the mix of the known rows
    that is closest to it under K, which gives it the kernel row K' K^-1 k(x).

    Time is cubic in the rows and memory quadratic, so more than 10,000 are refused.

    Parameters
    ----------
    transfer : {"poly-step", "linear", "step", "linear-step", "polynomial"}
        "linear" keeps the eigenvalues, and "polynomial" raises them to `degree`. "step" sets the leading ones
        to 1 and "linear-step" keeps them; both drop the rest. "poly-step" takes the leading ones' root of
        `degree` and the others' power.
    n_components : int, optional
        How many eigenvalues lead. Our default is twice the number of classes.
    degree : int
    gamma : float, optional
        The RBF kernel's. Our default is 2 over the mean squared distance between two rows.
    C : float
        The SVM's.

    Attributes
    ----------
    gamma_ : float
        See also `PartlyLabelled`.
    svm_ : SVC
    """

    def __init__(
        self,
        transfer: str = "poly-step",
        *,
        n_components: int | None = None,
        degree: int = 2,
        gamma: float | None = None,
        C: float = 100.0,
    ) -> None:
        self.transfer = transfer
        self.n_components = n_components
        self.degree = degree
        self.gamma = gamma
        self.C = C

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        if len(codes) > MOST_ROWS:
            raise ValueError(
                f"The cluster kernel takes at most {MOST_ROWS:,} rows, not {len(codes):,}. "
                "Fit it to a sample of the unlabelled rows, or use LabelSpreading."
            )
        transfer = _TRANSFERS[option("transfer", self.transfer, _TRANSFERS)]
        given = np.flatnonzero(codes >= 0)
        count = 2 * len(self.classes_) if self.n_components is None else self.n_components
        check_scalar(count, "n_components", Integral, min_val=1)
        check_scalar(self.degree, "degree", Integral, min_val=1)
        self._rows = X.astype(np.float64)
        kernel = euclidean_distances(self._rows, squared=True)
        gamma: Any = 2 / (kernel.mean() or 1) if self.gamma is None else self.gamma
        self.gamma_ = check_scalar(gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        np.exp(-gamma * kernel, out=kernel)
        scales = kernel.sum(axis=1, keepdims=True) ** -0.5
        kernel *= scales * scales.T
        values, vectors = eigh(kernel, overwrite_a=True, driver="evd")
        kept = np.flatnonzero(values > _LEAST_EIGENVALUE)[::-1]
        values, vectors = values[kept], vectors[:, kept]
        points = normalize(vectors * np.sqrt(transfer(values, np.arange(len(kept)) < count, self.degree)))
        columns = points @ points[given].T  # Those of K' for the labelled rows.
        vectors *= scales
        self._mixing = vectors @ (vectors.T @ columns / values[:, None])
        self.svm_ = SVC(C=self.C, kernel="precomputed").fit(columns[given], codes[given])

    def _kernel(self, X: Matrix) -> np.ndarray:
        """K' between the rows of X and the labelled rows."""
        blocks = (rbf_kernel(X[span], self._rows, gamma=self.gamma_) for span in spans(X.shape[0], 1024))
        return np.concatenate([block @ self._mixing for block in blocks])

    def _scores(self, X: Matrix) -> np.ndarray:
        return class_scores(self.svm_, self._kernel(X))
