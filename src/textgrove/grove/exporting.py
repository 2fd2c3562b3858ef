"""The rows that `export`, `assign` and `classify` give, and their way into a file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from textgrove.grove.browsing import Topics
from textgrove.grove.store import Records, Topic
from textgrove.grove.tables import topic_sheet, with_topics

if TYPE_CHECKING:
    from textgrove.grove.batch import Batch, Places
    from textgrove.sources.records import Workbook


class Export(NamedTuple):
    """Documents' cells, their units' places, and the workbook that they all came from, if any."""

    cells: list[pl.DataFrame]
    placements: pl.DataFrame
    topics: list[Topic]
    workbook: Workbook | None

    @classmethod
    def of_grove(cls, records: Records, *, to_file: bool) -> Export:
        whole = records.setting("options")["unit"] == "document"
        cells, placements = records.cells(), records.placements(texts=not whole)
        return cls(cells, placements, records.topics(), records.workbook() if whole and to_file else None)

    @classmethod
    def of_batch(cls, batch: Batch, places: Places, topics: list[Topic]) -> Export:
        from textgrove.grove.placing import placements

        sources = batch.sources
        workbook = sources[0].workbook if len(sources) == 1 and batch.unit == "document" else None
        return cls([source.table for source in sources], placements(batch, places), topics, workbook)

    def table(self, output: str | os.PathLike[str] | None) -> pl.DataFrame:
        """The table, written to `output`: into a copy of the workbook, where it can be."""
        tree = Topics(self.topics)
        table = with_topics(self.cells, self.placements, tree)
        if output is not None:
            from textgrove.grove.workbook import write_workbook
            from textgrove.grove.writers import write_table

            path, sheet = Path(output).expanduser(), topic_sheet(tree, self.placements)
            if self.workbook is not None and path.suffix.lower() == ".xlsx":
                write_workbook(self.workbook, table[:, self.cells[0].width :], sheet, path)
            else:
                write_table(table, path, sheet)
        return table
