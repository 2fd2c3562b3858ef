"""Fit a grove's model again on all of its documents, and carry its topics and edits over to the new tree."""

from typing import Any

import numpy as np
import polars as pl

from textgrove.cluster.topics.model import Placement
from textgrove.cluster.topics.texts import NO_VECTORS, NoContent
from textgrove.errors import TextgroveError
from textgrove.grove.anchors import add_anchors
from textgrove.grove.batch import Batch
from textgrove.grove.building import check_growth
from textgrove.grove.canopy import ROOT
from textgrove.grove.carrying import carry_over
from textgrove.grove.documents import Distinct
from textgrove.grove.fitting import fit_batch, store_model
from textgrove.grove.memory import Memory
from textgrove.grove.store import Store
from textgrove.grove.store.tree import TextRow, UnitRow
from textgrove.grove.tending import Tender, tending


def rebuild(store: Store, memory: Memory, topics: int | None, seed: int | None) -> dict:
    """Recluster a grove in one transaction, and count the topics that were kept, made and retired."""
    check_growth(topics, seed or 0)
    with tending(store, memory) as tender:
        if not tender.records.setting("counts")["documents"]:
            raise TextgroveError("The grove has no documents, so there is nothing to rebuild.")
        given = {
            name: int(value) for name, value in {"topics": topics, "seed": seed}.items() if value is not None
        }
        tender.records.put_setting("options", tender.records.setting("options") | given)
        refit(tender)
        tender.rows.drop_history()
        tender.save()
    before, after = tender.canopy.at_start.keys(), tender.canopy.nodes.keys()
    counts = {"kept": len(before & after), "new": len(after - before), "retired": len(before - after)}
    summary = (
        "Rebuilt the tree: {kept:,} topics kept their ids, {new:,} are new and {retired:,} were retired."
    )
    return {"summary": summary.format(**counts), **counts}


def refit(tender: Tender, *, keep_tree: bool = False, young: bool = False) -> None:
    """Replace the model and, unless `keep_tree`, the tree. A `young` tree drops topics that were outgrown."""
    records, rows, canopy = tender.records, tender.rows, tender.canopy
    texts, units = rows.texts(), rows.units()
    numbers, batch = np.array([row.number for row in texts]), _stored_batch(tender, texts, units)
    options = records.setting("options")
    people = sorted({name for source in records.sources() for name in source.get("people", ())})
    settings = {name: options[name] for name in ("topics", "seed", "language")}
    try:
        fitted, places = fit_batch(batch, encoder=_encoder(tender, batch), people=people, **settings)
    except NoContent:
        return

    old = np.array([canopy.resolve(row.leaf) if row.leaf else -1 for row in units])
    if keep_tree:
        held, ids = old > ROOT, np.zeros(len(fitted.tree.parents), np.int64)
    else:
        pins = {unit: canopy.resolve(topic) for unit, topic in rows.pins().items()}
        pinned = np.array([pins.get(row.number, ROOT) for row in units])
        held, ids = carry_over(canopy, old, pinned, fitted, places.units.leaves, young)
        for unit in np.flatnonzero(held & (pinned > ROOT)):
            if old[unit] not in canopy.nodes or pinned[unit] not in canopy.path(old[unit]):
                old[unit] = pinned[unit]
    ids = np.append(ids, -1)
    unit_leaves, text_leaves = np.where(held, old, ids[places.units.leaves]), ids[places.texts.leaves]
    steering = [
        i for i in np.flatnonzero(held).tolist() if units[i].leaf == texts[batch.distinct.of_row[i]].leaf
    ]
    for kept in (np.flatnonzero(held), np.array(steering, np.int64)):
        text_leaves[batch.distinct.of_row[kept]] = old[kept]

    earlier = dict(zip(*tender.anchors[:2], strict=True)) if tender.frozen else {}
    rows.drop_anchors(map(int, earlier))
    store_model(records, fitted.model)
    tender.memory.keep(records.model_key(), fitted.model)
    tender.frozen = tender.memory.model(records)
    arrivals = np.array([earlier.get(number, 0) if keep_tree else 0 for number in numbers.tolist()])
    placed = Placement(text_leaves, places.texts.fit, places.texts.vectors)
    tender.anchors = add_anchors(rows, fitted.model, numbers, batch.distinct.texts, placed, arrivals)
    rows.put_texts(
        _placed(row, leaf, fit)._replace(vector=vector.tobytes())
        for row, leaf, fit, vector in zip(
            texts, text_leaves.tolist(), placed.fit.tolist(), placed.vectors, strict=True
        )
    )
    rows.put_units(map(_placed, units, unit_leaves.tolist(), places.units.fit.tolist()))
    stayed = rows.texts("number", set(numbers[batch.distinct.of_row[held]].tolist()))
    tender.put_texts(stayed, [row.leaf for row in stayed])  # Their fits are to their own leaves.
    n = len(tender.anchors.numbers)
    tender.growth.update(
        fitted=n, **({} if keep_tree else {"complete": n, "reviewed": tender.growth["arrival"]})
    )


def _placed(row: Any, leaf: int, fit: float) -> Any:
    return row._replace(leaf=leaf, fit=fit + 0.0) if leaf >= 0 else row._replace(leaf=None, fit=None)


def _stored_batch(tender: Tender, texts: list[TextRow], units: list[UnitRow]) -> Batch:
    """The whole grove as a batch. Each unit stands for its document, which only threads ask about."""
    rows, numbers = tender.rows, [row.number for row in texts]
    of_unit = np.searchsorted(numbers, [row.text for row in units])
    own, vectors = rows.own_vectors(), None
    if len(own) == len(texts):
        vectors = np.frombuffer(b"".join(own[number] for number in numbers), np.float32).reshape(
            len(texts), -1
        )
    distinct = Distinct(pl.Series(list(rows.bodies().values())), np.bincount(of_unit), of_unit, vectors)
    dates, places = rows.dates(), {row.document: place for place, row in enumerate(units)}
    mails = pl.DataFrame(
        [(places[document], message, thread) for document, message, thread in rows.mails()],
        {"document": pl.Int64, "message": pl.String, "thread": pl.String},
        orient="row",
    )
    unit = tender.records.setting("options")["unit"]
    when = pl.Series([dates[row.document] for row in units], dtype=pl.Int64)
    return Batch([], unit, np.arange(len(units)), distinct, mails, when)


def _encoder(tender: Tender, batch: Batch) -> Any:
    """The encoder that the grove was first given."""
    given = tender.records.setting("options")["encoder"]
    model = tender.frozen
    if given != "object" and not (model and model.reader.width and not model.revision):
        return given
    if tender.memory.encoder is None and batch.distinct.vectors is None:
        raise TextgroveError(NO_VECTORS)
    return tender.memory.encoder or "auto"
