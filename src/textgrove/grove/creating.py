"""Make an empty grove, for documents to be added to."""

import os
from dataclasses import asdict

from textgrove.grove.batch import check_unit
from textgrove.grove.building import check_growth, checked_encoder
from textgrove.grove.grove import Grove
from textgrove.grove.memory import Memory, begin_growth
from textgrove.grove.store import Store, check_target
from textgrove.text.clean import Cleaner


def create(
    path: str | os.PathLike[str] | None = None,
    *,
    encoder: str | os.PathLike[str] | object = "auto",
    unit: str = "document",
    language: str | None = None,
    topics: int | None = None,
    seed: int = 0,
    force: bool = False,
) -> Grove:
    """Start an empty grove, whose tree grows as `Grove.add` brings documents.

    The parameters are those of `textgrove.build`. Without `path` the grove lives in memory.
    """
    check_growth(topics, seed)
    encoder = checked_encoder(encoder)
    check_unit(unit, None)
    if path is not None:
        check_target(path, force=force)
    name = encoder if isinstance(encoder, str) else "object"
    options = {"language": language, "topics": topics and int(topics), "seed": int(seed)}
    settings = {
        "counts": dict.fromkeys(["sources", "documents", "units", "no_content", "topics"], 0),
        "options": options | {"unit": unit, "encoder": name},
        "boilerplate": asdict(Cleaner()),
        "encoder": {"encoder": name, "revision": None},
        "languages": [],
        "model_key": None,
    }
    store = Store(path)
    with store.creating(force=force) as records:
        for setting, value in settings.items():
            records.put_setting(setting, value)
        begin_growth(records, 0, 0)
    return Grove(store, Memory(None if isinstance(encoder, str) else encoder))
