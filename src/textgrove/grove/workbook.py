"""A copy of the user's workbook with our columns and a sheet of topics.

The file's XML is edited in place. A library that loads and saves a workbook would drop what it does not
model, such as charts, shapes and the results of formulas.
"""

import datetime
import os
import posixpath
import re
import zipfile
from collections.abc import Sequence
from copy import deepcopy
from itertools import chain, count
from typing import Any

import polars as pl
from lxml import etree
from xlsxwriter.utility import xl_col_to_name

from textgrove.grove.excel import fitted, width_of
from textgrove.grove.writers import writing
from textgrove.progress import notice
from textgrove.sources import Workbook
from textgrove.sources.archives import (
    book_path,
    column_number,
    open_archive,
    parse_xml,
    related,
    relations_path,
    sheet_paths,
)
from textgrove.sources.formulas import is_formula_like

_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_DATE_FORMAT, _TIME_FORMAT = "14", "22"  # Built in, and shown as the reader's country writes them.


def write_workbook(
    workbook: Workbook, ours: pl.DataFrame, topics: pl.DataFrame, path: str | os.PathLike[str]
) -> None:
    """Copy `workbook` to `path`, with a row of `ours` beside each document, and `topics` as a sheet."""
    if ours.height != len(workbook.rows):
        raise ValueError(f"{ours.height} rows were given for {len(workbook.rows)} documents")
    with writing(path) as temporary:
        package = _Package(workbook.content)
        _append(package, workbook, ours)
        _add_topics(package, topics)
        package.save(temporary)
    if workbook.header_row is None:
        notice(f'"{workbook.sheet}" has no header row. The new columns are: {", ".join(ours.columns)}.')


class _Package:
    """A workbook's parts. Those that are never asked for are copied byte for byte."""

    def __init__(self, content: bytes) -> None:
        self.archive = open_archive(content)
        self.parts: dict[str, Any] = {}
        self.styles: dict[tuple[tuple[str, str], ...], str] = {}
        self.book_path = book_path(self.archive)
        self.book = self.part(self.book_path)
        from_1904 = self.book.xpath("*[@date1904='1' or @date1904='true']")
        self.epoch = datetime.datetime(1904, 1, 1) if from_1904 else datetime.datetime(1899, 12, 30)

    def part(self, path: str) -> Any:
        if path not in self.parts:
            self.parts[path] = parse_xml(self.archive.read(path))
        return self.parts[path]

    def style(self, **changes: str) -> str | None:
        """The number of a style that is the plain one but for `changes`."""
        key = tuple(changes.items())
        if key not in self.styles:
            paths = related(self.archive, self.book_path, "styles").values()
            styles = next((self.part(path).find("{*}cellXfs") for path in paths), None)
            if styles is None or not len(styles):
                return None
            styles.append(deepcopy(styles[0]))
            styles[-1].attrib.update(changes)
            styles.set("count", str(len(styles)))
            self.styles[key] = str(len(styles) - 1)
        return self.styles[key]

    def save(self, path: os.PathLike[str]) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            for name in dict.fromkeys([*self.archive.namelist(), *self.parts]):
                if name in self.parts:
                    data = etree.tostring(self.parts[name], encoding="UTF-8", standalone=True)
                else:
                    data = self.archive.read(name)
                archive.writestr(name, data)


def _append(package: _Package, workbook: Workbook, ours: pl.DataFrame) -> None:
    path = sheet_paths(package.archive)[workbook.sheet]
    sheet = package.part(path)
    rows, last = _survey(sheet)
    header, first = workbook.header_row, workbook.header_row or min(workbook.rows, default=1)
    tables = [package.part(table) for table in related(package.archive, path, "table").values()]
    for area in chain(tables, sheet.iterfind("{*}mergeCells/{*}mergeCell")):
        corner = area.get("ref").split(":")[-1]
        if _row_number(corner) >= first:
            last = max(last, column_number(corner))
    columns = fitted(ours, last)
    if header is not None:
        style = next((cell.get("s") for cell in reversed(rows[header]) if len(cell)), None)
        _fill(package, [rows[header]], last, [pl.Series([name]) for name in columns], style)
        _widen_filters(package, sheet, tables, workbook, last, list(columns))
    _fill(package, [rows[number] for number in workbook.rows], last, list(columns.values()))
    _set_widths(sheet, last, columns)
    for dimension in sheet.iterfind("{*}dimension"):
        right = max(last + len(columns), column_number(dimension.get("ref", "").split(":")[-1]))
        dimension.set("ref", f"A1:{xl_col_to_name(right - 1)}{max(rows, default=1)}")


def _survey(sheet: Any) -> tuple[dict[int, Any], int]:
    """The rows by number, and the last column that holds anything."""
    rows, number, last = {}, 0, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        row.set("r", str(number))
        rows[number] = row
        for cell in row.iterchildren("{*}c", reversed=True):
            if cell.get("r") is None:
                _address(row)
            if len(cell):
                last = max(last, column_number(cell.get("r")))
                break
    return rows, last


def _address(row: Any) -> None:
    """Name the cells of a row whose writer left their places implied."""
    column = 0
    for cell in row.iterchildren("{*}c"):
        column = column_number(cell.get("r", "")) or column + 1
        cell.set("r", xl_col_to_name(column - 1) + row.get("r"))


def _fill(
    package: _Package, rows: Sequence[Any], last: int, columns: Sequence[pl.Series], style: str | None = None
) -> None:
    """Write the columns into the rows, after column number `last`."""
    if not rows or not columns:
        return
    space = rows[0].tag.removesuffix("row")
    letters = [xl_col_to_name(last + offset) for offset in range(len(columns))]
    risky = [is_formula_like(cells).to_list() if cells.dtype == pl.String else [] for cells in columns]
    for index, (row, *values) in enumerate(zip(rows, *columns, strict=True)):
        row.attrib.pop("spans", None)
        beyond = []  # Cells that are formatted but empty.
        for cell in list(row.iterchildren(reversed=True)):
            column = column_number(cell.get("r", ""))
            if 0 < column <= last:
                break
            row.remove(cell)
            if not last < column <= last + len(columns):
                beyond.append(cell)
        for letter, value, flags in zip(letters, values, risky, strict=True):
            if value is None:
                continue
            cell = etree.SubElement(row, space + "c", r=letter + row.get("r"))
            own = style
            if isinstance(value, str):
                cell.set("t", "inlineStr")
                text = etree.SubElement(etree.SubElement(cell, space + "is"), space + "t")
                text.text = _escaped(value)
                if value != value.strip():
                    text.set(_SPACE, "preserve")
                own = package.style(quotePrefix="1") if flags[index] else style
            else:
                if isinstance(value, bool):
                    cell.set("t", "b")
                    value = int(value)
                elif isinstance(value, datetime.date):
                    timed = isinstance(value, datetime.datetime)
                    moment = datetime.datetime.fromisoformat(value.isoformat())
                    value = (moment - package.epoch) / datetime.timedelta(days=1)
                    own = package.style(
                        numFmtId=_TIME_FORMAT if timed else _DATE_FORMAT, applyNumberFormat="1"
                    )
                etree.SubElement(cell, space + "v").text = str(value)
            if own is not None:
                cell.set("s", own)
        row.extend(reversed(beyond))


def _escaped(text: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _row_number(reference: str) -> int:
    return int(re.sub(r"\D", "", reference) or 0)


def _widen_filters(
    package: _Package, sheet: Any, tables: list[Any], workbook: Workbook, last: int, names: list[str]
) -> None:
    """Take our columns into the documents' filter or table, so that sorting keeps each row together."""
    right = xl_col_to_name(last + len(names) - 1)

    def widen(area: Any) -> None:
        area.set("ref", re.sub(r":[A-Z]+", ":" + right, area.get("ref")))

    def at_header(area: Any) -> bool:
        return _row_number(area.get("ref", "").split(":")[0]) == workbook.header_row

    for area in filter(at_header, sheet.iterfind("{*}autoFilter")):
        widen(area)
        sheets = [one.get("name") for one in package.book.iterfind("{*}sheets/{*}sheet")]
        for name in package.book.iterfind("{*}definedNames/{*}definedName[@name='_xlnm._FilterDatabase']"):
            if name.get("localSheetId") == str(sheets.index(workbook.sheet)):
                name.text = re.sub(r":\$[A-Z]+(?=\$\d+$)", ":$" + right, name.text or "")
    for table in filter(at_header, tables):
        fields = table.find("{*}tableColumns")
        titles = [*(field.get("name") for field in fields), *names]
        if (
            column_number(table.get("ref").split(":")[-1]) == last
            and table.get("tableType", "worksheet") == "worksheet"
            and len({title.casefold() for title in titles}) == len(titles)
        ):
            for area in (table, *table.iterfind("{*}autoFilter")):
                widen(area)
            for number, name in enumerate(names, max(int(field.get("id")) for field in fields) + 1):
                etree.SubElement(fields, fields[0].tag, id=str(number), name=_escaped(name))
            fields.set("count", str(len(fields)))


def _set_widths(sheet: Any, last: int, columns: dict[str, pl.Series]) -> None:
    """Give our columns their widths, cutting them out of any range that is sized or hidden."""
    if not columns:
        return
    space = sheet.tag.removesuffix("worksheet")
    widths = sheet.find("{*}cols")
    if widths is None:
        widths = etree.SubElement(sheet, space + "cols")
        sheet.find("{*}sheetData").addprevious(widths)
    kept = []
    for old in widths.iterfind("{*}col"):
        low, high = int(old.get("min")), int(old.get("max"))
        for start, end in ((low, min(high, last)), (max(low, last + len(columns) + 1), high)):
            if start <= end:
                kept.append({**old.attrib, "min": str(start), "max": str(end)})
    for number, (name, cells) in enumerate(columns.items(), last + 1):
        width = str(width_of(name, cells))
        kept.append({"min": str(number), "max": str(number), "width": width, "customWidth": "1"})
    widths.clear()
    for attributes in sorted(kept, key=lambda one: int(one["min"])):
        etree.SubElement(widths, space + "col", attributes)


def _add_topics(package: _Package, topics: pl.DataFrame) -> None:
    columns = fitted(topics)
    sheet = parse_xml(
        f'<worksheet xmlns="{etree.QName(package.book).namespace}"><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        "<sheetData/></worksheet>".encode()
    )
    tag = sheet.tag.removesuffix("worksheet") + "row"
    rows = [etree.SubElement(sheet[1], tag, r=str(number + 1)) for number in range(topics.height + 1)]
    _fill(package, rows[:1], 0, [pl.Series([name]) for name in columns])
    _fill(package, rows[1:], 0, list(columns.values()))
    _set_widths(sheet, 0, columns)

    sheets, links = package.book.find("{*}sheets"), package.part(relations_path(package.book_path))
    taken = {one.get("name").casefold() for one in sheets}
    names = chain(["Topics"], (f"Topics ({number})" for number in count(2)))
    name = next(name for name in names if name.casefold() not in taken)
    used = "\n".join([*package.archive.namelist(), *(link.get("Id", "") for link in links)])
    stem = next(f"topics{number}" for number in count(1) if f"topics{number}" not in used)
    target = f"worksheets/{stem}.xml"
    path = posixpath.join(posixpath.dirname(package.book_path), target)
    package.parts[path] = sheet

    key = next(key for key in sheets[0].attrib if key.endswith("}id"))
    number = max(int(one.get("sheetId")) for one in sheets) + 1
    etree.SubElement(sheets, sheets[0].tag, {"name": name, "sheetId": str(number), key: stem})
    kind = etree.QName(key).namespace + "/worksheet"
    etree.SubElement(links, links[0].tag, Id=stem, Type=kind, Target=target)
    types = package.part("[Content_Types].xml")
    override = types.tag.removesuffix("Types") + "Override"
    etree.SubElement(types, override, PartName="/" + path, ContentType=_SHEET_TYPE)
