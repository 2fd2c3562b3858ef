"""Make a grove: read, fit, store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from textgrove.errors import TextgroveError
from textgrove.grove.batch import (
    Batch,
    Places,
    check_unit,
    follow_threads,
    join_threads,
    learn_boilerplate,
    make_batch,
    place_texts,
)
from textgrove.grove.documents import announce_columns, distinct_texts, input_paths, source_paths
from textgrove.grove.grove import Grove
from textgrove.grove.store import Records, Store, Topic, check_target
from textgrove.grove.storing import store_batch
from textgrove.grove.tables import rounded_fit
from textgrove.sources import read

if TYPE_CHECKING:
    from textgrove.grove.model import Fitted


def build(
    source: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    date: str | None = None,
    unit: str = "document",
    language: str | None = None,
    topics: int | None = None,
    encoder: str | os.PathLike[str] | object = "auto",
    vectors: Any = None,
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> Grove:
    """Build a named topic tree from documents.

    Parameters
    ----------
    source : path, list of paths, list of strings, or a pandas or polars frame
    path : path, optional
        The grove file to write. Without it the grove lives in memory until `Grove.save`.
    text, id, date : column names, optional
        Found unaided where not given. Several text columns are joined.
    unit : "document", "paragraph" or "sentence"
        What gets a topic.
    language : str, optional
        A code such as "de". By default the languages are detected.
    topics : int, optional
        The number of top-level topics. By default the data decides.
    encoder : "auto", "none", a model's name or folder, or an object with `encode(list of str)`
    vectors : array of shape (n_documents, d) or a .npy file, optional
        Used in place of an encoder's.
    seed : int
        The same input and seed give the same tree.
    force : bool
        Replace the file at `path`.
    **options
        How to read the input: `sheet`, `format`, `encoding`, `separator`, `header` and `date_order`.
    """
    if topics is not None and not (isinstance(topics, Integral) and topics >= 1):
        raise TextgroveError(f"The number of topics must be a whole number, 1 or more, not {topics!r}.")
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise TextgroveError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    encoder = "none" if encoder is None else os.fspath(encoder) if isinstance(encoder, Path) else encoder
    if not hasattr(encoder, "encode"):
        raise TextgroveError(
            'The encoder must be "auto", "none", a name, a folder or an object with `encode`.'
        )
    check_unit(unit, vectors)
    if path is not None:
        named = [item for item in source if isinstance(item, Path)] if isinstance(source, list) else [source]
        check_target(path, force=force, inputs=input_paths(*named, vectors))

    sources = read(source, text=text, id=id, date=date, like=None, **options)
    if path is not None:
        check_target(path, force=force, inputs=source_paths(sources))
    if not any(len(source.ids) for source in sources):
        raise TextgroveError("The input has no documents, so there is nothing to build. Check the input.")
    announce_columns(sources)
    options = {"unit": unit, "language": language, "topics": topics and int(topics), "seed": int(seed)}
    boilerplate = learn_boilerplate(sources, unit)
    batch = make_batch(sources, unit, boilerplate, vectors)
    fitted, places = _fit(batch, encoder=encoder, topics=options["topics"], seed=int(seed), language=language)

    store = Store(path)
    with store.creating(force=force) as records:
        _store_tree(records, fitted, places.units.leaves)
        counts = {
            "sources": len(sources),
            "documents": sum(len(source.ids) for source in sources),
            "units": len(batch.documents),
            "no_content": int((places.units.leaves < 0).sum()),
            "topics": len(fitted.digests) - 1,
        }
        records.put_setting("counts", counts)
        records.put_setting("options", options)
        records.put_setting("boilerplate", asdict(boilerplate))
        store_batch(records, batch, places)
        key = records.model_key()
    return Grove(store, encoder=None if isinstance(encoder, str) else encoder, model=(key, fitted.model))


def _fit(batch: Batch, **options: Any) -> tuple[Fitted, Places]:
    """Fit a model on each thread as a whole and on every other text, and place the batch by it."""
    from textgrove.grove.model import fit_model  # Late, so that a user's mistake is told at once.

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

    people = sorted({name for source in batch.sources for name in source.people})
    fitted = fit_model(judged.texts, copies=copies, vectors=judged.vectors, people=people, **options)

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


def _store_tree(records: Records, fitted: Fitted, leaves: np.ndarray) -> None:
    model, tree = fitted.model, fitted.tree
    sizes = np.bincount(leaves[leaves >= 0], minlength=len(tree.parents)) @ tree.lineage
    records.add_topics(
        Topic(node, int(tree.parents[node]) or None, digest.name, int(sizes[node]), list(digest.keywords))
        for node, digest in enumerate(fitted.digests)
        if node  # The root is no topic.
    )
    records.put_setting("encoder", {"encoder": model.encoder or "none", "revision": model.revision})
    records.put_setting("languages", list(model.texts.analyzer.languages))
    records.put_model(*model.state())
