"""The commands that change a grove, and `trends`."""

import re
from pathlib import Path

import polars as pl
import pytest

import textgrove


def tickets(pile, n, seed, prefix, month):
    return pile(n, seed).with_columns(
        id=pl.format(prefix + "{}", pl.int_range(n)), created=pl.date(2024, month, pl.int_range(n) % 28 + 1)
    )


@pytest.fixture
def grove(run, pile):
    tickets(pile, 120, 0, "A", 1).write_csv("old.csv")
    tickets(pile, 200, 1, "B", 2).filter(subject="banking").write_csv("new.csv")
    run("build", "old.csv", "-o", "x.grove", "--encoder", "none", "--topics", 4, "--id", "id")
    return textgrove.open("x.grove")


def test_add_tells_what_grew_and_trends_marks_it(run, grove):
    out = run("add", "x.grove", "new.csv").out
    assert out.startswith("Added 50 documents. The grove now has 170.")
    assert re.search(r"Growing\n.* more, [\d.]+% of this batch against [\d.]+% before\n +B\d+  The ", out)
    assert run("add", "x.grove", "new.csv").out.startswith("Added 0 documents; 50 unchanged.")
    assert run("add", "x.grove", "new.csv", "--json").json["growing"] == []

    out = run("trends", "x.grove", "--period", "month").out
    assert re.search(r" 80 +47.1%  ▃█ +50  100.0%  ▲ 2024-02\n", out) and "rose from 25.0% to 100.0%" in out
    rows = run("trends", "x.grove", "--period", "month", "--json").json
    assert pl.DataFrame(rows).with_columns(pl.col("start").str.to_date()).equals(grove.trends(period="month"))
    assert "more than chance" in run("trends", "x.grove", 1, "--until", "2024-01").out


def test_add_creates_a_grove_only_when_asked(run, grove):
    run("add", "y.grove", "new.csv", status=1)
    assert "--create" in run("add", "x.grove", "new.csv", "--encoder", "none", status=2).err
    run("add", "y.grove", "missing.csv", "--create", "--encoder", "none", status=1)
    assert not Path("y.grove").exists()
    for name, total in (("new.csv", 50), ("old.csv", 170)):
        assert (
            run("add", "y.grove", name, "--create", "--encoder", "none", "--json").json["documents"] == total
        )


def test_an_empty_grove_is_shown(run):
    grove = textgrove.create("x.grove", encoder="none")
    assert run("show", "x.grove").out.strip() == repr(grove).strip() == "0 documents in 0 topics"
    assert run("show", "x.grove", "--json").json["topics"] == [] and grove.topics.is_empty()
    assert "no topic 1" in run("show", "x.grove", 1, status=1).err


def test_edits_and_undo(run, grove):
    before = grove.export()
    assert "[bold]Mine" in run("rename", "x.grove", 1, "[bold]Mine").out
    assert run("merge", "x.grove", "[bold]mine", 2, "--json").json["topic"]["size"] == 60
    shown = run("show", "x.grove", 2, "--json")
    assert shown.json["id"] == 1 and "Topic 2 is now part of topic 1" in shown.err
    assert run("trends", "x.grove", 2, "--json").json[0]["topic_id"] == 1
    assert len(run("split", "x.grove", 1, "--into", 2).out.splitlines()) == 3
    run("move", "x.grove", "--to", 1, "--topic", 3, 4)
    assert grove.show(1)["size"] == 120
    run("move", "x.grove", "--topic", 3, "--to", "top")
    assert grove.show(3)["parent"] is None
    for _ in range(5):
        assert run("undo", "x.grove").out.strip()
    assert grove.export().equals(before)
    run("undo", "x.grove", status=1)


@pytest.mark.parametrize("flags", ["--doc A0 A1 A2", "--doc A0 --doc A1 --doc A2", "--doc A0 A1 --doc A2"])
def test_move_takes_several_values(run, grove, flags):
    to = grove.export()["topic_id"][3]
    run("move", "x.grove", *flags.split(), "--to", to)
    assert grove.export()["topic_id"][:4].to_list() == [to] * 4


def test_move_needs_one_kind_of_thing(run, grove):
    for flags in ([], ["--doc", "A0", "--topic", 2], ["A0"]):
        assert "either --doc or --topic" in run("move", "x.grove", "--to", 1, *flags, status=2).err


def test_a_topic_of_moved_documents_has_typical_ones(run, grove):
    table = grove.export()
    moved = table.filter(topic_id=2)["doc_id"][0]
    grove.move(1, docs=moved)
    grove.remove(table.filter(topic_id=1)["doc_id"])
    assert [found["doc_id"] for found in grove.show(1)["typical"]] == [moved]


def test_remove_and_rebuild(run, grove):
    assert run("remove", "x.grove", "A0", "A1").out == "Removed 2 documents. The grove now has 118.\n"
    assert run("rebuild", "x.grove", "--seed", 1).out.endswith(run("show", "x.grove").out)
    assert run("rebuild", "x.grove", "--topics", 4, "--json").json["kept"] >= 4
