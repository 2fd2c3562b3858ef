"""Write a table as CSV, xlsx, Parquet or JSON Lines."""

import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import polars as pl

from textgrove.errors import TextgroveError
from textgrove.grove.atomic import replacing
from textgrove.progress import stage
from textgrove.sources.cells import as_text, cells_of
from textgrove.sources.formulas import guard, is_formula_like

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767

_INSTEAD = "Export to .csv, .parquet or .jsonl instead."


def check_output(path: str | os.PathLike[str], protected: Iterable[Path | None] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or is one of the `protected` files."""
    path = Path(path)
    if path.exists() and any(other and Path(other).exists() and path.samefile(other) for other in protected):
        raise TextgroveError(f"{path} is an input or the grove itself. Choose another name for the output.")
    if path.suffix.lower() not in _WRITERS:
        raise TextgroveError(f"{path}: the output's name must end in .csv, .xlsx, .parquet or .jsonl.")
    if path.is_dir():
        raise TextgroveError(f"{path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise TextgroveError(f"{path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise TextgroveError(f"{path}: you may not write there. Choose another place.")


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write in the format that the suffix names. On any failure, a file already there stays as it was."""
    check_output(path)
    try:
        with replacing(path) as temporary:
            _WRITERS[Path(path).suffix.lower()](table, temporary)
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TextgroveError(f"{path} could not be written: {cause}.") from error


def _write_csv(table: pl.DataFrame, path: Path) -> None:
    names = guard(pl.Series(table.columns, dtype=pl.String))
    columns = [cells_of(table, name) for name in table.columns]
    columns = [cells if cells.dtype.is_numeric() else guard(as_text(cells)) for cells in columns]
    with path.open("wb") as file:
        # Without the byte-order mark, Excel reads UTF-8 as the local code page.
        pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv(
            file, include_bom=True, line_terminator="\r\n"
        )


def _write_parquet(table: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        table.write_parquet(file)


def _write_json_lines(table: pl.DataFrame, path: Path) -> None:
    columns = {name: cells_of(table, name) for name in table.columns}
    columns = {name: as_text(cells) if _has_bytes(cells.dtype) else cells for name, cells in columns.items()}
    with path.open("wb") as file:
        pl.DataFrame(columns).write_ndjson(file)


def _has_bytes(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return any(_has_bytes(field.dtype) for field in dtype.fields)
    return _has_bytes(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else dtype == pl.Binary


def _write_xlsx(table: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    if table.height >= EXCEL_ROWS or table.width > EXCEL_COLUMNS:
        raise TextgroveError(
            f"An Excel sheet holds {EXCEL_ROWS - 1:,} rows and {EXCEL_COLUMNS:,} columns, and this table has "
            f"{table.height:,} and {table.width:,}. {_INSTEAD}"
        )
    columns = [_for_excel(cells_of(table, name)) for name in table.columns]
    _check_lengths(pl.Series(table.columns, dtype=pl.String), lambda index: f"The name of column {index + 1}")
    for name, cells in zip(table.columns, columns, strict=True):
        if cells.dtype == pl.String:
            _check_lengths(cells, lambda index, name=name: f'"{name}" in row {index + 2}')

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, path.open("wb") as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet("Documents")
        sheet.freeze_panes(1, 0)
        if columns:
            sheet.autofilter(0, 0, table.height, table.width - 1)
        bold = book.add_format({"bold": True})
        for position, (name, cells) in enumerate(zip(table.columns, columns, strict=True)):
            lengths = as_text(cells.head(200)).str.len_chars().drop_nulls()
            sheet.set_column(position, position, min(max([len(name) + 2, *lengths]) + 2, 60))
            _write_text(sheet, 0, position, name, bold)
        writers = [_cell_writer(book, sheet, cells) for cells in columns]
        with stage("Writing the workbook", table.height) as advance:
            for row, values in enumerate(zip(*columns, strict=True), 1):
                for position, value in enumerate(values):
                    if value is not None:
                        writers[position](row, position, value)
                advance(1)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _for_excel(cells: pl.Series) -> pl.Series:
    """The column as it is if Excel holds its values exactly, and otherwise as text."""
    dtype = cells.dtype
    if dtype.is_float():
        cells = as_text(cells.fill_nan(None)).cast(pl.Float64)  # So that a Float32's 0.1 stays 0.1.
        exact = cells.is_finite().all()
    elif dtype.is_numeric():
        exact = (as_text(cells).str.count_matches("[0-9]") <= 15).all()
    elif dtype in (pl.Date, pl.Datetime):
        exact = getattr(dtype, "time_zone", None) is None and cells.dt.year().is_between(1901, 9999).all()
    else:
        exact = dtype == pl.Boolean
    return cells if exact else as_text(cells)


def _check_lengths(texts: pl.Series, place: Callable[..., str]) -> None:
    for index in (texts.str.len_bytes() > EXCEL_CHARACTERS).arg_true():
        length = len(texts[index].encode("utf-16-le")) // 2  # Excel counts an emoji as two.
        if length > EXCEL_CHARACTERS:
            raise TextgroveError(
                f"{place(index)} has {length:,} characters, and an Excel cell holds {EXCEL_CHARACTERS:,}. "
                + _INSTEAD
            )


def _cell_writer(book: Any, sheet: Any, cells: pl.Series) -> Callable[[int, int, Any], object]:
    if cells.dtype == pl.String:
        # The prefix is not shown; it keeps the cell text even after someone edits it.
        prefixed, risky = book.add_format({"quote_prefix": True}), is_formula_like(cells).to_list()
        return lambda row, column, text: _write_text(
            sheet, row, column, text, prefixed if risky[row - 1] else None
        )
    if cells.dtype.is_temporal():
        style = book.add_format(
            {"num_format": "yyyy-mm-dd" + ("" if cells.dtype == pl.Date else " hh:mm:ss")}
        )
        return lambda row, column, value: sheet.write_datetime(row, column, value, style)
    return sheet.write_boolean if cells.dtype == pl.Boolean else sheet.write_number


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a string into the sheet as XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)


_WRITERS = {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet, ".jsonl": _write_json_lines}
