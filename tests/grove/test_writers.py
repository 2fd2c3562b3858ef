import csv
import json
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from textgrove.errors import TextgroveError
from textgrove.grove import writers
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
    with pytest.raises(TextgroveError, match='"text" in row 3 has 40,000'):
        write_table(pl.DataFrame({"text": ["é" * 32_767, "😀" * 20_000]}), path)
    monkeypatch.setattr(writers, "EXCEL_ROWS", 2)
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
