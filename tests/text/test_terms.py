import json
import random
import subprocess
import sys
import unicodedata
from collections import Counter
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

from textgrove.errors import TextgroveError
from textgrove.text import tokens
from textgrove.text.terms import Analyzer, count_terms

PLAIN = Analyzer(stop_words=False, stem=False)
PIECES = [
    *"aabCZ019   \n\0.-_'’+#!é\u0301ßதி한😀\ufe0f\xad𐐀",
    "++",
    "abcdefg",
    "abcdefgh",
    "abcdefghijklmnop",
]


def series(texts):
    return pl.Series(texts, dtype=pl.String)


def bags(texts, analyzer=PLAIN):
    counts, terms = count_terms(series(texts), analyzer)
    return [{terms[i]: row[i] for i in np.flatnonzero(row)} for row in counts.toarray()]


def random_texts(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randrange(40))) for _ in range(300)]


def slow_words(text):
    words, word, i = [], "", 0
    while i < len(text):
        char, following = text[i], text[i + 1 : i + 2]
        latin = word[-1:].isascii() and word[-1:].isalpha()
        if latin and char + following == "++":
            char = "++"
        if (
            char.isalnum()
            or char == "++"
            or (char == "#" and latin and len(word) == 1)
            or (word and (unicodedata.category(char)[0] == "M" or char == "\xad"))
            or (char in "'’" and word and word[-1] not in "+#'" and following.isalpha())
        ):
            word += char
        else:
            words.append(word)
            word = ""
        i += len(char)
    return [word for word in [*words, word] if word]


@pytest.mark.parametrize("seed", range(3))
def test_kernels_agree_with_a_slow_tokeniser(seed, monkeypatch):
    monkeypatch.setattr(tokens, "CHUNK_BYTES", 700)
    texts = random_texts(seed)
    assert bags(texts) == [Counter(PLAIN.terms(series(slow_words(text)))) for text in texts]


def test_chunks_and_threads_change_nothing(monkeypatch):
    texts = series(random_texts(5))
    whole, terms = count_terms(texts, Analyzer())
    monkeypatch.setattr(tokens, "CHUNK_BYTES", 200)
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        counts, again = count_terms(texts, Analyzer())
        assert again == terms
        assert (counts != whole).nnz == 0
        assert (counts.dtype, counts.indices.dtype) == (np.float32, np.int32)
        assert all((np.diff(row) > 0).all() for row in np.split(counts.indices, counts.indptr))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++ C# C, c++/c#", {"c++": 2, "c#": 2, "c": 1}),
        ("bug#12 a+b", {"bug": 1, "12": 1, "a": 1, "b": 1}),
        ("Café CAFE\u0301 café", {"café": 3}),
        ("Straße STRASSE ﬁle İzmir", {"strasse": 2, "file": 1, "izmir": 1}),
        ("தமிழ் हिन्दी", {"தமிழ்": 1, "हिन्दी": 1}),
        ("don't Don’t 'quoted' user's users'", {"don't": 2, "quoted": 1, "user": 1, "users": 1}),
        ("404", {"404": 1}),
        ("!!! ❤\ufe0f", {}),
        ("", {}),
        (None, {}),
    ],
)
def test_words(text, expected):
    assert bags([text]) == [expected]


def test_stop_words_spare_subjects():
    stopped, kept = bags(["When will it go through? Dont", "computer system bill test web shell"], Analyzer())
    assert not stopped
    assert len(kept) == 6


def test_stems_and_languages():
    assert bags(["running runs"], Analyzer()) == [{"run": 2}]
    assert bags(["die Häuser und das Haus"], Analyzer("de")) == [{"haus": 2}]
    assert bags(["l’école et d'école"], Analyzer("fr", stem=False)) == [{"école": 2}]
    assert bags(["the runs"], Analyzer("zu")) == [{"the": 1, "runs": 1}]
    assert Analyzer(**json.loads(json.dumps(asdict(Analyzer("de"))))) == Analyzer("de")
    with pytest.raises(TextgroveError, match="code such as"):
        Analyzer("English")


def test_term_ids_are_append_only():
    counts, terms = count_terms(series(["pear fig apple pear"]), PLAIN, ["plum", "apple"])
    assert (terms, counts.toarray().tolist()) == (["plum", "apple", "pear", "fig"], [[0, 1, 2, 1]])
    counts, terms = count_terms(series(["pear apple"]), PLAIN, ["plum", "apple"], grow=False)
    assert (terms, counts.toarray().tolist()) == (["plum", "apple"], [[0, 1]])
    assert count_terms(series([]), PLAIN, ["plum"])[0].shape == (0, 1)


def test_one_huge_line_and_one_huge_word():
    assert bags(["ab cd " * 500_000, "x" * 2_000_000]) == [
        {"ab": 500_000, "cd": 500_000},
        {"x" * 2_000_000: 1},
    ]


@pytest.mark.parametrize(
    ("module", "heavy"), [("", "numba"), (".terms", "sklearn"), (".weighting", "sklearn")]
)
def test_imports_are_light(module, heavy):
    check = f"import sys, textgrove.text{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
