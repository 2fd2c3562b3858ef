"""Turn a pile of documents into a named topic tree."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textgrove.errors import TextgroveError

if TYPE_CHECKING:
    from textgrove import methods
    from textgrove.grove.building import build
    from textgrove.grove.creating import create
    from textgrove.grove.grove import Grove, open

__all__ = ["Grove", "TextgroveError", "build", "create", "methods", "open"]

_HOMES = {"build": "building", "create": "creating", "open": "grove", "Grove": "grove"}


def __getattr__(name: str) -> Any:
    if name == "methods":
        return import_module("textgrove.methods")
    if name not in _HOMES:
        raise AttributeError(f"module 'textgrove' has no attribute {name!r}")
    return getattr(import_module(f"textgrove.grove.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
