"""Fit a model on a batch, for `build` and `rebuild`, and store it."""

from typing import Any

import numpy as np
import polars as pl

from textgrove.grove.batch import Batch, Places, follow_threads, join_threads, place_texts
from textgrove.grove.documents import distinct_texts
from textgrove.grove.model import Fitted, Model, fit_model
from textgrove.grove.store import Records
from textgrove.grove.tables import rounded_fit


def fit_batch(batch: Batch, **options: Any) -> tuple[Fitted, Places]:
    """Fit a model on each thread as a whole and on every other text, and place the batch by it."""
    distinct, threads = batch.distinct, join_threads(batch, batch.bound)
    threaded, first = np.unique(distinct.of_row[threads.units], return_index=True)
    alone = np.delete(np.arange(len(distinct.texts)), threaded)
    judged, copies = distinct, distinct.copies
    if len(threaded):
        vectors = None
        if distinct.vectors is not None and threads.vectors is not None:
            vectors = np.vstack([distinct.vectors[alone], threads.vectors])
        judged = distinct_texts(pl.concat([distinct.texts.gather(alone), threads.texts]), vectors)
        of_text = np.empty(len(distinct.texts), np.int64)
        of_text[alone], of_text[threaded] = np.arange(len(alone)), len(alone) + threads.of_unit[first]
        of_unit = of_text[distinct.of_row]
        of_unit[threads.units] = len(alone) + threads.of_unit
        copies = np.bincount(judged.of_row[of_unit], minlength=len(judged.texts))

    fitted = fit_model(judged.texts, copies=copies, vectors=judged.vectors, **options)

    texts = fitted.placement._replace(fit=rounded_fit(fitted.placement.fit))
    leaves = np.empty(0, np.int32)
    if len(threaded):
        leaves = texts.leaves[judged.of_row[len(alone) + threads.of_unit]]
        lone = type(texts)(*(part[judged.of_row[: len(alone)]] for part in texts))
        texts = texts.nowhere(len(distinct.texts), lone.vectors.shape[1])
        texts = texts._replace(fit=np.zeros(len(distinct.texts)))
        texts.put(alone, lone)
        texts.put(threaded, place_texts(fitted.model, distinct.texts, distinct.vectors, threaded))
    new = np.ones(len(distinct.texts), bool)
    return fitted, follow_threads(batch, texts, new, threads.units, leaves, lambda: fitted.model)


def store_model(records: Records, model: Model) -> None:
    records.put_setting("encoder", {"encoder": model.encoder or "none", "revision": model.revision})
    records.put_setting("languages", list(model.reader.analyzer.languages))
    records.put_model(*model.state())
