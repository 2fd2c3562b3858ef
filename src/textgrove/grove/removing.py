"""Remove documents from a grove, for good."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from textgrove.errors import TextgroveError
from textgrove.grove import changes
from textgrove.grove.store import Store, documents
from textgrove.grove.tending import tending
from textgrove.progress import notice
from textgrove.text.clean import Cleaner

if TYPE_CHECKING:
    from textgrove.grove.memory import Memory


def remove(store: Store, memory: Memory, ids: list[str]) -> dict:
    """The work and the result of `Grove.remove`."""
    ids = list(dict.fromkeys(ids))
    with tending(store, memory) as tender:
        records, before = tender.records, tender.records.topics()
        found = documents.numbers_of(records, ids)
        if unknown := [id for id in ids if id not in found]:
            more = f" (nor {len(unknown) - 1:,} more of those given)" * (len(unknown) > 1)
            raise TextgroveError(
                f'There is no document "{unknown[0][:80]}"{more}, so nothing was removed. The ids are in the '
                "doc_id column of `textgrove export`."
            )
        events = []
        if numbers := sorted(found.values()):
            texts = documents.drop_units(records, numbers)
            tender.depart(texts)
            documents.drop_texts(records, texts)
            documents.drop_documents(records, numbers)
            if not records.setting("counts")["documents"]:
                records.put_setting("boilerplate", asdict(Cleaner()))
            events = tender.finish()
        result = {"removed": len(numbers), "documents": records.setting("counts")["documents"]}
        result |= changes.report(records, before, events, [])
    if numbers:
        try:
            store.compact()
        except TextgroveError as error:
            notice(
                "The documents are removed, but scraps of them may be left in the file's unused space until "
                f"the next `remove` clears it. Clearing it failed: {error}"
            )
    return result
