"""The `Grove` class: one method for each command. Heavy modules are imported by the methods that use them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textgrove.errors import TextgroveError
from textgrove.grove import browsing
from textgrove.grove.memory import Memory
from textgrove.grove.store import Store, Topic, check_target

if TYPE_CHECKING:
    import polars as pl

    from textgrove.sources.records import Workbook


def open(path: str | os.PathLike[str], *, encoder: object | None = None) -> Grove:
    """Open a grove file. One built with an encoder object needs that `encoder` again to place texts."""
    store = Store(path)
    with store.reading() as records:
        records.topics()  # So that a bad file is refused here.
    return Grove(store, Memory(encoder))


class Grove:
    """Documents and their topic tree. Get one from `textgrove.build` or `textgrove.open`.

    It holds no file open between calls, so it needs no closing. `print(grove)` shows the tree.
    """

    def __init__(self, store: Store, memory: Memory) -> None:
        self._store, self._memory = store, memory

    @property
    def path(self) -> Path | None:
        """The grove's file, or None for a grove in memory."""
        return self._store.path

    @property
    def topics(self) -> pl.DataFrame:
        """One row a topic: `id`, `parent`, `name`, `size` and `keywords`."""
        import polars as pl

        types = {"id": pl.Int64(), "parent": pl.Int64(), "name": pl.String(), "size": pl.Int64()}
        return pl.DataFrame(self.show()["topics"], schema={**types, "keywords": pl.List(pl.String)})

    def __repr__(self) -> str:
        from textgrove.grove.outline import headline, outline

        overview = self.show()
        lines = outline(overview["topics"], overview["units"], unit=overview["unit"]).lines
        return "\n".join([headline(overview), "", *(line.plain for line in lines)])

    def show(self, topic: int | str | None = None, *, depth: int | None = None, examples: int = 5) -> dict:
        """The tree, or one topic (by id or name) with its typical documents, as `show --json` gives it."""
        if (depth is not None and depth < 1) or examples < 0:
            raise TextgroveError("`depth` must be 1 or more, and `examples` 0 or more.")
        with self._store.reading() as records:
            if topic is None:
                return browsing.overview(records, depth)
            return browsing.describe(records, topic, depth, examples)

    def export(self, output: str | os.PathLike[str] | None = None) -> pl.DataFrame:
        """Every unit, in order, with its document's columns and its topic; also written to `output`."""
        self._check_output(output)
        with self._store.reading() as records:
            whole = records.setting("options")["unit"] == "document"
            cells, placements = records.cells(), records.placements(texts=not whole)
            topics, workbook = records.topics(), records.workbook() if whole and output else None
        return _table(cells, placements, topics, workbook, output)

    def assign(
        self,
        source: Any,
        output: str | os.PathLike[str] | None = None,
        *,
        text: str | Sequence[str] | None = None,
        id: str | None = None,
        date: str | None = None,
        vectors: Any = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Place documents without changing the grove. The table is like `export`'s.

        `source` and the keywords are as in `textgrove.build`; the columns default to the grove's own.
        A reply to a thread of the grove joins that thread's topic, and a text that the grove already holds
        gets the topic and fit that it has there.
        """
        from textgrove.grove import placing
        from textgrove.grove.batch import check_unit, make_batch
        from textgrove.grove.documents import announce_columns, source_paths
        from textgrove.sources import read

        self._check_output(output)
        with self._store.reading() as records:
            unit, like = records.setting("options")["unit"], placing.usual_columns(records)
            boilerplate = placing.usual_boilerplate(records)
        check_unit(unit, vectors)
        sources = read(source, text=text, id=id, date=date, like=like, **options)
        self._check_output(output, vectors, *source_paths(sources))
        announce_columns(sources)
        batch = make_batch(sources, unit, boilerplate, vectors)
        with self._store.reading() as records:
            topics, held = records.topics(), placing.look_up(records, batch)
            model = self._memory.recall(records)
        places = placing.place(batch, held, model)
        workbook = sources[0].workbook if len(sources) == 1 and unit == "document" else None
        cells = [source.table for source in sources]
        return _table(cells, placing.placements(batch, places), topics, workbook, output)

    def add(self, source: Any, *, vectors: Any = None, **options: Any) -> dict:
        """Add documents and let the tree follow; return what changed, as `add --json` gives it.

        `source` and the keywords are as in `assign`. A known id with other cells is an update.
        """
        from textgrove.grove.adding import add

        return add(self._store, self._memory, source, vectors=vectors, **options)

    def remove(self, *doc_ids: str | int | Iterable[str | int]) -> dict:
        """Remove documents for good: their text leaves the file, and `undo` does not bring it back."""
        from textgrove.grove.removing import remove

        return remove(self._store, self._memory, [str(id) for id in _flat(doc_ids)])

    def rebuild(self, *, topics: int | None = None, seed: int | None = None) -> dict:
        """Recluster everything, carrying ids, names and edits over. Options default to the last build's."""
        from textgrove.grove.rebuilding import rebuild

        return rebuild(self._store, self._memory, topics, seed)

    def rename(self, topic: int | str, name: str) -> dict:
        """Give a topic, by id or name, a name of your own."""
        return self._edit("rename", topic, name)

    def merge(self, *topics: int | str | Iterable[int | str]) -> dict:
        """Merge topics into the first. The others' ids lead to it from then on."""
        return self._edit("merge", _flat(topics))

    def split(self, topic: int | str, into: int | None = None) -> dict:
        """Divide a topic afresh into subtopics: `into` of them, or as many as the data suggests."""
        return self._edit("split", topic, into)

    def move(self, to: int | str, *, docs: Any = (), topics: Any = ()) -> dict:
        """Move documents, or topics, into the topic `to`. For topics, `to` may be "top"."""
        return self._edit("move", to, [str(id) for id in _flat([docs])], _flat([topics]))

    def undo(self) -> dict:
        """Take back the latest `rename`, `merge`, `split` or `move`."""
        return self._edit("undo")

    def trends(self, topic: int | str | None = None, **options: Any) -> pl.DataFrame:
        """Counts and shares by calendar period, of the top level or of a topic's subtopics."""
        from textgrove.grove.trends import trends

        return trends(self._store, topic, **options)

    def _edit(self, kind: str, *arguments: Any) -> dict:
        from textgrove.grove.editing import edit

        return edit(self._store, self._memory, kind, *arguments)

    def evaluate(self, truth: str | None = None) -> dict:
        """Figures for the tree, and with `truth` its agreement with that column, as `evaluate --json`."""
        from textgrove.grove.evaluation import evaluate

        return evaluate(self._store, truth)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> Grove:
        """Write a copy of this grove to `path`, and return the copy."""
        check_target(path, force=force, inputs=self._inputs())
        copy = Store(path)
        self._store.copy_to(copy, force=force)
        return Grove(copy, Memory(self._memory.encoder))

    def _inputs(self) -> list[Path]:
        """The files that the grove was built from: where they were, and beside it, should both have moved."""
        from textgrove.grove.documents import files_read, input_paths

        with self._store.reading() as records:
            paths = [Path(source["path"]) for source in records.sources() if source["path"]]
            moved = [self.path.with_name(path.name) for path in paths if self.path and not input_paths(path)]
            paths = input_paths(*paths, *moved)
            folders = [path for path in paths if path.is_dir()]
            tables = records.cells(["path"]) if folders else []
        files = [file for folder in folders for cells in tables for file in files_read(folder, cells)]
        return input_paths(*(path for path in paths if path not in folders), *files)

    def _check_output(self, output: str | os.PathLike[str] | None, *inputs: Any) -> None:
        if output is not None:
            from textgrove.grove.documents import input_paths
            from textgrove.grove.writers import check_output

            check_output(Path(output).expanduser(), input_paths(self.path, *inputs) + self._inputs())


def _flat(items: Iterable[Any]) -> list:
    """The items, with any list or other collection among them opened."""
    lists = [item if isinstance(item, Iterable) and not isinstance(item, str) else [item] for item in items]
    return [item for found in lists for item in found]


def _table(
    cells: list[pl.DataFrame],
    placements: pl.DataFrame,
    topics: list[Topic],
    workbook: Workbook | None,
    output: str | os.PathLike[str] | None,
) -> pl.DataFrame:
    """The table of `export` and `assign`, written to `output`: into a copy of `workbook`, where it can be."""
    from textgrove.grove.tables import topic_sheet, with_topics

    tree = browsing.Topics(topics)
    table = with_topics(cells, placements, tree)
    if output is not None:
        from textgrove.grove.workbook import write_workbook
        from textgrove.grove.writers import write_table

        path, sheet = Path(output).expanduser(), topic_sheet(tree, placements)
        if workbook is not None and path.suffix.lower() == ".xlsx":
            write_workbook(workbook, table[:, cells[0].width :], sheet, path)
        else:
            write_table(table, path, sheet)
    return table
