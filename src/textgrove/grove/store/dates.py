"""When the documents of each leaf were written."""

import numpy as np

from textgrove.grove.store.records import Records
from textgrove.grove.store.schema import Damage, select

UNDATED = np.iinfo(np.int64).min


def dated_units(records: Records) -> np.ndarray:
    """A row for each unit with content: its leaf, its day from 1970 or `UNDATED`, and its bunch.

    The units of one document, or of one mail thread, share a bunch.
    """
    days = {
        number: UNDATED if seconds is None else seconds // 86_400
        for number, _, seconds in select(records.db, "documents")
    }
    first: dict[str, int] = {}
    bunches = {mail: first.setdefault(thread, mail) for mail, _, thread in select(records.db, "mails")}
    rows = (
        (leaf, days[document], bunches.get(document, document))
        for _, document, _, _, leaf, _ in select(records.db, "units")
        if leaf is not None
    )
    try:
        return np.fromiter(rows, np.dtype((np.int64, 3)))
    except KeyError as error:
        raise Damage("some of its documents are missing") from error
