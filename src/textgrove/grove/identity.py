"""Which rows of an input a grove already holds, and what the new ones are called.

A row is known by its key, which is the id that the input gives it. Failing that, it is known by its
fingerprint, which is a hash of its cells, and by how many equal rows come before it in its input.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np
import polars as pl

from textgrove.grove.store import Records, documents
from textgrove.sources import Source
from textgrove.sources.cells import as_words, cells_of, is_filled
from textgrove.sources.dates import parse_dates
from textgrove.sources.headers import folded
from textgrove.sources.mail import senders_among

_EXPORTED = ["doc_id", "topic_id", "topic", "subtopic_id", "subtopic", "topic_path", "fit"]
_STOCK_ANSWER = 40  # Characters in a row that two people may well give alike.
_RUN = 5  # Known rows at one end of a file that show it to overlap an earlier one.


@dataclass(frozen=True)
class Intake:
    """A source's rows on their way into a grove."""

    source: Source
    keys: pl.Series  # String, null where the input gives no id.
    fingerprints: pl.Series  # Binary.
    numbers: np.ndarray  # The document that each row updates, or 0.

    def only(self, rows: np.ndarray) -> "Intake":
        """The rows that this mask picks."""
        keep = pl.Series(rows)
        parts = self.keys.filter(keep), self.fingerprints.filter(keep), self.numbers[rows]
        return Intake(some_rows(self.source, rows), *parts)


def some_rows(source: Source, rows: np.ndarray) -> Source:
    """The documents that this mask picks."""
    if rows.all():
        return source
    parts = {
        name: getattr(source, name) for name in ("table", "ids", "texts", "dates", "threads", "replies_to")
    }
    kept = {name: part.filter(pl.Series(rows)) for name, part in parts.items() if part is not None}
    return replace(source, **kept, people=senders_among(source.people, kept["table"]), workbook=None)


def as_new(source: Source) -> Intake:
    """Every row of a source, as a new document."""
    prints = _fingerprints(source, source.dates, exact=source.columns.id is not None)
    return Intake(source, _keys(source), prints, np.zeros(len(source.ids), np.int64))


def as_given(records: Records, source: Source) -> Intake:
    """A source's rows, less the columns that `export` put there if they are this grove's own documents."""
    table, columns = source.table, source.columns
    if "doc_id" not in table.columns or "doc_id" in (records.columns()["id"], *columns.text):
        return as_new(source)
    ids = set(as_words(table["doc_id"]).str.strip_chars().fill_null(""))
    if len(documents.numbers_of(records, ids)) < len(ids):
        return as_new(source)
    ours = _EXPORTED if set(_EXPORTED) <= set(table.columns) else ["doc_id"]
    bare = replace(source, table=table.drop(ours))
    # As they were taken when the documents first came.
    prints = _fingerprints(bare, source.dates, exact=records.columns()["id"] is not None)
    return Intake(bare, _keys(source), prints, np.zeros(len(source.ids), np.int64))


def recognise(records: Records, intake: Intake) -> tuple[Intake, np.ndarray]:
    """The intake with the numbers of the documents that it updates, and a mask of its new or changed rows."""
    source, keys = intake.source, intake.keys.to_list()
    # The ids in an export are the grove's own, whether it was given them or made them.
    held = documents.find_keys(records, filter(None, keys), or_ids=source.columns.id == "doc_id")
    numbers = np.array([held[key][0] if key in held else 0 for key in keys], np.int64)
    same, copies, prints = (
        np.zeros(len(keys), bool),
        np.zeros(len(keys), np.int64),
        intake.fingerprints.to_list(),
    )
    for spelling in chain([prints], _respellings(source)):
        for row in np.flatnonzero((numbers > 0) & ~same):
            same[row] = spelling[row] == held[keys[row]][1]
        unknown = np.flatnonzero((numbers == 0) & (copies == 0))
        found = documents.count_fingerprints(records, {spelling[row] for row in unknown})
        copies[unknown] = [found.get(spelling[row], 0) for row in unknown]
        if (same | (copies > 0)).all():
            break
    seen: Counter[bytes] = Counter()
    for row in np.flatnonzero(copies):
        seen[prints[row]] += 1
        same[row] = seen[prints[row]] <= copies[row]
    if _by_chance(source, same):
        same[:] = False
    return replace(intake, numbers=numbers), ~same


def _by_chance(source: Source, same: np.ndarray) -> bool:
    """Whether a file is a new one whose only known rows are stock answers, such as "Good", here and there."""
    known = int(same.sum())
    if source.path is None or source.columns.id is not None or not 0 < 2 * known < len(same):
        return False
    if max(same.argmin(), same[::-1].argmin()) >= min(known, _RUN):
        return False
    lengths = [as_words(cells).str.len_chars().fill_null(0) for cells in source.table.filter(pl.Series(same))]
    return bool(np.sum([length.to_numpy() for length in lengths], axis=0).max() <= _STOCK_ANSWER)


def with_held_ids(records: Records, intake: Intake) -> Intake:
    """The intake, with each row that updates a document under that document's id and key."""
    rows = np.flatnonzero(intake.numbers)
    if not len(rows):
        return intake
    ids, keys = zip(*documents.names_of(records, intake.numbers[rows].tolist()), strict=True)
    source = replace(
        intake.source, ids=intake.source.ids.clone().scatter(rows, pl.Series(ids, dtype=pl.String))
    )
    return replace(
        intake, source=source, keys=intake.keys.clone().scatter(rows, pl.Series(keys, dtype=pl.String))
    )


def with_new_ids(records: Records, intake: Intake) -> Intake:
    """The intake with the ids that its new documents get in the grove.

    A new row keeps the id that it came with. If it has none, or another document has that one, the id gets
    the source's name in front, numbered where it might otherwise repeat an id that the grove ever made.
    """
    source, number = intake.source, records.next_number("sources")
    ids, new = source.ids.to_list(), np.flatnonzero(intake.numbers == 0).tolist()
    keyless = intake.keys.is_null().to_numpy()
    clashes = documents.numbers_of(records, [ids[row] for row in new if not keyless[row]])
    stems = {row: ids[row].rpartition(":")[2] if keyless[row] else ids[row] for row in new}
    stems = {row: stem for row, stem in stems.items() if keyless[row] or stem in clashes}
    if stems:
        lowest = 0 if clashes else min(map(_row_number, stems.values()))
        taken = {id for row, id in enumerate(ids) if row not in stems}
        names = chain([source.name], (f"{source.name} ({later})" for later in count(max(number, 2))))
        for prefix in chain([""] * (number == 1), (f"{name}:" for name in names)):
            made = [prefix + stem for stem in stems.values()]
            unused = documents.highest_row(records, prefix) < lowest
            if unused and taken.isdisjoint(made) and not documents.numbers_of(records, made):
                break
        for row, id in zip(stems, made, strict=True):
            ids[row] = id
        if clashes:
            documents.put_highest_row(records, prefix, 0)
    return replace(intake, source=replace(source, ids=pl.Series("id", ids, pl.String)))


def reserve_ids(records: Records, intake: Intake) -> None:
    """Note the ids that were made for new rows, so that none is made again once its document is removed."""
    made = intake.source.ids.filter(intake.keys.is_null() & pl.Series(intake.numbers == 0))
    if len(made):
        prefix, colon, stem = made[-1].rpartition(":")
        documents.put_highest_row(records, prefix + colon, _row_number(stem))


def _row_number(stem: str) -> int:
    return int(stem.removeprefix("row-"))


def _keys(source: Source) -> pl.Series:
    ids, column = source.ids, source.columns.id
    if column is None:
        return pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    if source.folder is not None and column == "path":  # Next week's folder may have a notes.txt too.
        return f"{source.folder}/" + ids
    blank = ~is_filled(as_words(cells_of(source.table, column))) & ids.str.contains(r"row-[0-9]+$")
    return pl.select(pl.when(~blank).then(ids)).to_series()


def _respellings(source: Source) -> Iterator[list[bytes]]:
    """The fingerprints that the same rows got if they were once read otherwise."""
    dates, exact = [source.dates], source.columns.id is not None
    if source.columns.date is not None:
        if source.dates.null_count() < len(source.dates):
            dates.append(source.dates.clear(len(source.dates)))
        else:  # Day and month could not be told apart this time.
            dates += [
                parse_dates(cells_of(source.table, source.columns.date), order) for order in ("dmy", "mdy")
            ]
    for reading in dates[1:]:
        yield _fingerprints(source, reading, exact=exact).to_list()
    if source.table.width > 1:  # With or without an id column.
        yield _fingerprints(source, source.dates, exact=not exact).to_list()


def _fingerprints(source: Source, dates: pl.Series, *, exact: bool) -> pl.Series:
    """A hash of each row that is the same in any format, order of columns and case of headers.

    Unless `exact`, 4.50 is 4.5. Where ids tell rows apart, that may be a change from version 4.5 instead.
    """
    names = sorted(source.table.columns, key=lambda name: (folded(name), name))
    columns = [as_words(cells_of(source.table, name)) for name in names]
    if source.columns.date is not None:
        place = names.index(source.columns.date)
        columns[place] = as_words(dates).fill_null(columns[place])
    cell = (
        pl.all()
        .str.strip_chars()
        .str.replace_all("\r\n", "\n", literal=True)
        .str.replace(r"^(-?[0-9]+)\.0+$" if exact else r"^(-?[0-9]+)(?:\.0+|(\.[0-9]*[1-9])0+)$", "${1}${2}")
        .str.replace(r"^([0-9-]{10})[T ](?:00:00(?::00)?|([0-9:]{5}):00|([0-9:]{5,8}))(?:\.0+)?$", "$1 $2$3")
        .str.replace(r"^(?:([0-9-]{10}) |(T)(?i:rue)|(t)rue|(F)(?i:alse)|(f)alse)$", "$1$2$3$4$5")
        .replace({"": None, "t": "T", "f": "F"})
    )
    cells = pl.DataFrame({str(place): cells for place, cells in enumerate(columns)}).select(cell)
    named = [pl.lit(f"{folded(name)}\x1f") + pl.col(str(place)) for place, name in enumerate(names)]
    # A lone cell goes without its header, which a list or a text file does not have.
    rows = cells.select(
        pl.when(pl.sum_horizontal(pl.all().is_not_null()) == 1)
        .then(pl.coalesce(pl.all()))
        .otherwise(pl.concat_str(named, separator="\x1e", ignore_nulls=True))
        .cast(pl.Binary)
    ).to_series()
    hashes = [
        hashlib.sha256(row).digest()[16:]
        for start in range(0, len(rows), 4096)
        for row in rows[start : start + 4096].to_list()
    ]
    return pl.Series(hashes, dtype=pl.Binary)
