import hashlib
import random
import sqlite3
from contextlib import closing

import polars as pl
import pytest

import textgrove
from textgrove import TextgroveError
from textgrove.grove.store import blocks

WORDS = [
    ["printer", "toner", "paper", "tray", "jam", "ink"],
    ["invoice", "payment", "refund", "charge", "price", "card"],
]
SECRET = "Hi team,\n\nThe zanzibarian quokkaword printer jam belongs to Wolfeschlegel"


def table(n):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS[row % 2], k=rng.randint(5, 60))) for row in range(n)]
    return pl.DataFrame({"id": [f"T-{row}" for row in range(n)], "text": texts, "phone": "none"})


def stored_bytes(grove):
    """The file, and what its compressed blocks hold."""
    with closing(sqlite3.connect(grove.path)) as connection:
        cells = [blocks.read(row)[1] for row in connection.execute("SELECT * FROM blocks")]
    assert list(grove.path.parent.glob("x.grove*")) == [grove.path]
    return (grove.path.read_bytes() + repr([(part.schema, part.rows()) for part in cells]).encode()).lower()


@pytest.mark.parametrize("way", ["built", "workbook", "added"])
def test_nothing_of_a_removed_document_stays(tmp_path, way):
    secret = pl.DataFrame({"id": ["case-77"], "text": [SECRET], "phone": ["555-0199"]})
    source = pl.concat([table(40)[:20], secret, table(40)[20:]])
    if way == "workbook":
        source.write_excel(source := tmp_path / "a.xlsx")
    else:
        source = table(40) if way == "added" else source.cast({"phone": pl.Enum(["none", "555-0199"])})
    grove = textgrove.build(source, tmp_path / "x.grove", encoder="none")
    grove.add(secret)
    with closing(sqlite3.connect(grove.path)) as connection:
        [(fingerprint,)] = connection.execute("SELECT fingerprint FROM identities WHERE key = 'case-77'")
    hashes = [fingerprint.lower(), hashlib.sha256(SECRET.encode()).digest()[:16].lower()]
    traces = [b"zanzibar", b"quokka", b"wolfeschl", b"555-0199", b"case-77", *hashes]
    assert all(trace in stored_bytes(grove) for trace in traces)
    result = grove.remove("case-77")
    assert (result["removed"], result["documents"]) == (1, 40)
    assert [trace for trace in [*traces, b"[content_types]"] if trace in stored_bytes(grove)] == []
    assert grove.export().select("id", "text", "phone").equals(table(40))


def test_a_stray_copy_in_unused_space_is_cleared(tmp_path):
    grove = textgrove.build([*table(20)["text"], SECRET], tmp_path / "x.grove", encoder="none")
    with closing(sqlite3.connect(grove.path, isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("INSERT INTO history VALUES (1, ?, 0)", [SECRET * 10_000])
        connection.execute("DELETE FROM history")
    assert grove.path.read_bytes().count(b"quokka") > 1000
    grove.remove(21)
    assert b"quokka" not in stored_bytes(grove)


def test_a_text_stays_while_another_document_has_it():
    grove = textgrove.build([*table(20)["text"], SECRET, SECRET], encoder="none")
    before = grove.export()
    grove.remove(21, "21")
    assert grove.export().select("doc_id", "text").row(-1) == ("22", SECRET)
    assert grove.export()["subtopic_id"][-1] == before["subtopic_id"][-1]


def test_an_unknown_id_removes_nothing(tmp_path):
    grove = textgrove.build(table(20), tmp_path / "x.grove", encoder="none")
    before = grove.path.read_bytes()
    with pytest.raises(TextgroveError, match='no document "T-99"'):
        grove.remove("T-1", "T-99")
    assert grove.remove()["removed"] == 0 and grove.path.read_bytes() == before


def test_removing_everything_leaves_a_grove_that_works(tmp_path, caplog):
    textgrove.build(table(20), tmp_path / "x.grove", encoder="none").remove(table(20)["id"])
    grove = textgrove.open(tmp_path / "x.grove")
    assert b"printer" not in stored_bytes(grove) and "scraps" not in caplog.text
    assert grove.show()["topics"] == [] and "0 documents" in repr(grove)
    assert grove.evaluate("phone")["documents"] == 0
    for suffix in (".csv", ".xlsx", ".parquet", ".jsonl"):
        assert grove.export(tmp_path / f"out{suffix}").is_empty()
    with pytest.raises(TextgroveError, match="no topics yet"):
        grove.assign(["printer jam"])
    assert grove.add(table(20))["added"] == 20
    assert grove.export()["topic_id"].null_count() == 0
