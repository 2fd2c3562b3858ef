import gzip
import io
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest
import xlwt

from textgrove.errors import TextgroveError
from textgrove.sources import Columns, limits

ROWS = [
    ["Spring survey"],
    [],
    ["Nr", "Date", "Comment", "Score"],
    [101, date(2024, 4, 3), "The parcel came late", 1.23456789012345],
    [],
    [102, date(2024, 4, 5), "NA", 1e-12],
]
SHEETS = {"Notes": [["Exported"]], "Answers": ROWS}


def workbook(sheets=SHEETS, suffix="xlsx", change=lambda book: None):
    out = io.BytesIO()
    if suffix == "xls":
        book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd.mm.yyyy")
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    sheet.write(number, column, value, *[day] * isinstance(value, date))
        book.save(out)
    elif suffix == "ods":
        with pd.ExcelWriter(out, engine="odf") as writer:
            for name, rows in sheets.items():
                pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(
                    writer, sheet_name=name, header=False, index=False
                )
    else:
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(book)
        book.save(out)
    return out.getvalue()


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_cells_are_as_the_user_sees_them(load, suffix, caplog):
    source = load(workbook(suffix=suffix), f"a.{suffix}")
    assert (source.sheet, source.columns) == ("Answers", Columns(("Comment",), "Nr", "Date"))
    assert source.table.rows() == [
        ("101", "2024-04-03", "The parcel came late", "1.23456789012345"),
        ("102", "2024-04-05", "NA", "1e-12"),
    ]
    assert source.dates[0] == datetime(2024, 4, 3)
    assert '--sheet: "Notes"' in caplog.text
    assert (source.workbook is None) == (suffix != "xlsx")


def test_where_the_documents_are(load):
    data = workbook()
    found = load(gzip.compress(data), "a.xlsx.gz").workbook
    assert (found.content, found.sheet, found.header_row, list(found.rows)) == (data, "Answers", 3, [4, 6])
    assert load(data, "unnamed").sheet == "Answers"


def test_the_sheet_option(load):
    assert [load(workbook(), "a.xlsx", sheet=one).sheet for one in ("notes", 2, "2")] == ["Notes"] * 3
    assert load(workbook(), "a.xlsx", sheet=1).texts.is_empty()
    with pytest.raises(TextgroveError, match='"Sheet", "Notes", "Answers"'):
        load(workbook(), "a.xlsx", sheet=0)


def test_zeros_that_a_format_shows(load):
    def pad(book):
        book["Answers"]["A4"].number_format = "00000"

    assert load(workbook(change=pad), "a.xlsx").ids.to_list() == ["00101", "102"]


def test_text_named_xls(load):
    assert load("id\ttext\n1\tlate again\n", "a.xls").texts.to_list() == ["late again"]


def test_bad_workbooks(load, monkeypatch):
    for content in (workbook()[:-200], b"\xd0\xcf\x11\xe0 and no more"):
        with pytest.raises(TextgroveError, match="damaged"):
            load(content, "a.xlsx")
    with pytest.raises(TextgroveError, match="XFD20000"):
        load(workbook(change=lambda book: book["Answers"].cell(20_000, 16_384, "x")), "a.xlsx")
    monkeypatch.setattr(limits, "UNPACKED_MOST", 1000)
    with pytest.raises(TextgroveError, match="unpacks to more"):
        load(workbook(), "a.xlsx")
