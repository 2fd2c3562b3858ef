"""What passes between a format's reader, `read` and its caller."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Columns:
    """The names of the columns that hold a document's text, id and date."""

    text: tuple[str, ...]
    id: str | None = None
    date: str | None = None


@dataclass(frozen=True)
class Source:
    """One input's documents. `table`, `ids`, `texts` and `dates` have a row for each."""

    name: str  # Distinct among the sources of one call.
    path: Path | None
    columns: Columns
    table: pl.DataFrame  # The documents' own cells.
    ids: pl.Series  # String.
    texts: pl.Series  # String, never null.
    dates: pl.Series  # Datetime without a zone, null where there is none.


@dataclass(frozen=True)
class Options:
    """The user's say in what is otherwise judged from the input."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class Rows:
    """What a format's reader returns: a row for each document."""

    table: pl.DataFrame
    numbers: pl.Series | None = None  # Each row's place, from 1, where empty ones were left out.
    unit: str = "row"  # What messages call a row.
    above: int = 0  # Rows above the first, so that messages count as a spreadsheet does.
    columns: Columns | None = None  # Given by a format that fixes them.

    def numbered(self) -> pl.Series:
        if self.numbers is not None:
            return self.numbers
        return pl.int_range(1, self.table.height + 1, eager=True)

    def place(self, index: int) -> str:
        """Where a person finds the row at `index`, as in "line 7"."""
        return f"{self.unit} {self.numbered()[index] + self.above}"


def plain_texts(texts: pl.Series, numbers: pl.Series | None = None, unit: str = "line") -> Rows:
    """Rows for an input that has texts and nothing else."""
    return Rows(texts.alias("text").to_frame(), numbers, unit, columns=Columns(("text",)))
