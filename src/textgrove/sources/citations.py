"""RIS and Web of Science exports. Each tag becomes a column."""

import re
from dataclasses import replace

import polars as pl

from textgrove.errors import TextgroveError
from textgrove.sources.cells import table_of
from textgrove.sources.records import Columns, Rows, plain_texts

# A few lines about the provider may come before the first record.
TAGGED = re.compile(
    r"\s*(?:FN [^\r\n]*[\r\n]+VR \d|PT [A-Z][\r\n]+[A-Z]{2} )|(?:[^\r\n]*+[\r\n]++){0,8}TY  ?- "
)

_RIS_LINE = re.compile(r"([A-Z][A-Z0-9])(?: -|\s\s[-–])(?:\s(.*)|$)")
_WOS_LINE = re.compile(r"([A-Z][A-Z0-9])(?:\s(.*)|$)")
_WOS_LISTS = {"AU", "AF", "BA", "BF", "BE", "CA", "GP", "CR", "C1"}  # These have an entry a line.
_TEXTS = {"TI": ("TI", "T1", "CT"), "AB": ("AB", "N2"), "PY": ("PY", "Y1", "DA")}


def read_citations(text: str) -> Rows:
    is_ris = re.search(r"(?:^|[\r\n])\s{0,9}TY  ?- ", text[:100_000]) is not None
    records = _records(text, _RIS_LINE if is_ris else _WOS_LINE, "TY" if is_ris else "PT")
    if not records:
        if text.strip() and not TAGGED.match(text):
            raise TextgroveError(
                'it holds no record that starts with "TY  - " (RIS) or "PT" (Web of Science).'
            )
        return plain_texts(pl.Series([], dtype=pl.String))
    if not is_ris:
        return as_web_of_science(Rows(table_of(records), unit="record"))
    for record in records:  # Programs differ in their tags, and one file may hold the records of several.
        for usual, tags in _TEXTS.items():
            if value := next(filter(None, map(record.get, tags)), None):
                record[usual] = record.get(usual) or value
    table = table_of(records)
    whole = (
        tag for tag in ("ID", "AN", "DO") if tag in table and table[tag].drop_nulls().n_unique() == len(table)
    )
    columns = _usual(table, next(whole, None))
    rows = Rows(table, unit="record", usual=columns, ids=table[columns.id] if columns.id else None)
    return replace(rows, dates=_dates(table["PY"])) if columns.date else rows


def as_web_of_science(rows: Rows) -> Rows:
    """Its ID is keywords and its DA the day of the export, so the columns are not left to a guess."""
    return replace(rows, usual=_usual(rows.table, "UT" if "UT" in rows.table else None))


def _usual(table: pl.DataFrame, id: str | None) -> Columns:
    return Columns(tuple(tag for tag in ("TI", "AB") if tag in table), id, "PY" if "PY" in table else None)


def _dates(cells: pl.Series) -> pl.Series:
    """RIS writes "2020", "2020///" or "2020/06/15/summer"."""
    parts = cells.str.extract_groups(r"([12]\d{3})(?:[/-](\d\d?)(?:[/-](\d\d?))?)?").struct.unnest()
    spellings = (
        pl.format("{}-{}-{}", "1", pl.col("2").fill_null("1"), pl.col("3").fill_null("1")),
        pl.col("1") + "-1-1",
    )
    dates = [one.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) for one in spellings]
    return parts.select(pl.coalesce(dates)).to_series()


def _records(text: str, pattern: re.Pattern[str], opening: str) -> list[dict[str, str]]:
    """Each record's tags. rispy would drop a repeated tag, or a record cut short, unsaid."""
    records: list[dict[str, str]] = []
    start = 0
    pieces: dict[str, list[str]] | None = None
    tag = ""
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        line = line.lstrip("\ufeff").rstrip()
        if (match := pattern.match(line.lstrip() if pieces is None else line)) is None:
            if pieces is not None and line:
                pieces[tag] += "; " if opening == "PT" and tag in _WOS_LISTS else " ", line.strip()
            continue
        tag, value = match[1], (match[2] or "").strip()
        if pieces is not None and tag in ("ER", opening):
            records.append({key: "".join(parts) for key, parts in pieces.items()})
            pieces = None
        if pieces is None:
            if tag in ("ER", "EF", "FN", "VR") or not (records or tag == opening):
                continue
            pieces = {}
            start = number
        if tag in pieces:
            pieces[tag] += " " if tag in ("AB", "N2") else "; ", value
        else:
            pieces[tag] = [value]
    if pieces is not None:
        raise TextgroveError(f"the record at line {start} has no closing ER. The file may be cut short.")
    return records
