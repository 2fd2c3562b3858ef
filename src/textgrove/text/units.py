"""Divide texts into paragraphs or sentences."""

import numpy as np
import polars as pl

from textgrove.core.threads import spans

_CHUNK = 4096
_DOT = "\ufdd0"  # A noncharacter, which hides a full stop that ends no sentence.
_BREAK = "\ufdd1"  # Another, which stands between two units.
_END = "\ufdd2"  # And one that stands between two texts.

# ICU's own lists go by language, and lack "e.g." and "Dr." in English. Those that often end a sentence
# ("etc.", "Inc.") are left out.
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Dra|Prof|St|Mt|Sen|Rep|Gov|Gen|Col|Lt|Sgt|Capt|Rev|Hr|Fr|Mme|Mlle|Sr|Sra|Srta|Dott|Sig"
    "|vs|cf|[Ee]g|ie|viz|approx|incl|esp|resp|bzw|ca|[Vv]gl|ggf|evtl|inkl|bspw|sog|bijv|ул|им|см|проф"
)
_BEFORE_A_NUMBER = "no|nos|nr|fig|figs|eq|vol|p|pp|ch|sec|art|ver|abb|abs|jan|feb|aug|sept?|oct|nov|dec"
_MONTHS = "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"
_START = r"(?:^|[\s(\[\"“])"
_CASED = r"[A-Za-zÀ-ÿА-я]"
_NO_END = (
    rf"({_START}(?:{_ABBREVIATIONS}))\.()",
    rf"({_START}(?i:{_BEFORE_A_NUMBER}))\.( ?[0-9])",
    rf"({_START}(?:{_CASED}\. ?)+{_CASED})\.()",  # e.g., z. B., U.S.
    rf"({_START}{_CASED})\.( ?{_CASED}[.{_DOT}])",  # And their first stop.
    rf"({_START}[A-HJ-Z])\.( [A-Z])",  # An initial.
    rf"( [0-9][0-9]?)\.( (?:{_MONTHS})(?-u:\b))",
    r"((?m:^) ?[0-9][0-9]?)\.( )",  # An item of a numbered list.
    r"([a-z0-9])\.([A-Z][A-Za-z]*[.(#][A-Za-z)])",  # A name in code.
)
_ITEM = r" ?(?:[-*•#]+|[0-9][0-9]?[.)]) "


def paragraphs(texts: pl.Series) -> pl.Series:
    """For each text, the list of its paragraphs that have a letter or digit.

    A paragraph ends at an empty line, or with a line that is too long to have been wrapped.
    """
    return _pieces(
        _plain(texts)
        .str.replace_all(r"\n\s*\n", _BREAK)
        .str.replace_all(r"(?m)^(.{100}.*[.!?。！？।؟][\"”»)]? ?)\n", f"${{1}}{_BREAK}")
    )


def sentences(texts: pl.Series) -> pl.Series:
    """For each text, the list of its sentences that have a letter or digit.

    A title or an item of a list is a sentence, and lines that were wrapped are joined.
    """
    from icu4py.breakers import SentenceBreaker

    lines = _unwrapped(_plain(texts))
    for pattern in _NO_END:
        lines = lines.str.replace_all(pattern, f"${{1}}{_DOT}${{2}}")
    # ICU takes a small letter to mean that the sentence goes on, but many people type no capitals.
    lines = lines.str.replace_all(r"([a-zà-ÿа-я]{4}\.) ([a-zà-ÿа-я])", "$1\n$2")
    marked: list[str] = []
    for span in spans(len(lines), _CHUNK):
        joined = f"\n{_END}\n".join(lines[span].to_list())
        marked += _BREAK.join(SentenceBreaker(joined, "und")).replace(_DOT, ".").split(_END)
    return _pieces(pl.Series(marked, dtype=pl.String))


def flattened(pieces: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """All pieces in one series, and the row that each came from. A row with none gets one empty piece."""
    filled = pieces.to_frame("p").select(
        pl.when(pl.col("p").list.len() > 0).then("p").otherwise(pl.lit([""]))
    )["p"]
    return filled.explode().alias("text"), np.repeat(np.arange(len(filled)), filled.list.len().to_numpy())


def _plain(texts: pl.Series) -> pl.Series:
    """The texts with one kind of line end, single spaces, and none of our marks."""
    return (
        texts.fill_null("")
        .str.replace_all("\r\n?|[\x85\u2028]", "\n")
        .str.replace_all("[\x0c\u2029]", "\n\n")
        .str.replace_all(f"[ \t{_DOT}-{_END}]{{2,}}|[\t{_DOT}-{_END}]", " ")
    )


def _unwrapped(texts: pl.Series) -> pl.Series:
    """Join a line to the next if that starts with a small letter, or if it is full and not the title."""
    return (
        texts.str.replace_all(rf"\n({_ITEM})", "\n\n$1")
        .str.replace(r"\A(.*)\n( ?[^\p{Ll}\s])", "$1\n\n$2")
        .str.replace_all(r"(?m)^(.{49}.*\S) ?$", f"${{1}}{_BREAK}")
        .str.replace_all(rf"{_BREAK}\n ?(\S)", " $1")
        .str.replace_all(_BREAK, "", literal=True)
        .str.replace_all(r"(\S) ?\n ?(\p{Ll})", "$1 $2")
    )


def _pieces(marked: pl.Series) -> pl.Series:
    piece = pl.element()
    return marked.str.split(_BREAK).list.eval(
        piece.filter(piece.str.contains(r"[\p{L}\p{N}]")).str.strip_chars()
    )
