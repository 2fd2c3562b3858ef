"""The table that `export` and `assign` give: the user's own columns, then ours."""

import numpy as np
import polars as pl

from textgrove.grove.browsing import Topics
from textgrove.sources.cells import as_text


def rounded_fit(fit: np.ndarray) -> np.ndarray:
    """Fits as they are stored and shown."""
    return np.round(fit.astype(np.float64), 4)


def with_topics(cells: list[pl.DataFrame], placements: pl.DataFrame, topics: Topics) -> pl.DataFrame:
    """Each source's cells, one under another, beside what `placements` (`doc_id`, `leaf`, `fit`) says."""
    paths = [topics.path(topic) for topic in topics.by_id.values()]
    columns = {"topic_id": pl.Int64, "topic": pl.String, "subtopic_id": pl.Int64, "subtopic": pl.String}
    about = pl.DataFrame(
        [(p[0].id, p[0].name, p[-1].id, p[-1].name, "/".join(str(topic.id) for topic in p)) for p in paths],
        schema=columns | {"topic_path": pl.String},
        orient="row",
    )
    ours = placements.join(about.with_columns(leaf="subtopic_id"), "leaf", "left", maintain_order="left")
    table = stack(cells)
    return table.hstack(
        [ours[name].alias(_free_name(name, table.columns)) for name in ("doc_id", *about.columns, "fit")]
    )


def _free_name(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_textgrove"
    return name


def stack(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Join tables top to bottom. A column whose type differs between them becomes text: no value is lost."""
    types: dict[str, set[pl.DataType]] = {}
    for table in tables:
        for name, dtype in table.schema.items():
            types.setdefault(name, set()).update([dtype] if dtype != pl.Null else [])
    mixed = {name for name, found in types.items() if len(found) > 1}
    return pl.concat(
        [
            pl.DataFrame({cells.name: as_text(cells) if cells.name in mixed else cells for cells in table})
            for table in tables
        ],
        how="diagonal_relaxed",
    )
