"""Numbers that stand for texts, the same on every machine and in every release."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np


def text_keys(texts: Iterable[str]) -> np.ndarray:
    """The first 64 bits of each text's SHA-256, as uint64."""
    return np.frombuffer(b"".join([sha256(text.encode()).digest()[:8] for text in texts]), "<u8")
