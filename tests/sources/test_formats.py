import gzip
import io
import json
import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from textgrove.errors import TextgroveError
from textgrove.sources import Columns, limits, read


def test_lines(load):
    source = load('Slow, and "ugly"\r\n\r\n  \r\n!!!\r\n\'=1 \u2028 x', "a.TXT")
    assert source.texts.to_list() == ['Slow, and "ugly"', "!!!", "'=1 \u2028 x"]
    assert source.ids.to_list() == ["1", "4", "5"]


def test_a_tab_in_a_line_makes_no_table(load):
    assert load("late\tagain\nlost\nwet\n", "a.txt").texts.to_list() == ["late\tagain", "lost", "wet"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.txt", "a.csv.gz"])
@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff"])
def test_an_empty_file_has_no_documents(load, name, content):
    source = load(content, name, text="body")
    assert len(source.table) == len(source.ids) == len(source.texts) == len(source.dates) == 0


def test_a_header_alone(load):
    source = load("id,created,title,body\n")
    assert source.table.shape == (0, 4)
    assert source.texts.dtype == source.ids.dtype == pl.String


def test_json_lines(load):
    records = [
        {"text": "late \ud83d", "n": 1, "mixed": 1, "tags": ["a"], "user": {"age": 3}, "odd": {}},
        {"text": 404, "n": 2, "mixed": {"a": [1, "b"]}, "tags": [], "big": 10**30},
        {"text": None},
    ]
    source = load(gzip.compress("\n\n".join(map(json.dumps, records)).encode()), "a.jsonl.gz")
    assert source.texts.to_list() == ["late \ufffd", "404", ""]
    assert source.ids.to_list() == ["1", "3", "5"]
    assert source.table.drop("text").to_dict(as_series=False) == {
        "n": [1, 2, None],
        "mixed": ["1", '{"a": [1, "b"]}', None],
        "tags": [["a"], [], None],
        "user": [{"age": 3}, None, None],
        "odd": ["{}", None, None],
        "big": [None, str(10**30), None],
    }


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('{"text": "a"}\n{"text": \n', "a.jsonl", "line 2 is not JSON"),
        ('{"a":' + "[" * 150 + "]" * 150 + "}", "a.jsonl", "line 1 is nested"),
        ("[" * 100_000, "a.jsonl", "line 1 is nested"),
        (gzip.compress(b"some text\n" * 99)[:-9], "a.txt.gz", "cut short"),
        ("no parquet", "a.parquet", "damaged"),
        (b"PK\x03\x04\x00\x00", "a.csv", "workbook"),
        ("text\nlate".encode("utf-16-le"), "a.csv", "UTF-16"),
        ("x", "a.png", "cannot be read"),
    ],
    ids=range(8),
)
def test_bad_files(load, content, name, message):
    with pytest.raises(TextgroveError, match=message):
        load(content, name)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(TextgroveError, match="no such file"):
        read(tmp_path / "a.csv")
    with pytest.raises(TextgroveError, match="folder"):
        read(tmp_path)


def test_limits(load, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_LEAST", 1000)
    with pytest.raises(TextgroveError, match="unpacks to more"):
        load(gzip.compress(b"a" * 500_000), "a.txt.gz")
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 10)
    with pytest.raises(TextgroveError, match="line 2 is longer"):
        load("short\nrather too long", "a.txt")


def test_parquet_keeps_its_types(tmp_path):
    table = pl.DataFrame(
        {"id": [7, 8], "text": ["late again", None], "at": [datetime(2024, 1, 2), None], "v": [[1.5], []]}
    )
    table.write_parquet(tmp_path / "a[1].parquet")
    (source,) = read(tmp_path / "a[1].parquet")
    assert source.table.equals(table)
    assert source.ids.to_list() == ["7", "8"]
    assert source.dates.to_list() == [datetime(2024, 1, 2), None]


@pytest.mark.parametrize("kind", [list, iter, pd.Series, lambda items: np.array(items, dtype=object)])
def test_every_item_of_a_list_is_a_document(kind):
    (source,) = read(kind(["late", None, " ", 404, float("nan")]))
    assert source.texts.to_list() == ["late", "", " ", "404", ""]
    assert source.ids.to_list() == ["1", "2", "3", "4", "5"]


def test_strings_in_a_list_are_never_opened(save, caplog):
    path = str(save("private", "a.txt"))
    assert read([path])[0].texts.to_list() == [path]
    assert "pathlib.Path" in caplog.text
    assert read(path)[0].texts.to_list() == ["private"]


def test_records_and_columns():
    assert read([{"id": 4, "text": "late"}])[0].ids.to_list() == ["4"]
    assert read({"id": [4], "text": ["late"]})[0].ids.to_list() == ["4"]
    assert (
        len(read([])[0].texts) == len(read(pl.DataFrame())[0].texts) == len(read(pd.DataFrame())[0].ids) == 0
    )


def test_pandas():
    frame = pd.DataFrame(
        {
            "id": [1.0, 2.0, 3.0],
            "text": ["late again", 404, None],
            "created": pd.to_datetime(["2024-01-02 01:00", None, "2024-01-03 01:00"]).tz_localize(
                "Europe/Paris"
            ),
            "count": pd.array([1, None, 3], dtype="Int64"),
            "shop": pd.Categorical(["a", None, "b"]),
            0: [np.arange(2), None, np.arange(1)],
        }
    ).set_index("id")
    (source,) = read(frame)
    assert source.columns == Columns(("text",), "id", "created")
    assert source.ids.to_list() == ["1", "2", "3"]
    assert source.texts.to_list() == ["late again", "404", ""]
    assert source.dates.to_list() == [datetime(2024, 1, 2), None, datetime(2024, 1, 3)]
    assert source.table.select("count", "shop", "0").rows() == [(1, "a", [0, 1]), (None,) * 3, (3, "b", [0])]


def test_several_files(save):
    paths = [save("late\n", "a.txt"), save("lost\n", "b/a.txt"), save("x,Body\n1,wet\n", "c.csv")]
    sources = read(paths, text="body")
    assert [source.name for source in sources] == ["a.txt", "a.txt (2)", "c.csv"]
    assert [source.ids[0] for source in sources] == ["1", "a.txt (2):1", "c.csv:1"]


def test_reading_and_writing_import_nothing_heavy():
    code = (
        "import sys, textgrove.sources, textgrove.grove.writers; textgrove.sources.read(['a']);"
        "assert not {'numba', 'sklearn', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_real_exports(shared):
    (tickets,) = read(shared / "exports" / "jira-hadoop.csv")
    assert tickets.columns == Columns(("Summary", "Description"), "Issue id", "Created")
    assert (len(tickets.texts), tickets.dates.null_count()) == (2503, 0)
    assert len(read(shared / "exports" / "app-reviews.txt")[0].texts) == 9720
    assert read(shared / "corpora" / "banking77.jsonl.gz")[0].columns == Columns(("text",))


RECORDS = [{"id": 1, "text": "late again"}, {"id": 2, "text": "wet box"}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS, indent=2),
        json.dumps({"count": 2, "tags": ["a"], "data": {"items": RECORDS}, "links": [{"to": 1}]}),
        json.dumps([record["text"] for record in RECORDS]),
        json.dumps({"a": RECORDS[0], "b": RECORDS[1]}),
        json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
        pd.DataFrame(RECORDS).to_json(),
        pd.DataFrame(RECORDS).to_json(orient="split"),
        "\n".join(map(json.dumps, RECORDS)),
    ],
    ids=range(8),
)
def test_json(load, content):
    assert load(content, "a.json").texts.to_list() == ["late again", "wet box"]


@pytest.mark.parametrize(
    ("content", "message"),
    [('[\n{"text": }]', "line 2 is not JSON"), ("[" * 100_000, "nested"), ('{"a": 1}', "no list")],
    ids=range(3),
)
def test_bad_json(load, content, message):
    with pytest.raises(TextgroveError, match=message):
        load(content, "a.json")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("late again\nwet box\n", {}),
        ("id;text\n1;late again\n2;wet box\n", {}),
        ("\n".join(map(json.dumps, RECORDS)), {}),
        (json.dumps(RECORDS), {}),
        ("Comment\nlate again\nwet box\n", {"format": "CSV"}),
    ],
)
def test_standard_input(monkeypatch, content, options):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(content.encode()))))
    (source,) = read("-", **options)
    assert (source.name, source.path, source.texts.to_list()) == ("stdin", None, ["late again", "wet box"])
