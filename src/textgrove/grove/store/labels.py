"""The categories that people gave to units."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from textgrove.grove.store.records import Records
from textgrove.grove.store.schema import delete, insert, replace, select, select_among

SEPARATOR = ";"


class Label(NamedTuple):
    """A unit's categories, joined by `SEPARATOR`. `topic` is None unless they came with a whole topic."""

    unit: int
    topic: int | None
    categories: str


def all_labels(records: Records) -> list[Label]:
    """Every label, by unit."""
    return list(map(Label._make, select(records.db, "labels", "ORDER BY unit")))


def put_labels(records: Records, labels: Iterable[Label]) -> None:
    """Store labels in place of any that their units have."""
    replace(records.db, "labels", labels)


def drop_labels(records: Records, units: Iterable[int]) -> None:
    delete(records.db, "labels", "unit", units)


def labels_of(records: Records, documents: Iterable[int]) -> list[tuple[int, int, Label]]:
    """The labels of these documents' units in order, each after its document and its text."""
    units = {row[0]: row for row in select_among(records.db, "units", "document", documents)}
    labels = sorted(map(Label._make, select_among(records.db, "labels", "unit", units)))
    return [(units[label.unit][1], units[label.unit][3], label) for label in labels]


def carry_labels(records: Records, earlier: list[tuple[int, int, Label]], *, whole: bool) -> int:
    """Give what `labels_of` found to those documents' new units, and return how many labels found none.

    A `whole` document keeps its label whatever its text. A smaller unit is known by its text.
    """
    units: dict[tuple[int, int], deque[int]] = defaultdict(deque)
    for unit, document, _, text, *_ in sorted(
        select_among(records.db, "units", "document", {row[0] for row in earlier})
    ):
        units[document, 0 if whole else text].append(unit)
    kept = [
        label._replace(unit=free.popleft())
        for document, text, label in earlier
        if (free := units[document, 0 if whole else text])
    ]
    insert(records.db, "labels", kept)
    return len(earlier) - len(kept)
