"""Find the places of new documents in a grove: by their thread, else by an equal text, else by the model."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from textgrove.grove.batch import Batch, follow_threads, join_threads, place_texts
from textgrove.grove.store import Records
from textgrove.grove.threads import mentions
from textgrove.sources import Columns
from textgrove.text.clean import Cleaner

if TYPE_CHECKING:
    from textgrove.grove.batch import Places
    from textgrove.grove.model import Model


class Held(NamedTuple):
    """What a grove already has of a batch."""

    texts: list[tuple[int, int, int | None, float | None, bytes]]  # As `Records.find_texts` gives them.
    threads: pl.DataFrame  # The batch's `thread`, the grove's key for it (`held`), and its `leaf` there.
    width: int  # The length of the grove's vectors.


def usual_columns(records: Records) -> Columns:
    """The columns that the grove was built from, which new documents are read by unless told otherwise."""
    columns = records.columns()
    return Columns(tuple(columns["text"]), columns["id"], columns["date"])


def usual_boilerplate(records: Records) -> Cleaner:
    """What the grove takes out of a document before dividing it into units."""
    return Cleaner(**{name: tuple(values) for name, values in records.setting("boilerplate").items()})


def look_up(records: Records, batch: Batch) -> Held:
    """The batch's texts and threads in the grove. The cost follows the batch, not the grove."""
    named = mentions(batch.mails, "thread")
    schema = {"name": pl.String, "held": pl.String, "leaf": pl.Int64}
    found = pl.DataFrame(list(records.find_threads(named["name"].unique())), schema, orient="row")
    threads = named.join(found, "name").sort("held", "leaf", nulls_last=True).unique("thread", keep="first")
    return Held(list(records.find_texts(batch.distinct.texts)), threads.drop("name"), records.vector_width())


def place(batch: Batch, held: Held, model: Callable[[], Model]) -> Places:
    """Place every text and unit of a batch. `model` is called only if something needs it."""
    from textgrove.cluster.topics.model import Placement

    distinct = batch.distinct
    texts = Placement.nowhere(len(distinct.texts), held.width)._replace(fit=np.zeros(len(distinct.texts)))
    new = np.ones(len(distinct.texts), bool)
    if held.texts:
        positions, _, leaves, fit, vectors = zip(*held.texts, strict=True)
        known = Placement(_filled(leaves, -1), _filled(fit, 0), _rows(vectors, held.width))
        texts.put(np.array(positions), known)
        new[list(positions)] = False
    if len(rows := np.flatnonzero(new)):
        texts.put(rows, place_texts(model(), distinct.texts, distinct.vectors, rows))

    mails = batch.bound.join(held.threads, "thread", "left").sort("thread")
    joining, threads = mails.drop_nulls("leaf"), join_threads(batch, mails.filter(pl.col("leaf").is_null()))
    units, targets = joining["document"].to_numpy(), joining["leaf"].to_numpy()
    if len(threads.texts):
        whole = model().place(threads.texts, threads.vectors).leaves
        units, targets = np.r_[units, threads.units], np.r_[targets, whole[threads.of_unit]]
    return follow_threads(batch, texts, new, units, targets, model)


def placements(batch: Batch, places: Places) -> pl.DataFrame:
    """The batch's units, as `Records.placements` gives a grove's."""
    ids = pl.concat([source.ids for source in batch.sources]).gather(batch.documents)
    table = pl.DataFrame({"doc_id": ids, "leaf": places.units.leaves, "fit": places.units.fit})
    table = table.with_columns(pl.when(pl.col("leaf") >= 0).then(pl.col("leaf", "fit")))
    table = table.with_columns(pl.col("leaf").cast(pl.Int64), row=batch.documents)
    if batch.unit == "document":
        return table
    return table.with_columns(
        unit=batch.numbers.astype(np.int64), unit_text=batch.distinct.texts.gather(batch.distinct.of_row)
    )


def _filled(values: Iterable[float | None], default: int) -> np.ndarray:
    return np.array([default if value is None else value for value in values])


def _rows(vectors: Iterable[bytes], width: int) -> np.ndarray:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(-1, width)
