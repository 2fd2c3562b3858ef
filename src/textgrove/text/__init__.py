"""From text to numbers: words, terms, weights, phrases and sentence vectors."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textgrove.text.vectorizer import Vectorizer

__all__ = ["Vectorizer"]


def __getattr__(name: str) -> Any:
    # Imported on first use, as it loads numba and scikit-learn.
    if name == "Vectorizer":
        from textgrove.text.vectorizer import Vectorizer

        return Vectorizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
