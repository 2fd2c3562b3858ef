"""Tell which languages a pile of texts is written in."""

import polars as pl
import pycld2

JUDGED_TEXTS = 2_000
JUDGED_CHARACTERS = 600
SMALLEST_SHARE = 0.05
FEWEST_BYTES = 80  # A stray verdict on one short text is no language.

_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "nn": "no"}  # CLD2's, where they are not ISO 639-1's.


def _language(text: str) -> str | None:
    reliable, _, ((_, code, _, _), *_) = pycld2.detect(text, isPlainText=True)
    code = _CODES.get(code, code)
    return code if reliable and code != "un" and "-" not in code else None


def _openings(texts: pl.Series) -> list[str]:
    # CLD2 refuses control characters and unassigned code points.
    return texts.fill_null("").str.head(JUDGED_CHARACTERS).str.replace_all(r"\p{C}", " ").to_list()


def text_languages(texts: pl.Series) -> list[str | None]:
    """Each text's ISO 639 code, or None where it is too short to tell."""
    return [_language(text) for text in _openings(texts)]


def language_shares(texts: pl.Series) -> dict[str, float]:
    """The languages of the first texts, commonest first, with their shares. English if none can be told.

    A language of under `SMALLEST_SHARE` of the texts is left out.
    """
    openings = _openings(texts.head(JUDGED_TEXTS))
    told = [(code, len(text.encode())) for text in openings if (code := _language(text))]
    found = pl.DataFrame(told, {"code": pl.String, "bytes": pl.Int64}, orient="row")
    found = found.group_by("code").agg(pl.sum("bytes"), share=pl.len() / max(len(told), 1))
    found = found.filter(pl.col("share") >= SMALLEST_SHARE, pl.col("bytes") >= FEWEST_BYTES)
    if len(told) < len(openings) / 4 or found.is_empty():  # Texts of a word or two are judged together.
        return {_language(" ".join(openings)) or "en": 1.0}
    return dict(found.sort("share", "bytes", "code", descending=True).select("code", "share").iter_rows())
