"""Give each unit a category: its own label, else an equal text's, else its topic's, else the model's."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from textgrove.errors import TextgroveError
from textgrove.grove import placing
from textgrove.grove.categories.classifier import recall
from textgrove.grove.exporting import Export
from textgrove.grove.memory import Memory
from textgrove.grove.store import Store

if TYPE_CHECKING:
    from textgrove.grove.batch import Batch


def check_ready(store: Store, memory: Memory, least: float, several: bool) -> None:
    """Refuse, before any input is read, what cannot be classified."""
    if not isinstance(least, Real) or not 0 <= least <= 1:
        raise TextgroveError(f"--min-confidence is a number from 0 to 1, such as 0.8, not {least!r}.")
    with store.reading() as records:
        recall(records, memory, several).check()


def classify_grove(store: Store, memory: Memory, least: float, several: bool, to_file: bool) -> Export:
    """The grove's own units with their categories."""
    with store.reading() as records:
        classifier, export = recall(records, memory, several), Export.of_grove(records, to_file=to_file)
        units = _with_labels(classifier.units, classifier.labelled)
        texts = np.unique(units.filter(_OPEN)["text"].to_numpy())
        rows = classifier.rows_of(texts)
        others = classifier.stored(records, texts[rows < 0])
    guesses = classifier.guess(rows[rows >= 0], others, least)
    return _decided(export, units.with_columns(key="text"), guesses, texts, rows)


def classify_batch(store: Store, memory: Memory, least: float, several: bool, batch: Batch) -> Export:
    """New units with their categories. A text that the grove holds gets what it gets there."""
    with store.reading() as records:
        classifier, topics = recall(records, memory, several), records.topics()
        held, model = placing.look_up(records, batch), memory.recall(records)
    places, distinct = placing.place(batch, held, model), batch.distinct
    export = Export.of_batch(batch, places, topics)
    numbers = np.zeros(len(distinct.texts), np.int64)  # No text of the grove's has the number 0.
    numbers[[row[0] for row in held.texts]] = [row[1] for row in held.texts]
    known = {"key": distinct.of_row, "text": numbers[distinct.of_row], "place": batch.numbers}
    units = export.placements.with_columns(pl.Series(name, known[name], pl.Int64) for name in known)
    units = _with_labels(units, classifier.labelled)
    texts = np.unique(units.filter(_OPEN)["key"].to_numpy())
    rows = classifier.rows_of(numbers[texts])
    others = places.texts.vectors[texts[rows < 0]], distinct.texts.gather(texts[rows < 0])
    return _decided(export, units, classifier.guess(rows[rows >= 0], others, least), texts, rows)


_OPEN = pl.col("label").is_null() & pl.col("leaf").is_not_null()


def _with_labels(units: pl.DataFrame, labelled: pl.DataFrame) -> pl.DataFrame:
    """The units with the `label` that stands for each, or null. Among equal texts the commonest wins."""
    same, units = ["doc_id", "place", "text"], units.with_columns(label=pl.lit(None, pl.String))
    for given in (labelled.filter(pl.col("topic").is_null()), labelled.drop_nulls("topic")):
        votes = given.drop_nulls("leaf").group_by("text", "label", maintain_order=True).len()
        votes = votes.sort("len", descending=True, maintain_order=True).unique("text", keep="first")
        for keys, table in ((same, given), (["text"], votes)):
            units = units.join(table.select(*keys, found="label"), keys, "left", maintain_order="left")
            units = units.with_columns(label=pl.coalesce("label", "found")).drop("found")
    return units


def _decided(
    export: Export, units: pl.DataFrame, guesses: pl.DataFrame, texts: np.ndarray, rows: np.ndarray
) -> Export:
    """The export with categories. `guesses` are for those of `texts` that have `rows`, then for the rest."""
    keys = pl.Series(np.concatenate([texts[rows >= 0], texts[rows < 0]]), dtype=pl.Int64)
    units = units.join(guesses.with_columns(key=keys), "key", "left", maintain_order="left")
    decided = units.select(
        category=pl.when(_OPEN).then("category").otherwise("label"),
        confidence=pl.when(_OPEN).then("confidence").when(pl.col("label").is_not_null()).then(1.0),
    )
    return export._replace(placements=export.placements.hstack(decided))
