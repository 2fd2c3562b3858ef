"""Bytes to text."""

import math
from contextlib import suppress

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "cp949", "gb18030"]

# As in browsers, a label stands for the larger set that programs really write under it.
_MEANT = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "ks_c_5601-1987": "cp949"}


def encoding_of(data: bytes, declared: str | None = None) -> str | None:
    """The declared encoding if it fits, else the candidate that reads best. Valid UTF-8 is UTF-8."""
    declared = declared and _MEANT.get(declared.lower(), declared.lower())
    # Some encodings of mail use ASCII's bytes only.
    first = [declared] if declared and declared.startswith(("iso-2022", "utf-7", "hz")) else []
    for encoding in filter(None, [*first, "utf_8", declared]):
        with suppress(LookupError, ValueError):
            data.decode(encoding)
            return encoding
    matches = charset_normalizer.from_bytes(
        data,
        steps=32,
        chunk_size=1024,
        threshold=math.inf,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    )
    return min(matches, key=_rank).encoding if matches else None


def decoded(data: bytes, declared: str | None) -> str:
    """A piece of a mail as text, whatever its bytes are."""
    text = data.decode(encoding_of(data, declared) or "cp1252", errors="replace")
    return text if text.isascii() else text.encode(errors="replace").decode()


def _rank(match: charset_normalizer.CharsetMatch) -> tuple[float, bool]:
    return round(match.chaos, 2), "cp1252" not in match.could_be_from_charset
