import csv
import json
import random
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from textgrove.errors import TextgroveError
from textgrove.grove import excel
from textgrove.grove.workbook import write_workbook
from textgrove.grove.writers import check_output, write_table
from textgrove.sources import read

TEXTS = ["=1+1", "+cmd", "-dash", "@you", " =x", "'=x", "'tis", "-5", "-2,5", "007", "<r>x</r>", "http://a.b"]


def sheet_of(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_csv_guards_text_but_not_numbers(tmp_path):
    path = tmp_path / "out.csv"
    write_table(pl.DataFrame({"=text": TEXTS, "n": [-1] * len(TEXTS)}), path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows] == ["'=text", *("'" + text for text in TEXTS[:6]), *TEXTS[6:]]
    assert rows[1][1] == "-1"


def test_our_own_csv_reads_back_exactly(tmp_path):
    rng = random.Random(0)
    texts = ["".join(rng.choices("''=+-@ \t\r\n1.,;\"é", k=rng.randrange(6))) for _ in range(2000)]
    table = pl.DataFrame({"id": [str(n) for n in range(2000)], "text": texts, "=x": texts[::-1]})
    write_table(table, tmp_path / "out.csv")
    assert read(tmp_path / "out.csv")[0].table.equals(table)


def test_xlsx_text_is_typed_as_text(tmp_path):
    write_table(pl.DataFrame({"=text": TEXTS}), tmp_path / "out.xlsx")
    cells = [row[0] for row in sheet_of(tmp_path / "out.xlsx")]
    assert [cell.value for cell in cells] == ["=text", *TEXTS]
    assert {cell.data_type for cell in cells} == {"s"}


def test_xlsx_keeps_numbers_and_dates_exact(tmp_path):
    row = {"n": 3, "long": 2**60 + 1, "fit": 0.1, "at": datetime(2024, 1, 2, 3), "old": date(1850, 1, 2)}
    write_table(pl.DataFrame([row], schema_overrides={"fit": pl.Float32}), tmp_path / "out.xlsx")
    values = [cell.value for cell in sheet_of(tmp_path / "out.xlsx")[1]]
    assert values == [3, str(2**60 + 1), 0.1, row["at"], "1850-01-02"]


def test_excels_limits_are_errors(tmp_path, monkeypatch):
    path = tmp_path / "out.xlsx"
    monkeypatch.setattr(excel, "ROWS", 2)
    with pytest.raises(TextgroveError, match="holds 1 rows"):
        write_table(pl.DataFrame({"text": ["a", "b"]}), path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_every_type_is_written_and_nested_values_survive(tmp_path, suffix):
    nested = {"tags": ["a", "é"], "n": 1}
    row = {
        "nested": nested,
        "text": "late",
        "*": b"\xff",
        "t": time(1),
        "d": timedelta(1),
        "m": Decimal("1.5"),
    }
    table = pl.DataFrame([{**row, "none": None, "nan": float("nan"), "yes": True, "day": date(2024, 1, 2)}])
    path = tmp_path / f"out.{suffix}"
    write_table(table.clear(), path)
    write_table(table, path)
    value = sheet_of(path)[1][0].value if suffix == "xlsx" else read(path)[0].table["nested"].to_list()[0]
    assert (json.loads(value) if suffix in ("csv", "xlsx") else value) == nested


def test_check_output(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("text")
    (tmp_path / "link.csv").symlink_to(source)
    check_output(tmp_path / "OUT.CSV", [source, tmp_path / "gone"])
    for name, message in {"link.csv": "is an input", "a.pdf": "must end in", "x/a.csv": "no folder"}.items():
        with pytest.raises(TextgroveError, match=message):
            check_output(tmp_path / name, [source])


TOPICS = pl.DataFrame({"topic": ["1", "2"], "name": ["=late", "wet"], "documents": [2, 1]})


def test_a_long_cell_is_continued_and_read_back_whole(tmp_path, caplog):
    table = pl.DataFrame({"text": ["é" * 32_767, "😀" * 40_000, "short"], "n": ["1", "2", "3"]})
    write_table(table, tmp_path / "out.xlsx", TOPICS)
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert next(book["Documents"].values) == ("text", "n", "text (continued 2)", "text (continued 3)")
    assert list(book["Topics"].values)[1:] == TOPICS.rows()
    assert "in 1 of 3 rows" in caplog.text
    assert read(tmp_path / "out.xlsx")[0].table.equals(table)


@pytest.mark.parametrize("as_table", [False, True])
def test_a_workbook_is_copied_with_our_columns(tmp_path, as_table):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet("topics").write_formula("A1", "=1+1", None, 2)
        sheet = book.add_worksheet("Q&A")
        sheet.write("B1", "Spring survey")
        sheet.write_row("B3", ["id", "comment"], book.add_format({"bold": True}))
        for row, text in ((3, "The parcel is late"), (5, "The box was wet"), (6, "Late once again")):
            sheet.write_row(row, 1, [row, text])
        for cell in ("D4", "Z4"):
            sheet.write_blank(cell, None, book.add_format({"italic": True}))
        sheet.set_column("C:C", 50)
        sheet.set_column("D:XFD", None, None, {"hidden": True})
        sheet.freeze_panes(3, 0)
        if as_table:
            sheet.add_table("B3:C7", {"columns": [{"header": "id"}, {"header": "comment"}]})
        else:
            sheet.autofilter("B3:C7")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "='Q&A'!$B$4:$B$7"})
        book.add_chartsheet("Chart").set_chart(chart)
    (source,) = read(tmp_path / "in.xlsx")
    ours = pl.DataFrame(
        {"name": ["=1+1", " <a>&\x01", None], "fit": [0.5, 1.0, None], "on": [date(2024, 1, 2)] * 3}
    )
    write_workbook(source.workbook, ours, TOPICS, tmp_path / "out.xlsx")

    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    sheet = book["Q&A"]
    assert book.sheetnames == ["topics", "Q&A", "Chart", "Topics (2)"]
    assert [cell.value for cell in sheet[3][1:6]] == ["id", "comment", "name", "fit", "on"]
    assert [cell.value for cell in sheet[4][3:6]] == ["=1+1", 0.5, datetime(2024, 1, 2)]
    assert (sheet["D4"].data_type, sheet["D4"].quotePrefix, sheet["D5"].value) == ("s", True, None)
    assert (sheet.freeze_panes, round(sheet.column_dimensions["C"].width)) == ("A4", 51)
    assert sheet["Z4"].font.italic and not sheet.column_dimensions["D"].hidden
    assert (sheet.tables["Table1"] if as_table else sheet.auto_filter).ref == "B3:F7"
    assert list(book["Topics (2)"].values)[1:] == TOPICS.rows()
    assert read(tmp_path / "out.xlsx")[0].table["name"].to_list() == ours["name"].to_list()
    with zipfile.ZipFile(tmp_path / "in.xlsx") as before, zipfile.ZipFile(tmp_path / "out.xlsx") as after:
        for part in ("xl/charts/chart1.xml", "xl/worksheets/sheet1.xml"):
            assert before.read(part) == after.read(part)
