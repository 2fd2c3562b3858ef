"""Frames and lists. Every row or item is a document, so that results line up with the caller's data."""

import sys
from collections.abc import Mapping
from typing import Any

import polars as pl

from textgrove.sources.cells import as_words, cells_of, column_of, distinct_names, table_of
from textgrove.sources.records import Rows, plain_texts


def read_frame(source: Any) -> Rows | None:
    """The rows of a polars or pandas frame or of a mapping of columns; None for anything else."""
    pandas = sys.modules.get("pandas")
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        columns = {name: cells_of(source, name) for name in source.columns}
        for name, cells in columns.items():
            if cells.dtype == pl.Object:
                columns[name] = _column(cells.to_list())
    elif pandas and isinstance(source, pandas.DataFrame):
        if any(name is not None and name not in source.columns for name in source.index.names):
            source = source.reset_index(allow_duplicates=True)
        names = distinct_names([str(name) for name in source.columns])
        columns = {name: _from_pandas(cells) for name, (_, cells) in zip(names, source.items(), strict=True)}
    elif isinstance(source, Mapping) and all(map(_is_column, source.values())):
        columns = {str(name): _column(list(cells)) for name, cells in source.items()}
    else:
        return None
    return Rows(pl.DataFrame(columns) if columns else table_of([]))


def read_items(items: list[Any]) -> Rows:
    """The rows of a list of texts, or of records."""
    if items and all(isinstance(item, Mapping) for item in items):
        return Rows(
            table_of([{key: _plain(value) for key, value in item.items()} for item in items]), unit="item"
        )
    return plain_texts(as_words(_column(items)), unit="item")


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _from_pandas(cells: Any) -> pl.Series:
    """polars' own conversion needs pyarrow, and refuses a column of mixed types."""
    if zone := getattr(cells.dtype, "tz", None):
        utc = _from_pandas(cells.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(getattr(zone, "key", "UTC"))
    if type(cells.dtype).__module__.startswith("numpy") and cells.dtype.kind in "biufmM":
        if cells.dtype.kind in "mM" and cells.dt.unit == "s":
            cells = cells.dt.as_unit("ms")
        return pl.Series("", cells.to_numpy(), nan_to_null=True)
    return _column(cells.tolist())


def _column(values: list[Any]) -> pl.Series:
    return column_of([value if type(value) is str else _plain(value) for value in values])


def _plain(value: Any) -> Any:
    """numpy's values as Python's, and every library's missing value as None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value):
        return None
    return value
