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
from textgrove.grove.batch import Batch, check_unit, learn_boilerplate, make_batch
from textgrove.grove.documents import announce_columns, input_paths, source_paths
from textgrove.grove.grove import Grove
from textgrove.grove.memory import Memory, begin_growth
from textgrove.grove.store import Records, Store, Topic, check_target
from textgrove.grove.store.tree import TreeRecords
from textgrove.grove.storing import store_batch
from textgrove.progress import notice
from textgrove.sources import read
from textgrove.text.clean import Cleaner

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
    check_growth(topics, seed)
    encoder = checked_encoder(encoder)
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
    options = {"language": language, "topics": topics and int(topics), "seed": int(seed)}
    boilerplate = learn_boilerplate(sources, unit)
    batch = make_batch(sources, unit, boilerplate, vectors)

    # Late, so that a user's mistake is told at once.
    from textgrove.grove.anchors import add_anchors
    from textgrove.grove.fitting import fit_batch, store_model

    people = sorted({name for source in sources for name in source.people})
    fitted, places = fit_batch(batch, encoder=encoder, people=people, **options)
    if set_aside := _set_aside(batch, fitted, people):
        notice(set_aside)
    options |= {"unit": unit, "encoder": encoder if isinstance(encoder, str) else "object"}
    memory = Memory(None if isinstance(encoder, str) else encoder)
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
        store_model(records, fitted.model)
        texts, numbers = batch.distinct.texts, np.arange(1, len(batch.distinct.texts) + 1)
        anchors = add_anchors(TreeRecords(records), fitted.model, numbers, texts, places.texts, 0 * numbers)
        memory.keep_anchors(begin_growth(records, len(texts), len(anchors.numbers)), anchors)
        memory.keep(records.model_key(), fitted.model)
    return Grove(store, memory)


def check_growth(topics: int | None, seed: int) -> None:
    """Refuse a number of topics or a seed that is none."""
    if topics is not None and not (isinstance(topics, Integral) and topics >= 1):
        raise TextgroveError(f"The number of topics must be a whole number, 1 or more, not {topics!r}.")
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise TextgroveError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")


def checked_encoder(encoder: Any) -> Any:
    """The encoder as a name, a folder's full path or an object."""
    encoder = "none" if encoder is None else os.fspath(encoder) if isinstance(encoder, Path) else encoder
    if not hasattr(encoder, "encode"):
        raise TextgroveError(
            'The encoder must be "auto", "none", a name, a folder or an object with `encode`.'
        )
    is_folder = isinstance(encoder, str) and encoder not in ("auto", "none") and Path(encoder).is_dir()
    return os.path.realpath(encoder) if is_folder else encoder


def _set_aside(batch: Batch, fitted: Fitted, people: list[str]) -> str:
    """What cleaning took out of the documents. The model meets threads and smaller units half cleaned."""
    if batch.unit == "document" and batch.mails.is_empty():
        return fitted.set_aside
    texts = pl.concat([source.texts for source in batch.sources])
    return Cleaner.fit_clean(texts, people)[1].summary(np.ones(len(texts), np.int64))


def _store_tree(records: Records, fitted: Fitted, leaves: np.ndarray) -> None:
    tree = fitted.tree
    sizes = np.bincount(leaves[leaves >= 0], minlength=len(tree.parents)) @ tree.lineage
    records.add_topics(
        Topic(node, int(tree.parents[node]) or None, digest.name, int(sizes[node]), list(digest.keywords))
        for node, digest in enumerate(fitted.digests)
        if node  # The root is no topic.
    )
