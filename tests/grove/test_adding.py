import datetime
import random
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import textgrove
from textgrove import TextgroveError
from textgrove.grove.store import blocks

SUBJECTS = [
    ["printer", "toner", "paper", "tray", "jam", "cartridge", "ink", "scanner"],
    ["invoice", "payment", "refund", "charge", "billing", "receipt", "price", "card"],
    ["password", "login", "account", "locked", "reset", "username", "token", "session"],
]


def texts(n, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(SUBJECTS[row % 3], k=9)) for row in range(n)]


def tickets(n, seed=0):
    return pl.DataFrame(
        {"id": [f"T-{seed}-{row}" for row in range(n)], "text": texts(n, seed), "state": "open"}
    )


def build(source, path=None, **options):
    return textgrove.build(source, path, encoder="none", **options)


def tally(result):
    return result["added"], result["updated"], result["unchanged"]


def saved(table, path):
    {".csv": table.write_csv, ".xlsx": table.write_excel, ".jsonl": table.write_ndjson}.get(
        path.suffix, table.write_parquet
    )(path)
    return path


def query(grove, statement):
    with closing(sqlite3.connect(grove.path)) as connection:
        return connection.execute(statement).fetchall()


def mailbox(path, *mails):
    path.write_text(
        "".join(
            f"From a@example.org Mon Jan  1 00:00:00 2024\n"
            f"Message-ID: <{id}@x>\nFrom: {sender} <a@example.org>\n"
            + f"In-Reply-To: <{parent}@x>\n" * (parent is not None)
            + f"\n{body}\n\n"
            for id, parent, sender, body in mails
        )
    )
    return path


@pytest.fixture
def grove(tmp_path):
    return build(tickets(60), tmp_path / "x.grove", topics=3)


def test_the_same_rows_again_write_nothing(grove):
    before = grove.path.read_bytes()
    result = grove.add(tickets(60).reverse())
    assert tally(result) == (0, 0, 60) and result["identity"] == 'the id in "id"'
    assert tally(grove.add([])) == (0, 0, 0)
    assert grove.path.read_bytes() == before


def test_an_update_keeps_its_place_and_only_a_new_text_moves(grove):
    before, units = grove.export(), query(grove, "SELECT * FROM units WHERE document = 4")
    rows = [
        {"id": "new", "text": texts(3, 9)[2], "state": "open", "team": "a"},
        {"id": "T-0-6", "text": texts(2, 9)[1], "state": "open"},
        {"id": "T-0-3", "text": before["text"][3], "state": "closed"},
        {"id": "T-0-1", "text": before["text"][1], "state": "open"},
    ]
    assert tally(grove.add(rows)) == (1, 2, 1)
    after = grove.export()
    assert after["doc_id"].to_list() == after["id"].to_list() == [*before["id"], "new"]
    assert (after["state"][3], after["text"][6], after["team"][60]) == ("closed", rows[1]["text"], "a")
    assert after["topic_id"][6] == before["topic_id"][1] != before["topic_id"][6]
    assert query(grove, "SELECT * FROM units WHERE document = 4") == units
    assert before["text"][6] not in {body for (body,) in query(grove, "SELECT body FROM bodies")}
    assert tally(grove.add(rows)) == (0, 0, 4)


def test_an_update_with_a_new_text_stays_where_it_was_moved(grove):
    target = grove.export()["topic_id"][1]
    grove.move(target, docs=["T-0-0"])
    grove.add([{"id": "T-0-0", "text": texts(3, 9)[2]}])
    assert grove.export()["topic_id"][0] == target
    assert query(grove, "SELECT document FROM pins JOIN units ON unit = number") == [(1,)]


def test_texts_may_change_hands(grove):
    swapped = tickets(2).with_columns(pl.col("text").reverse())
    before = grove.export()["topic_id"]
    assert tally(grove.add(swapped)) == (0, 2, 0)
    assert grove.export()["topic_id"][:2].to_list() == [before[1], before[0]]


def test_exports_without_ids(tmp_path, caplog):
    file, first, later = tmp_path / "week.csv", texts(40), texts(6, 1)
    grove = build(saved(pl.DataFrame({"answer": first}), file), tmp_path / "x.grove")
    assert tally(grove.add(file)) == (0, 0, 40)
    assert "told apart by their whole rows: 40 of 40" in caplog.text
    grown = [*first, first[0], *later[:2]]
    assert tally(grove.add(saved(pl.DataFrame({"answer": grown}), file))) == (3, 0, 40)
    next_week = [later[2], later[2], later[3]]
    assert tally(grove.add(saved(pl.DataFrame({"answer": next_week}), file))) == (3, 0, 0)
    assert tally(grove.add(file)) == (0, 0, 3)
    table = grove.export()
    assert table["answer"].to_list() == grown + next_week
    assert table["doc_id"][39:].to_list() == [
        "40",
        *(f"week.csv:{row}" for row in (41, 42, 43)),
        *(f"week.csv (3):{row}" for row in (1, 2, 3)),
    ]


def test_a_stock_answer_in_a_new_file_is_a_new_document(tmp_path):
    one, two = (pl.DataFrame({"answer": [*texts(9, seed), "Good", *texts(9, seed + 5)]}) for seed in (0, 1))
    grove = build(saved(one, tmp_path / "one.csv"))
    assert tally(grove.add(saved(two, tmp_path / "two.csv"))) == (19, 0, 0)
    assert tally(grove.add(tmp_path / "two.csv")) == (0, 0, 19)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_a_table_saved_otherwise_is_the_same(tmp_path, suffix):
    days = [datetime.date(2024, 1, 1 + row) for row in range(30)]
    table = pl.DataFrame({"text": texts(30), "created": days, "score": [4.5, 3.0, None] * 10, "paid": True})
    spelled = table.with_columns(
        pl.col("created").dt.strftime("%d/%m/%Y"),
        score=pl.Series(["4.50", "3", ""] * 10),
        paid=pl.lit("TRUE"),
    )
    grove = build(saved(spelled, tmp_path / "first.csv"))
    other = table.select(reversed(table.columns)).rename(str.upper)
    assert tally(grove.add(saved(other, tmp_path / f"other{suffix}"))) == (0, 0, 30)
    assert tally(grove.add(spelled[:5])) == (0, 0, 5)  # Day and month cannot be told apart in these.
    grove.add(other[:1].with_columns(TEXT=pl.lit("printer jam")))
    assert grove.export().columns[:5] == [*table.columns, "doc_id"]
    assert grove.export()["text"][-1] == "printer jam"


def test_given_ids_never_overwrite_numbered_rows():
    grove = build(texts(30))
    rows = [{"id": 7, "text": "printer jam"}, {"id": 70, "text": "card refund"}]
    assert tally(grove.add(rows)) == (2, 0, 0)
    assert tally(grove.add([{"id": 7, "text": "printer ink"}])) == (0, 1, 0)
    assert tally(grove.add([{"doc_id": 8, "text": "login token"}])) == (0, 1, 0)
    table = grove.export()
    assert table["doc_id"][30:].to_list() == ["list:7", "70"]
    assert table["text"].gather([6, 7, 30]).to_list() == [texts(30)[6], "login token", "printer ink"]


def test_an_export_of_the_grove_is_known(grove):
    for known in (grove, build(texts(60))):
        before = known.export()
        assert tally(known.add(before)) == (0, 0, 60)
        assert tally(known.add(before[5].with_columns(text=pl.lit("printer jam")))) == (0, 1, 0)
        assert known.export().columns == before.columns


def test_ids_that_count_from_one_again_are_refused_unless_named():
    first, second = (pl.DataFrame({"id": range(1, 21), "text": texts(20, seed)}) for seed in (0, 1))
    grove = build(first)
    with pytest.raises(TextgroveError, match="only numbers the rows"):
        grove.add(second)
    assert tally(grove.add(first.with_columns(state=pl.lit("closed")))) == (0, 20, 0)
    assert tally(grove.add(second, id="")) == (20, 0, 0)
    assert tally(grove.add(second.with_columns(text=pl.Series(texts(20, 2))), id="id")) == (0, 20, 0)


def test_another_folder_with_the_same_file_names_is_new(tmp_path):
    for seed, name in enumerate(["one", "two"]):
        (tmp_path / name).mkdir()
        for row, text in enumerate(texts(6, seed)):
            (tmp_path / name / f"{row}.txt").write_text(text)
    grove = build(tmp_path / "one")
    assert tally(grove.add(tmp_path / "two")) == (6, 0, 0)
    (tmp_path / "two" / "0.txt").write_text("printer jam")
    assert tally(grove.add(tmp_path / "two")) == (0, 1, 5)
    assert grove.export().select("doc_id", "text").row(6) == ("two:0.txt", "printer jam")


@pytest.mark.parametrize("unit", ["document", "sentence"])
def test_one_text_at_a_time_from_an_empty_grove(tmp_path, unit):
    grove, given = textgrove.create(tmp_path / "x.grove", encoder="none", unit=unit), ["", *texts(12)]
    assert grove.show()["topics"] == [] and grove.export().is_empty()
    for text in given:
        assert tally(grove.add([text])) == (1, 0, 0)
    assert tally(grove.add(given[3:4])) == (0, 0, 1)
    table = textgrove.open(grove.path).export()
    assert table["text"].to_list() == given and table["doc_id"].n_unique() == 13
    assert table["topic_id"].null_count() == 1 and grove.show()["columns"]["text"] == ["text"]
    with pytest.raises(TextgroveError, match="already exists"):
        textgrove.create(grove.path)


def test_an_id_is_never_made_twice():
    grove, seen = build(texts(30)), set()
    for text in texts(4, 1):
        grove.add([text])
        seen.add(id := grove.export()["doc_id"][-1])
        grove.remove(id)
    assert len(seen) == 4


def test_an_update_may_change_the_number_of_paragraphs():
    grove = build(tickets(30), unit="paragraph")
    grove.add([{"id": "T-0-1", "text": "\n\n".join(texts(3, 9))}])
    table = grove.export()
    assert table.select("id", "unit")[:5].rows() == [
        ("T-0-0", 1),
        *(("T-0-1", n) for n in (1, 2, 3)),
        ("T-0-2", 1),
    ]


def test_a_bad_row_adds_nothing_and_is_named(grove, tmp_path):
    before = grove.path.read_bytes()
    with pytest.raises(TextgroveError, match=r"new\.csv (row|line) 3, new\.csv (row|line) 7"):
        grove.add(saved(pl.concat([tickets(5, 1), tickets(5, 1)[1]]), tmp_path / "new.csv"))
    assert grove.path.read_bytes() == before


def test_own_vectors_follow_their_rows(tmp_path):
    vectors = (np.eye(3)[np.arange(36) % 3] + np.random.default_rng(0).normal(0, 0.05, (36, 3))).astype("<f4")
    grove = textgrove.build(texts(30), tmp_path / "x.grove", vectors=vectors[:30])
    assert tally(grove.add(texts(36), vectors=vectors)) == (6, 0, 30)
    assert b"".join(row for (row,) in query(grove, "SELECT vector FROM vectors")) == vectors.tobytes()


def test_a_reply_joins_its_thread_and_a_sender_leaves_with_their_last_mail(tmp_path):
    mails = [(row, None, "Ann Lee" if row else "Zyx Qwerty", text) for row, text in enumerate(texts(30))]
    grove = build(mailbox(tmp_path / "a.mbox", *mails), tmp_path / "x.grove", topics=3)
    for id, parent in (("r", 1), ("s", "r")):
        mails.append((id, parent, "Bo Ek", f"{texts(1, 9)[0]} {id}"))
        assert tally(grove.add(mailbox(tmp_path / "a.mbox", *mails))) == (1, 0, len(mails) - 1)
    assert grove.export()["subtopic_id"].gather([1, 30, 31]).n_unique() == 1
    assert query(grove, "SELECT DISTINCT thread FROM mails WHERE document > 30") == [("<1@x>",)]
    grove.remove("<0@x>", "<2@x>")
    people = query(grove, "SELECT json_extract(json, '$.people') FROM sources")
    assert people == [('["Ann Lee"]',), ('["Bo Ek"]',), ('["Bo Ek"]',)]


def test_a_workbook_is_kept_while_it_matches(tmp_path):
    grove = textgrove.create(tmp_path / "x.grove", encoder="none")
    for _ in range(2):
        grove.add(saved(tickets(30), tmp_path / "a.xlsx"))
        assert query(grove, "SELECT count(*) FROM workbooks") == [(1,)]
    grove.add(tickets(1, 1))
    assert query(grove, "SELECT count(*) FROM workbooks") == [(0,)]
    grove.export(tmp_path / "out.xlsx")
    assert len(pl.read_excel(tmp_path / "out.xlsx")) == 31


def test_new_rows_read_no_block(grove, monkeypatch):
    monkeypatch.delattr(blocks, "read")
    assert tally(grove.add(pl.concat([tickets(60), tickets(3, 1)]))) == (3, 0, 60)


def test_random_changes_agree_with_a_dict(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 4)
    rng, pool, expected = random.Random(0), texts(25), {}
    grove = textgrove.create(encoder="none")
    for _ in range(25):
        if expected and rng.random() < 0.3:
            ids = rng.sample(list(expected), rng.randint(1, min(9, len(expected))))
            grove.remove(ids)
            expected = {id: row for id, row in expected.items() if id not in ids}
        else:
            rows = {f"k{n}": (f"k{n}", rng.choice(pool), rng.choice("ab")) for n in rng.sample(range(30), 8)}
            grove.add(pl.DataFrame(list(rows.values()), ["id", "text", "state"], orient="row"))
            expected |= rows
        table = grove.export()
        assert [row[:4] for row in table.rows()] == [(*row, row[0]) for row in expected.values()]
