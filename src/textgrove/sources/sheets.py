"""Workbooks: xlsx, xls and ods."""

import re
import zipfile
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from textgrove.errors import TextgroveError
from textgrove.progress import notice
from textgrove.sources import limits
from textgrove.sources.archives import ZIP, column_number, open_archive, parse_xml, sheet_paths
from textgrove.sources.cells import cells_of, is_filled
from textgrove.sources.delimited import read_delimited
from textgrove.sources.files import File
from textgrove.sources.layout import find_layout, tabulate
from textgrove.sources.records import Rows, Workbook, plain_texts

_HEAD_ROWS = 100
_CONTINUED = re.compile(r"(.+) \(continued \d+\)", re.DOTALL)
_MOMENT = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?$"
_CELL = r'<(?:\w+:)?c r="([A-Z]+)(\d+)"'


@dataclass(frozen=True)
class _Sheet:
    name: str
    visible: bool
    columns: list[pl.Series]  # From the sheet's first row, and its first column in use.

    @property
    def weight(self) -> tuple[bool, int]:
        """How much different text it shows. Prose counts far more than labels and figures."""
        size = 0
        for cells in self.columns:
            texts = cells.drop_nulls().unique()
            prose = texts.str.contains(r"\pL\S* +\S+ +\S*\pL|[\p{Han}\p{Hiragana}\p{Thai}]{4}")
            size += int((texts.str.len_bytes().cast(pl.Int64) * (1 + 50 * prose.cast(pl.Int64))).sum())
        return self.visible and size > 0, size


def read_workbook(file: File) -> Rows:
    data = file.data()
    if file.suffix == ".xls" and b"\t" in data[:1000] and not re.match(rb"\xd0\xcf|PK|\W*<", data):
        return read_delimited(file)  # Many programs give this suffix to tab-separated text.
    archive = open_archive(data) if data.startswith(ZIP) else None
    is_xlsx = archive is not None and "xl/workbook.xml" in archive.namelist()
    try:
        sheet, digits = _read_sheet(file, data, archive if is_xlsx else None)
    except (TextgroveError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the library is no Exception.
        cause = str(error).partition("\n")[0]
        raise TextgroveError(f"it is damaged, locked by a password, or no workbook ({cause}).") from None

    used = pl.select(pl.any_horizontal(False, *map(is_filled, sheet.columns))).to_series().arg_true()
    if used.is_empty():
        return replace(plain_texts(pl.Series([], dtype=pl.String)), sheet=sheet.name)
    columns = [_padded(cells, digits.get(position)) for position, cells in enumerate(sheet.columns)]
    head = list(zip(*(cells.head(used[0] + _HEAD_ROWS).fill_null("") for cells in columns), strict=True))
    layout = find_layout(head, file.options.header)
    above = layout.start + layout.has_header
    rows = tabulate(file.name, head, layout, [_plain_dates(cells.slice(above)) for cells in columns])
    workbook = None
    if archive is not None and is_xlsx and b"sheet.main+xml" in archive.read("[Content_Types].xml"):
        numbers = (rows.numbered() + above).to_list()
        workbook = Workbook(data, sheet.name, above if layout.has_header else None, numbers)
    return replace(rows, table=_rejoined(rows.table), sheet=sheet.name, workbook=workbook)


def _read_sheet(
    file: File, data: bytes, xlsx: zipfile.ZipFile | None
) -> tuple[_Sheet, dict[int, dict[int, int]]]:
    """The sheet of documents, and the least number of digits that its cells show, by column and row."""
    import fastexcel

    book = fastexcel.read_excel(data)
    paths = sheet_paths(xlsx) if xlsx else {}
    names = book.sheet_names if file.options.sheet is None else [_asked(book.sheet_names, file.options.sheet)]
    sheets = []
    for name in names:
        if xlsx and name in paths:
            _check_extent(name, xlsx.read(paths[name]))
        elif xlsx and len(names) > 1:
            continue  # A chart.
        loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        columns = [cells.alias("").cast(pl.String) for cells in loaded.to_polars()]
        sheets.append(_Sheet(name, loaded.visible == "visible", columns))
    # Our own sheet of topics is never the one, however short the documents are.
    rivals = [one for one in sheets if not re.fullmatch(r"Topics(?: \(\d+\))?", one.name) or one is sheets[0]]
    sheet = max(rivals, key=lambda one: one.weight) if len(rivals) > 1 else rivals[0]
    if others := [f'"{one.name}"' for one in sheets if one is not sheet and one.columns]:
        notice(f'{file.name}: reading the sheet "{sheet.name}". Others, for --sheet: {", ".join(others)}.')
    sheet = replace(sheet, columns=_unrounded(book, sheet))
    return sheet, _shown_digits(xlsx, paths[sheet.name]) if xlsx else {}


def _asked(names: list[str], wanted: str | int) -> str:
    if isinstance(wanted, str):
        for name in names:
            if name.casefold().strip() == wanted.casefold().strip():
                return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    listed = ", ".join(f'"{name}"' for name in names)
    raise TextgroveError(f'it has no sheet "{wanted}". Give --sheet one of {listed}, or its number from 1.')


def _addresses(xml: bytes, pattern: str) -> pl.DataFrame:
    """The groups of each match of `pattern` in a sheet's XML."""
    found = pl.Series([xml]).cast(pl.String).str.extract_all(pattern).explode().drop_nulls()
    return found.str.extract_groups(pattern).struct.unnest()


def _check_extent(name: str, xml: bytes) -> None:
    """The library sets memory aside for every cell up to the farthest, however few are filled."""
    cells = _addresses(xml, _CELL + r"(?:[^>]*[^/>])?><[^/]")
    if cells.height:
        column = max(cells["1"].unique(), key=column_number)
        row = cells["2"].cast(pl.Int64).sort()[-1]
        if column_number(column) * row > limits.SHEET_CELLS:
            raise TextgroveError(
                f'the sheet "{name}" reaches to {column}{row}, past the limit of '
                f"{limits.SHEET_CELLS:,} cells. Delete the stray cells."
            )


def _unrounded(book: Any, sheet: _Sheet) -> list[pl.Series]:
    """The library's text for a number stops at nine decimals; Excel shows fifteen digits."""
    if not any(cells.str.contains(r"^-?(?:\d+\.\d+|0)$").any() for cells in sheet.columns):
        return sheet.columns
    columns = []
    floats = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    for cells, exact in zip(sheet.columns, floats, strict=True):
        error = (cells.cast(pl.Float64, strict=False) - exact).abs()
        rounded = ((error > 1e-15 * exact.abs()) & exact.is_finite()).arg_true()
        spelled = pl.Series([f"{value:.15g}" for value in exact.gather(rounded)], dtype=pl.String)
        columns.append(cells.scatter(rounded, spelled) if len(rounded) else cells)
    return columns


def _shown_digits(xlsx: zipfile.ZipFile, path: str) -> dict[int, dict[int, int]]:
    """Where a format such as "000" shows 7 as 007."""
    if "xl/styles.xml" not in xlsx.namelist():
        return {}
    styles = parse_xml(xlsx.read("xl/styles.xml"))
    codes = {one.get("numFmtId"): one.get("formatCode") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
    lengths = {
        str(number): len(code)
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if re.fullmatch("0{2,30}", code := codes.get(style.get("numFmtId")) or "")
    }
    digits: dict[int, dict[int, int]] = {}
    if lengths:
        xml = xlsx.read(path)
        left = min(
            map(column_number, _addresses(xml, _CELL + r"(?:[^>]*[^/>])?><[^/]")["1"].unique()), default=1
        )
        for column, row, style in _addresses(xml, _CELL + rf' s="({"|".join(lengths)})"(?: t="n")?>').rows():
            digits.setdefault(column_number(column) - left, {})[int(row) - 1] = lengths[style]
    return digits


def _padded(cells: pl.Series, digits: dict[int, int] | None) -> pl.Series:
    if not digits:
        return cells
    texts = [
        text.zfill(digits.get(row, 0)) if text and text.isdecimal() else text
        for row, text in enumerate(cells)
    ]
    return pl.Series(texts, dtype=pl.String)


def _plain_dates(cells: pl.Series) -> pl.Series:
    """Days without the midnight, and times without the day, that the library adds to them."""
    moments = cells.filter(cells.str.contains(_MOMENT))
    if moments.is_empty():
        return cells
    if moments.str.ends_with(" 00:00:00").all():
        cells = cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return cells.str.replace(r"^1899-12-3[01] ([\d:.]+)$", "$1")


def _rejoined(table: pl.DataFrame) -> pl.DataFrame:
    """Undo the extra columns in which an export continues a text that is too long for one cell."""
    columns: dict[str, pl.Series] = {}
    for name in table.columns:
        cells, match = cells_of(table, name), _CONTINUED.fullmatch(name)
        if match and match[1] in columns:
            start = columns[match[1]]
            if (start.filter(cells.is_not_null()).str.len_bytes().fill_null(0) > 32_000).all():
                columns[match[1]] = start + cells.fill_null("")
                continue
        columns[name] = cells
    return pl.DataFrame(columns)
