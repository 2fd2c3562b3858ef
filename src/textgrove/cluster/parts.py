"""What estimators made of other estimators share: reading rows and partial labels, and setting up a part."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from textgrove.core.pool import narrow
from textgrove.core.rows import Matrix


def read_rows(estimator: Any, X: Matrix, *, fitting: bool = False) -> Matrix:
    """X as finite floats, dense or CSR."""
    if not fitting:
        check_is_fitted(estimator)
    return narrow(
        validate_data(estimator, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=fitting)
    )


def read_labels(y: Any, n_rows: int, *, minus_one_is_class: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them, or -1 for an unlabelled row.

    A row is unlabelled if y is None, or holds -1 or a missing value (None, NaN, NA) for it. So does "-1",
    which is what numpy makes of -1 among strings.
    """
    codes = np.full(n_rows, -1)
    if y is None:
        return np.empty(0, np.int64), codes
    y = column_or_1d(np.asarray(y, object if isinstance(y, list | tuple) else None), warn=True)
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(y)} labels. Mark unlabelled rows with -1.")
    if y.dtype.kind == "O":
        given = ~np.frompyfunc(_is_unlabelled, 1, 1)(y).astype(bool)
        if minus_one_is_class:
            given |= np.isin(y.astype(str), ["-1", "-1.0"])
        labels = np.array(y[given].tolist())
    else:
        given = (y == y) & ((y != ("-1" if y.dtype.kind == "U" else -1)) | minus_one_is_class)
        labels = y[given]
    if y.dtype.kind == "f":
        assert_all_finite(labels if len(labels) else y, input_name="y")
    classes, codes[given] = np.unique(labels, return_inverse=True)
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError("Unknown label type: continuous. y must hold classes, as strings or whole numbers.")
    return classes, codes


def _is_unlabelled(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType" or label != label or label in (-1, "-1")


def prepared(part: Any, random_state: Any, n_classes: int = 0) -> Any:
    """An unfitted copy. A `random_state` of None in it gets a seed, and such an `n_clusters` `n_classes`."""
    part, seed = clone(part), check_random_state(random_state).randint(np.iinfo(np.int32).max)
    for name, value in part.get_params().items():
        if value is None and name.endswith("random_state"):
            part.set_params(**{name: seed})
        elif value is None and name.endswith("n_clusters"):
            if not n_classes:
                raise ValueError(
                    "A cluster for each class requires y to be passed, but the target y is None or all -1. "
                    "Set the clusterer's n_clusters, or label some rows."
                )
            part.set_params(**{name: n_classes})
    return part


def option(name: str, value: Any, options: Any) -> Any:
    """The value of a parameter, if it is one of the options."""
    if value not in list(options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value
