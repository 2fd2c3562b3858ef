"""Make a grove: read, fit, store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textgrove.errors import TextgroveError
from textgrove.grove.documents import Distinct, announce_columns, distinct_texts, input_paths
from textgrove.grove.grove import Grove
from textgrove.grove.store import Records, Store, Topic, check_target
from textgrove.grove.tables import rounded_fit
from textgrove.progress import stage
from textgrove.sources import Source, read

if TYPE_CHECKING:
    from textgrove.grove.model import Fitted


def build(
    source: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    date: str | None = None,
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
        How to read the input: `encoding`, `separator`, `header` and `date_order`.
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
    if path is not None:
        named = [item for item in source if isinstance(item, Path)] if isinstance(source, list) else [source]
        check_target(path, force=force, inputs=input_paths(*named, vectors))

    sources = read(source, text=text, id=id, date=date, like=None, **options)
    if path is not None:
        check_target(path, force=force, inputs=input_paths(*(source.path for source in sources)))
    if not any(len(source.ids) for source in sources):
        raise TextgroveError("The input has no documents, so there is nothing to build. Check the input.")
    announce_columns(sources)
    distinct = distinct_texts(sources, vectors)

    from textgrove.grove.model import fit_model  # Late, so that a mistake above is told at once.

    fitted = fit_model(
        distinct.texts,
        copies=distinct.copies,
        topics=None if topics is None else int(topics),
        encoder=encoder,
        vectors=distinct.vectors,
        seed=int(seed),
    )
    store = Store(path)
    with store.creating(force=force) as records:
        _store_tree(records, fitted, distinct.copies)
        records.put_setting("counts", _counts(sources, fitted, distinct.copies))
        _store_documents(records, sources, distinct, fitted)
        records.put_setting("options", {"topics": None if topics is None else int(topics), "seed": int(seed)})
        key = records.model_key()
    return Grove(store, encoder=None if isinstance(encoder, str) else encoder, model=(key, fitted.model))


def _counts(sources: list[Source], fitted: Fitted, copies: np.ndarray) -> dict[str, int]:
    return {
        "sources": len(sources),
        "documents": int(copies.sum()),
        "no_content": int(copies[fitted.placement.leaves < 0].sum()),
        "topics": len(fitted.digests) - 1,
    }


def _store_tree(records: Records, fitted: Fitted, copies: np.ndarray) -> None:
    model, tree, leaves = fitted.model, fitted.tree, fitted.placement.leaves
    placed = leaves >= 0
    sizes = np.bincount(leaves[placed], copies[placed], len(tree.parents)) @ tree.lineage
    records.add_topics(
        Topic(node, int(tree.parents[node]) or None, digest.name, int(sizes[node]), list(digest.keywords))
        for node, digest in enumerate(fitted.digests)
        if node  # The root is no topic.
    )
    records.put_setting("encoder", {"encoder": model.encoder or "none", "revision": model.revision})
    records.put_model(*model.state())


def _store_documents(records: Records, sources: list[Source], distinct: Distinct, fitted: Fitted) -> None:
    leaves, fit, vectors = fitted.placement
    with stage("Writing the grove", len(distinct.texts) + len(distinct.of_document)) as advance:
        numbers = records.add_texts(distinct.texts, leaves, rounded_fit(fit), vectors, advance)
        ends = np.cumsum([len(source.ids) for source in sources])
        for source, texts in zip(sources, np.split(numbers[distinct.of_document], ends[:-1]), strict=True):
            columns = source.columns
            description = {
                "name": source.name,
                "path": None if source.path is None else os.path.realpath(source.path),
                "columns": {"text": list(columns.text), "id": columns.id, "date": columns.date},
            }
            records.add_source(description, source.table, source.ids, source.dates, texts, advance)
