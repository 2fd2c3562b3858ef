"""Phrases that a batch uses more than the grove did. They show a subject that cuts across topics."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from textgrove.grove.shifts import chance_of_rise

FALSE_ALARMS = 0.01
FEWEST = 5  # Texts with the phrase.
LEAST_RISE = 3.0
_OPENING = 200  # Characters. A title or a first sentence names the subject; a footer or a log does not.
_TOKEN = re.compile(r"[^\W\d_]+|\d+(?:[.:/-]\d+)*")  # So that "JDK17" is "JDK 17".


class Burst(NamedTuple):
    """A phrase as it is most often written, the batch's texts that have it, and how many earlier ones do."""

    phrase: str
    rows: list[int]
    earlier: int


def growing_phrases(batch: Sequence[str], earlier: Sequence[str]) -> list[Burst]:
    """The words and pairs of words that more texts open with than by chance, most surprising first."""
    found = [_phrases(text) for text in batch]
    rows: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, phrases in enumerate(found):
        for key in phrases:
            rows[key].append(row)
    known = Counter(key for text in earlier for key in _phrases(text))
    keys = [key for key, having in rows.items() if len(having) >= FEWEST]
    if not keys:
        return []
    counts = np.array([[len(rows[key]), known[key]] for key in keys])
    chance = chance_of_rise(counts, np.array([len(batch), len(earlier)]), 1.0, LEAST_RISE)
    # Every phrase that is common enough to pass was tested, also if it fell outside the batch.
    tested = len(keys) + sum(n >= FEWEST > len(rows.get(key, ())) for key, n in known.items())

    bursts: list[Burst] = []
    told: set[int] = set()
    for i in sorted(np.flatnonzero(chance * tested < FALSE_ALARMS), key=lambda i: (chance[i], -len(keys[i]))):
        having = rows[keys[i]]
        if 2 * len(told.intersection(having)) < len(having):  # Otherwise the same subject in other words.
            told.update(having)
            spellings = Counter(found[row][keys[i]] for row in having)
            bursts.append(Burst(spellings.most_common(1)[0][0], having, known[keys[i]]))
    return bursts


def _phrases(text: str) -> dict[tuple[str, ...], str]:
    """The words and pairs in a text's opening, with their spelling. A number counts only after a word."""
    opening = text[:_OPENING]
    tokens = [(found[0].casefold(), *found.span()) for found in _TOKEN.finditer(opening)]
    phrases: dict[tuple[str, ...], str] = {
        (word,): opening[start:end] for word, start, end in tokens if word.isalpha()
    }
    for (word, start, gap), (other, resume, end) in pairwise(tokens):
        if word.isalpha() and opening[gap:resume] in ("", " ", "-"):
            phrases[word, other] = opening[start:end]
    return phrases
