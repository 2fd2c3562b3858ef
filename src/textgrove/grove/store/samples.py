"""A few units at a time, found by index, so that the cost does not follow the size of the grove."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textgrove.grove.store.records import Example, Records
from textgrove.grove.store.schema import Damage, Row, select

_STEP = 500


class Unit(NamedTuple):
    """A unit with content. `document` and `text` are row numbers."""

    number: int
    document: int
    text: int
    leaf: int
    fit: float


class Samples:
    """Units by number or by leaf, and what to show of them."""

    def __init__(self, records: Records) -> None:
        self._db = records.db

    def _among(self, table: str, column: str, keys: Sequence[int]) -> Iterator[Row]:
        for start in range(0, len(keys), _STEP):
            part = keys[start : start + _STEP]
            yield from select(self._db, table, f"WHERE {column} IN ({', '.join('?' * len(part))})", part)

    def units(self, numbers: Sequence[int]) -> list[Unit]:
        """Those of these units that exist and have content."""
        return _units(self._among("units", "number", numbers))

    def spread(self, n: int, before: int | None = None) -> list[Unit]:
        """Up to `n` units, evenly spaced in order of arrival: of all, or of those `before` a number."""
        first, last = (
            self._db.execute(f"SELECT ifnull({end}(number), 0) FROM units").fetchone()[0]
            for end in ("min", "max")
        )
        span = (last + 1 if before is None else before) - first
        return self.units([first + i * span // min(n, span) for i in range(min(n, span))])

    def in_leaf(self, leaf: int, n: int) -> list[Unit]:
        """The first `n` units of a leaf, wherever their texts lie."""
        return _units(select(self._db, "units", "WHERE leaf = ? ORDER BY number LIMIT ?", (leaf, n)))

    def threads(self, documents: Sequence[int]) -> dict[int, str]:
        """The thread of each of these documents that is a mail."""
        return {document: thread for document, _, thread in self._among("mails", "document", documents)}

    def examples(self, units: Sequence[Unit], *, openings: bool = True) -> list[Example]:
        """These units with their documents' ids and their texts, or the `openings` of their prose."""
        texts = [unit.text for unit in units]
        shown = {
            row[0]: row[1]
            for table in ("bodies", "openings")[: 1 + openings]
            for row in self._among(table, "text", texts)
        }
        ids = {row[0]: row[1] for row in self._among("documents", "number", [u.document for u in units])}
        try:
            return [Example(ids[unit.document], shown[unit.text], unit.fit, unit.leaf) for unit in units]
        except KeyError as error:
            raise Damage("the text or the document of a unit is missing") from error


def _units(rows: Iterator[Row]) -> list[Unit]:
    return [
        Unit(n, document, text, leaf, fit) for n, document, _, text, leaf, fit in rows if leaf is not None
    ]
