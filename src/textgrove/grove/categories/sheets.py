"""Read labels as people give them: a sheet, a frame, a dictionary, or a column of the grove's own cells."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from textgrove.errors import TextgroveError
from textgrove.grove.store import Records
from textgrove.grove.store.labels import SEPARATOR
from textgrove.sources import Columns, Source, read
from textgrove.sources.cells import as_words, cells_of
from textgrove.sources.headers import folded

SHOWN = 16_000  # Characters of a text in a sheet. An Excel cell holds twice as many, or this many emoji.


class Sheet(NamedTuple):
    """Rows that name units and give categories. `rows` has the String columns `id`, `unit`, `text`, `cell`.

    A column that the sheet lacks is null. Ids are `as_typed` if nothing can have taken them for numbers.
    """

    name: str
    rows: pl.DataFrame
    has_ids: bool
    as_typed: bool


class Shape(NamedTuple):
    """What a grove's own columns are called, and whether its units are whole documents."""

    text: list[str]
    id: str | None
    whole: bool

    @classmethod
    def of(cls, records: Records) -> "Shape":
        columns = records.columns()
        return cls(columns["text"], columns["id"], records.setting("options")["unit"] == "document")


def read_sheets(source: Any, shape: Shape, column: str | None, **options: Any) -> list[Sheet]:
    """A sheet for each file, or one for a frame or for a dictionary from ids to categories."""
    if isinstance(source, Mapping) and "doc_id" not in source:
        source = _as_columns(source)
    id, text = options.pop("id", None), options.pop("text", None)
    text = [text] if isinstance(text, str) else text
    return [as_sheet(found, shape, column, id, text) for found in read_tables(source, column, **options)]


def read_tables(source: Any, column: str | None = None, **options: Any) -> list[Source]:
    """The cells alone. Naming the categories as the text spares the reader its guesses."""
    return read(source, id="", date="", like=Columns((column or "category",)), **options)


def _as_columns(labels: Mapping[Any, Any]) -> dict[str, list]:
    keys = [key if isinstance(key, tuple) else (key, None) for key in labels]
    if any(len(key) != 2 for key in keys):
        raise TextgroveError(
            "A key of the labels is a document's id, or a pair of an id and a unit's number."
        )
    return {
        "doc_id": [id for id, _ in keys],
        "unit": [unit for _, unit in keys],
        "category": [as_cell(value) for value in labels.values()],
    }


def as_cell(value: Any) -> Any:
    """Several categories as a sheet gives them, and anything else as it is."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return SEPARATOR.join(map(str, value)) if several else value


def as_sheet(
    source: Source, shape: Shape, column: str | None, id: str | None = None, text: Sequence[str] | None = None
) -> Sheet:
    """Find the columns of a table of labels."""
    table, name = source.table, source.name if source.path else "The table"
    if column is None and find(table.columns, "confidence") and find(table.columns, "topic_path"):
        raise TextgroveError(
            f"{name} was written by `classify`, so its categories are mostly guesses. To store all of them "
            "as labels, name their column with --column. To correct a few, put those in a new column and "
            "name that."
        )
    cells = cells_of(table, required(table.columns, column or "category", name, "--column"))
    if id is None:
        id = ours(table, "doc_id") or find(table.columns, shape.id)
    elif id:
        id = required(table.columns, id, name, "--id")
    unit = ours(table, "unit") if ours(table, "doc_id") and not shape.whole else None
    if text:
        text = [required(table.columns, one, name, "--text") for one in text]
    else:
        text = _text_columns(table, shape, unit is not None)
    if not id and not (text and shape.whole):
        raise TextgroveError(
            f'{name} has no column "doc_id" to say which documents it labels. Name the column of ids with '
            "--id, or add your labels to a table that `textgrove export` wrote."
        )
    nothing = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    rows = {
        "id": as_words(cells_of(table, id)).str.strip_chars() if id else nothing,
        "unit": as_words(cells_of(table, unit)).str.strip_chars() if unit else nothing,
        "text": read(table, text=text, id="", date="")[0].texts if text else nothing,
        "cell": as_cells(cells),
    }
    as_typed = bool(id) and source.path is None and table.schema[id or ""] == pl.String
    return Sheet(name, pl.DataFrame(rows), bool(id), as_typed)


def _text_columns(table: pl.DataFrame, shape: Shape, has_units: bool) -> list[str]:
    """The columns that repeat the text of each row's unit."""
    if shape.whole:
        own = [found for name in shape.text if (found := find(table.columns, name))]
        if own and len(own) == len(shape.text):
            return own
    elif not has_units:
        return []
    found = (None if shape.whole else ours(table, "unit_text")) or find(table.columns, "text")
    return [found] if found else []


def as_cells(column: pl.Series) -> pl.Series:
    """A column of categories as text."""
    if column.dtype == pl.List:
        return column.cast(pl.List(pl.String)).list.join(SEPARATOR)
    return as_words(column)


def find(names: Iterable[str], wanted: str | None) -> str | None:
    """The name that is `wanted`, or failing that differs from it only in case or spacing."""
    found = [name for name in names if wanted is not None and folded(name) == folded(wanted)]
    return wanted if wanted in found else next(iter(found), None)


def ours(table: pl.DataFrame, name: str) -> str | None:
    """The column that we would have written as `name`, had the user's own columns left that free."""
    return find(table.columns, f"{name}_textgrove") or find(table.columns, name)


def required(names: Sequence[str], wanted: str, owner: str, option: str) -> str:
    """As `find`, for a column that `owner` must have."""
    if (found := find(names, wanted)) is None:
        listed = ", ".join(f'"{name}"' for name in names)
        raise TextgroveError(f'{owner} has no column "{wanted}". Give {option} one of {listed}.')
    return found
