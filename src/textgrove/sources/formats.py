"""A reader for each suffix. A reader takes a `File` and returns `Rows`; `read` does the rest."""

import json
import re
from collections.abc import Callable
from itertools import chain
from typing import Any

import polars as pl

from textgrove.errors import TextgroveError
from textgrove.sources import limits
from textgrove.sources.cells import is_filled, table_of
from textgrove.sources.delimited import read_delimited, read_if_tabbed
from textgrove.sources.files import File
from textgrove.sources.records import Rows, plain_texts

_TAGGED = re.compile(r"FN [^\r\n]*[\r\n]+VR \d|\s*TY  - ")


def read_lines(file: File) -> Rows:
    """One document a line."""
    if file.options.separator:
        return read_delimited(file)
    text = file.text()
    if _TAGGED.match(text):
        raise TextgroveError("tagged citation exports cannot be read. Export the records as CSV or TSV.")
    return read_if_tabbed(file, text) or plain_texts(*_lines(text))


def read_json_lines(file: File) -> Rows:
    lines, numbers = _lines(file.text())
    if lines.is_empty():
        return plain_texts(lines)
    records = [_record(line, number) for line, number in zip(lines, numbers, strict=True)]
    return Rows(table_of(records), numbers, "line")


def read_parquet(file: File) -> Rows:
    data = file.data()
    try:
        return Rows(pl.read_parquet(data) if data else table_of([]))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise TextgroveError(f"it is damaged, or not Parquet ({str(error).splitlines()[0]}).") from None


READERS: dict[str, Callable[[File], Rows]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".txt": read_lines,
    ".text": read_lines,
    ".log": read_lines,
    "": read_lines,
}


def read_file(file: File) -> Rows:
    if file.content is None and file.path.is_dir():
        raise TextgroveError("it is a folder. Name the files in it.")
    if file.content is None and not file.path.exists():
        raise TextgroveError("there is no such file.")
    if file.suffix not in READERS:
        raise TextgroveError(
            f"{file.suffix} files cannot be read. Save it as .csv, .tsv, .jsonl, .parquet or .txt."
        )
    return READERS[file.suffix](file)


def _lines(text: str) -> tuple[pl.Series, pl.Series]:
    """The lines that are not blank, and their numbers."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = pl.Series(text.split("\n"), dtype=pl.String)
    keep = is_filled(lines)
    return lines.filter(keep), keep.arg_true() + 1


def _record(line: str, number: int) -> dict[str, Any]:
    try:
        value = json.loads(line.removeprefix("\ufeff"), strict=False)
        too_deep = line.count("[") + line.count("{") > limits.NESTING and _is_too_deep(value)
    except RecursionError:
        too_deep = True
    except ValueError as error:
        cause = f"{error.msg}: character {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise TextgroveError(
            f"line {number} is not JSON ({cause}). Each line must hold one object."
        ) from None
    if too_deep:
        raise TextgroveError(f"line {number} is nested deeper than the limit of {limits.NESTING} levels.")
    if isinstance(value, list):
        raise TextgroveError(f"line {number} is a JSON array. Each line must hold one object.")
    return value if isinstance(value, dict) else {"text": value}


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return False
        level = list(
            chain.from_iterable(item.values() if isinstance(item, dict) else item for item in nested)
        )
    return True
