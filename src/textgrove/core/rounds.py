"""The rounds engine: fit, pass something on (labels, weights or columns), and fit again."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

State = TypeVar("State")
Model = TypeVar("Model")


def rounds(
    state: State, learn: Callable[[State], Model], pass_on: Callable[[State, Model], State | None], most: int
) -> Iterator[tuple[State, Model]]:
    """Each round's state and the model learnt from it, for 1 to `most` rounds.

    `pass_on` makes the next round's state, or stops the rounds with None. It is not called after the last.
    """
    model = learn(state)
    yield state, model
    for _ in range(most - 1):
        following = pass_on(state, model)
        if following is None:
            return
        state, model = following, learn(following)
        yield state, model


def surest(groups: np.ndarray, doubts: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """The places of the `quotas[g]` least doubts in each group g, in order. Ties go to the first."""
    order = np.lexsort((doubts, groups))
    ordered = groups[order]
    ranks = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return np.sort(order[ranks < quotas[ordered]])
