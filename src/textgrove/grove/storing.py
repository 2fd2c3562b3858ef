"""Write a placed batch into a grove."""

import os

import numpy as np
import polars as pl

from textgrove.grove.batch import Batch, Places
from textgrove.grove.browsing import EXCERPT_LENGTH
from textgrove.grove.store import Records
from textgrove.progress import stage
from textgrove.sources import Source
from textgrove.text.clean import prose

OPENINGS_PER_LEAF = 200  # `show` takes ten typical documents from as many.


def store_batch(records: Records, batch: Batch, places: Places) -> None:
    """Store a batch whose texts are all new to the grove."""
    distinct, units = batch.distinct, places.units
    with stage("Writing the grove", len(distinct.texts) + 2 * len(batch.documents)) as advance:
        texts = records.add_texts(distinct.texts, *places.texts, advance)
        if batch.unit == "document":  # Other units are prose already.
            rows, openings = _openings(distinct.texts, places)
            records.add_openings(texts[rows], openings)
        numbers = []
        for source in batch.sources:
            numbers.append(
                records.add_source(
                    _description(source), source.table, source.ids, source.dates, source.workbook, advance
                )
            )
        documents, mails = np.concatenate(numbers), batch.mails
        records.add_units(
            documents[batch.documents],
            batch.numbers,
            texts[distinct.of_row],
            units.leaves,
            units.fit,
            advance,
        )
        records.add_mails(documents[mails["document"].to_numpy()], mails["message"], mails["thread"])


def _description(source: Source) -> dict:
    columns = source.columns
    return {
        "name": source.name,
        "path": None if source.path is None else os.path.realpath(source.path),
        "sheet": source.sheet,
        "columns": {"text": list(columns.text), "id": columns.id, "date": columns.date},
    }


def _openings(texts: pl.Series, places: Places) -> tuple[np.ndarray, pl.Series]:
    """The start of the prose of each leaf's best texts, where it is not the start of the text itself."""
    best = (
        pl.DataFrame({"leaf": places.texts.leaves, "fit": places.texts.fit})
        .with_row_index("row")
        .filter(
            pl.col("leaf") >= 0, pl.col("fit").rank("min", descending=True).over("leaf") <= OPENINGS_PER_LEAF
        )
    )["row"]
    whole = texts.gather(best)
    raw, openings = (part.str.strip_chars().str.head(2 * EXCERPT_LENGTH) for part in (whole, prose(whole)))
    differs = (openings != raw) & (openings != "")
    return best.filter(differs).to_numpy(), openings.filter(differs)
