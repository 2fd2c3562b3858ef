"""Add documents to a grove, and update those that it holds."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from textgrove.errors import TextgroveError
from textgrove.grove import changes, identity, placing, storing
from textgrove.grove.batch import Batch, Places, check_unit, follow_threads, learn_boilerplate, make_batch
from textgrove.grove.documents import announce_columns, as_vectors
from textgrove.grove.identity import Intake
from textgrove.grove.store import Records, Store, documents, labels
from textgrove.grove.store.records import text_hash
from textgrove.grove.tending import tending
from textgrove.progress import notice, stage
from textgrove.sources import Columns, Source, read

if TYPE_CHECKING:
    from textgrove.grove.memory import Memory
    from textgrove.grove.tending import Tender
    from textgrove.text.clean import Cleaner


def add(store: Store, memory: Memory, source: Any, *, vectors: Any = None, **options: Any) -> dict:
    """The work and the result of `Grove.add`."""
    with store.reading() as records:
        check_unit(records.setting("options")["unit"], vectors)
        usual = records.columns()
    like = Columns(tuple(usual["text"]), usual["id"], usual["date"]) if usual["text"] else None
    sources = read(source, like=like, **options)
    announce_columns(sources)
    if vectors is not None:
        vectors = as_vectors(vectors, sum(len(source.ids) for source in sources))

    with tending(store, memory) as tender:
        records, before = tender.records, tender.records.topics()
        found = [identity.recognise(records, identity.as_given(records, source)) for source in sources]
        if options.get("id") is None:
            for intake, _ in found:
                _check_not_row_numbers(records, intake)
        changed = np.concatenate([rows for _, rows in found])
        intakes = [identity.with_held_ids(records, one.only(rows)) for one, rows in found if rows.any()]
        updated = sum(int(np.count_nonzero(intake.numbers)) for intake in intakes)
        events, arrived = [], []
        if intakes:
            arrived = _take_in(tender, intakes, None if vectors is None else vectors[changed])
            events = tender.finish()
        result = {
            "added": int(changed.sum()) - updated,
            "updated": updated,
            "unchanged": int((~changed).sum()),
            "documents": records.setting("counts")["documents"],
            "identity": "; ".join(dict.fromkeys(map(_identity, sources))),
        } | changes.report(records, before, events, arrived)
    for intake, rows in found:
        _announce_identity(intake.source, int((~rows).sum()))
    return result


def _identity(source: Source) -> str:
    return "whole rows" if source.columns.id is None else f'the id in "{source.columns.id}"'


def _announce_identity(source: Source, known: int) -> None:
    """Without ids the rule needs telling, but not to someone who adds one new text after another."""
    if source.columns.id is None and (known or len(source.ids) > 1 or source.path is not None):
        notice(
            f"{source.name} has no id column, so documents are told apart by their whole rows: "
            f"{known:,} of {len(source.ids):,} were in the grove already."
        )


def _check_not_row_numbers(records: Records, intake: Intake) -> None:
    """Refuse ids that count from 0 or 1 again, as each week's file may, and would overwrite other texts."""
    source, known = intake.source, intake.numbers > 0
    if known.sum() < min(10, max(3, records.setting("counts")["documents"] / 2)):
        return
    ids = source.ids.cast(pl.Int64, strict=False)
    if ids.has_nulls() or ids[0] not in (0, 1) or not (ids.diff().drop_nulls() == 1).all():
        return
    some = np.flatnonzero(known)[:200]
    rewritten = _rewritten(records, [intake.only(np.isin(np.arange(len(known)), some))])
    if rewritten.mean() > 0.8:
        raise TextgroveError(
            f'{source.name}: "{source.columns.id}" only numbers the rows, and the grove has other texts '
            'under those numbers, so nothing was added. Give --id "" to add the rows as new documents, or '
            f'--id "{source.columns.id}" to replace the {known.sum():,} that have these ids.'
        )


def _rewritten(records: Records, intakes: list[Intake]) -> np.ndarray:
    """Which of these rows have no units in the grove, or have others than their text gives now."""
    numbers = np.concatenate([intake.numbers for intake in intakes])
    differs, rows = numbers == 0, np.flatnonzero(numbers)
    if len(rows):
        sources = [identity.some_rows(intake.source, intake.numbers > 0) for intake in intakes]
        batch = make_batch(sources, records.setting("options")["unit"], placing.usual_boilerplate(records))
        hashes = list(map(text_hash, batch.distinct.texts))
        now: list[list[bytes]] = [[] for _ in rows]
        for document, text in zip(batch.documents, batch.distinct.of_row, strict=True):
            now[document].append(hashes[text])
        held = documents.text_hashes(records, numbers[rows].tolist())
        differs[rows] = [units != held[number] for units, number in zip(now, numbers[rows], strict=True)]
    return differs


def _take_in(tender: Tender, intakes: list[Intake], vectors: np.ndarray | None) -> list[int]:
    """Store new and changed rows and place those with a new text. Return the numbers of their units."""
    records, unit = tender.records, tender.records.setting("options")["unit"]
    boilerplate = _boilerplate(records, [intake.source for intake in intakes], unit)
    held, rewritten = np.concatenate([intake.numbers for intake in intakes]), _rewritten(records, intakes)
    replaced = held[rewritten & (held > 0)].tolist()
    pins, labelled = documents.pins_of(records, replaced), labels.labels_of(records, replaced)
    unused = documents.drop_units(records, replaced)
    documents.drop_documents(records, held[held > 0].tolist())
    numbers = _store_documents(records, intakes)[rewritten]
    if not len(numbers):
        return []

    masks = np.split(rewritten, np.cumsum([len(intake.numbers) for intake in intakes])[:-1])
    sources = [identity.some_rows(intake.source, rows) for intake, rows in zip(intakes, masks, strict=True)]
    batch = make_batch(sources, unit, boilerplate, None if vectors is None else vectors[rewritten])
    found = placing.look_up(records, batch)
    places = placing.place(batch, found, tender.model)
    if leaving := sorted(set(unused) - {row[1] for row in found.texts}):
        tender.depart(leaving)
        documents.drop_texts(records, leaving)
    first = records.next_number("units")
    if pins:
        places = _keep_pins(tender, batch, places, [pins.get(n) for n in numbers[batch.documents]], first)
    with stage("Writing the grove", len(batch.distinct.texts) + len(batch.documents)) as advance:
        texts = storing.store_units(records, batch, places, numbers, found, advance)
    records.recount(units=len(batch.documents))
    if lost := labels.carry_labels(records, labelled, whole=unit == "document"):
        notice(
            f"The updated documents no longer have {lost:,} of their labelled {unit}s. Those labels are gone."
        )
    tender.arrive(texts, places.texts)
    return list(range(first, first + len(batch.documents)))


def _boilerplate(records: Records, sources: list[Source], unit: str) -> Cleaner:
    """The grove's boilerplate, which its first documents fix."""
    if not records.setting("counts")["documents"]:
        records.put_setting("boilerplate", asdict(learn_boilerplate(sources, unit)))
    return placing.usual_boilerplate(records)


def _store_documents(records: Records, intakes: list[Intake]) -> np.ndarray:
    alone = len(intakes) == 1 and not records.setting("counts")["documents"]
    numbers = [
        storing.store_documents(records, identity.with_new_ids(records, intake), alone, lambda _: None)
        for intake in intakes
    ]
    records.recount(sources=len(intakes), documents=sum(map(len, numbers)))
    return np.concatenate(numbers)


def _keep_pins(
    tender: Tender, batch: Batch, places: Places, pins: list[tuple[int, int] | None], first: int
) -> Places:
    """Send each unit that has a pin (a topic and a leaf) and content to that leaf, and pin it again."""
    leaves = places.units.leaves.copy()
    kept = {row: pin for row, pin in enumerate(pins) if pin is not None and leaves[row] >= 0}
    leaves[list(kept)] = [leaf for _, leaf in kept.values()]
    documents.add_pins(tender.records, ((first + row, topic) for row, (topic, _) in kept.items()))
    none_new = np.zeros(len(batch.distinct.texts), bool)
    return follow_threads(batch, places.texts, none_new, np.arange(len(leaves)), leaves, tender.model)
