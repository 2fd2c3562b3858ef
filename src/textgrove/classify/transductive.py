"""Linear SVMs whose margin also keeps clear of the unlabelled rows."""

from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog
from sklearn.svm import LinearSVC
from sklearn.utils import check_random_state, check_scalar

from textgrove.classify.base import PartlyLabelled, both_sides
from textgrove.cluster.parts import option
from textgrove.core.rounds import rounds, surest
from textgrove.core.rows import Matrix

_FIRST_SHARE = 1e-3  # Of the unlabelled rows' final cost.


class Plane(NamedTuple):
    """A linear SVM, and the part of its objective that its weights make."""

    coef: np.ndarray
    intercept: float
    penalty: float

    def __call__(self, X: Matrix) -> np.ndarray:
        return X @ self.coef + self.intercept


class TransductiveSVM(PartlyLabelled):
    """A linear SVM that guesses the unlabelled rows' sides and improves the guesses, one class against all.

    The defaults give Joachims's TSVM (1999): guess at the labelled rows' class ratio, swap opposite guesses
    whose slacks are positive and add up to more than 2, refit, and raise the guesses' cost step by step. Our
    own choices are to swap all such pairs at once, and to give both sides one cost.

    `penalty="l1", keep_ratio=False, n_steps=1` gives the concave VS3VM of Fung and Mangasarian (2001). An
    unlabelled row then costs the lesser of its two hinge losses, and each refit is a linear program.

    Parameters
    ----------
    C : float
        The cost of a labelled row's hinge loss.
    unlabelled_C : float
        The final cost of an unlabelled row's.
    penalty : {"l2", "l1"}
    keep_ratio : bool
        Hold the guesses to the class ratio. Otherwise a row is guessed to be on the side where it lies.
    n_steps : int
        The cost of the guesses rises from a thousandth of `unlabelled_C` in this many equal ratios.
    max_iter : int
        The most fits in one step.
    tol : float
        `LinearSVC`'s, for the "l2" penalty.
    random_state : int, RandomState or None

    Attributes
    ----------
    coef_, intercept_ : arrays of shapes (n_planes, n_features) and (n_planes,)
        A plane for each class, or one for two classes. See also `PartlyLabelled`.
    objectives_ : list with a list for each plane
        For each step, the objective after each fit.
    n_iter_ : int
        The most fits that a step took.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        unlabelled_C: float = 0.3,
        penalty: str = "l2",
        keep_ratio: bool = True,
        n_steps: int = 6,
        max_iter: int = 10,
        tol: float = 0.1,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.unlabelled_C = unlabelled_C
        self.penalty = penalty
        self.keep_ratio = keep_ratio
        self.n_steps = n_steps
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit(self, X: Matrix, codes: np.ndarray) -> None:
        for name in ("C", "unlabelled_C", "tol"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        for name in ("n_steps", "max_iter"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        option("penalty", self.penalty, ["l2", "l1"])
        X, count = X.astype(np.float64, copy=False), len(self.classes_)
        seed = check_random_state(self.random_state).randint(np.iinfo(np.int32).max)
        solve = partial(_two_norm, tol=self.tol, seed=seed) if self.penalty == "l2" else _one_norm
        fits = [self._separate(X, codes, code, solve) for code in range(count == 2, count)]
        self.coef_ = np.array([plane.coef for plane, _ in fits])
        self.intercept_ = np.array([plane.intercept for plane, _ in fits])
        self.objectives_ = [steps for _, steps in fits]
        self.n_iter_ = max((len(step) for steps in self.objectives_ for step in steps), default=1)

    def _separate(self, X: Matrix, codes: np.ndarray, code: int, solve: Any) -> tuple[Plane, list]:
        """One class's plane, and its objectives."""
        given, free = codes >= 0, np.flatnonzero(codes < 0)
        sides = np.where(codes == code, 1, -1)
        plane = solve(X[given], sides[given], np.full(given.sum(), float(self.C)))
        if not len(free):
            return plane, []
        values = plane(X)[free]
        if self.keep_ratio:
            quota = np.array([round(len(free) * (sides[given] > 0).mean())])
            sides[free[surest(np.zeros(len(free), int), -values, quota)]] = 1
        else:
            sides[free[values > 0]] = 1

        def flip(sides: np.ndarray, plane: Plane) -> np.ndarray | None:
            margins = (sides * plane(X))[free]
            rows = free[swaps(sides[free], 1 - margins) if self.keep_ratio else margins < -1e-9]
            flipped = sides.copy()
            flipped[rows] *= -1
            return flipped if len(rows) else None

        objectives: list[list[float]] = []
        for share in np.geomspace(1, _FIRST_SHARE, self.n_steps)[::-1]:
            costs = np.where(given, self.C, share * self.unlabelled_C)
            step = list(rounds(sides, partial(solve, X, costs=costs), flip, self.max_iter))
            objectives.append([p.penalty + costs @ np.maximum(1 - s * p(X), 0) for s, p in step])
            sides, plane = step[-1]
        return plane, objectives

    def _scores(self, X: Matrix) -> np.ndarray:
        return both_sides(X @ self.coef_.T + self.intercept_)


def swaps(sides: np.ndarray, slacks: np.ndarray) -> np.ndarray:
    """The places of the opposite pairs, worst first, whose slacks are positive and add up to more than 2."""
    order = np.argsort(-slacks, kind="stable")
    order = order[slacks[order] > 0]
    above, below = order[sides[order] > 0], order[sides[order] < 0]
    pairs = np.array([above[: len(below)], below[: len(above)]])
    return pairs[:, slacks[pairs].sum(axis=0) > 2 + 1e-3].ravel()


def _two_norm(X: Matrix, sides: np.ndarray, costs: np.ndarray, tol: float, seed: int) -> Plane:
    svm = LinearSVC(loss="hinge", tol=tol, max_iter=10_000, random_state=seed).fit(X, sides, costs)
    coef, intercept = svm.coef_[0], svm.intercept_[0]
    return Plane(coef, intercept, (coef @ coef + intercept**2) / 2)  # LinearSVC penalises its intercept.


def _one_norm(X: Matrix, sides: np.ndarray, costs: np.ndarray) -> Plane:
    """Solved as its dual: the greatest sum of a, from 0 to `costs`, with |X' (sides a)| <= 1, sides . a = 0.

    The plane is the multipliers of those constraints.
    """
    n, width = X.shape
    signed = sp.vstack([sp.csr_array(X).T, sp.csr_array(np.ones((1, n)))]) @ sp.diags_array(
        sides, dtype=float
    )
    result = linprog(
        np.append(-np.ones(n), np.zeros(width)),
        A_eq=sp.hstack([signed, -sp.eye_array(width + 1, width)]),
        b_eq=np.zeros(width + 1),
        bounds=np.vstack([np.outer(costs, [0, 1]), np.tile([-1, 1], (width, 1))]),
        options={"presolve": False},
    )
    if not result.success:
        raise ValueError(f"The linear program failed: {result.message} Scale the columns of X, or lower C.")
    weights = -result.eqlin.marginals
    return Plane(weights[:-1], weights[-1], np.abs(weights[:-1]).sum())
