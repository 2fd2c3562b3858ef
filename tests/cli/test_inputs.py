"""Files as people have them, from `textgrove build FILE` to the export."""

import csv
import datetime
import gzip
import io
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import polars as pl
import pytest

import textgrove

OWN = {
    "tickets.csv": b"""Summary,Issue id,Created,Affects Version/s,Description
Invoice totals are rounded wrongly,101,29/Mar/22 16:00,3.0.0,"Cents go missing on large invoices.
{code:java}
java.lang.IllegalStateException: session closed
\tat org.example.billing.Gate.open(Gate.java:12)
{code}
[~user] any idea?"
Reminder letters lack the address,102,02/Apr/22 07:15,3.0.0,
Calendar skips leap days,103,03/Apr/22 10:30,2.9,"February is too short, see https://example.org/shot.png"
Calendar skips leap days,104,03/Apr/22 10:31,2.9,"February is too short, see https://example.org/shot.png"
404,105,04/Apr/22 12:00,,
""",
    "citations.csv": """Authors,Title,Year,Source title,Issue,DOI,Link,Abstract,EID
"Writer A., Writer B.",Nesting of urban swifts,2018,Bird Notes,1,10.0000/b1,https://example.org/r?eid=1,\
"Swifts nest under old roofs, and renovation halves their broods. © 2018 Example Press. All rights \
reserved.",2-s2.0-001
Writer C.,Owls in barns,2019,Bird Notes,4,,https://example.org/r?eid=2,[No abstract available],2-s2.0-002
Writer D.,Tolls and traffic,2020,Road Papers,2-3,10.0000/b3,https://example.org/r?eid=3,\
Bridge tolls move traffic to smaller roads at night. © 2020 Example Press. All rights reserved.,2-s2.0-003
Writer E.,Who cycles to work?,2020,Road Papers,5,10.0000/b4,https://example.org/r?eid=4,\
Commuters cycle where lanes are kept apart from traffic. © 2020 Example Press.,2-s2.0-004
""".encode("utf-8-sig"),
    "savedrecs.txt": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Writer, A
TI Melting of alpine glaciers during
   marine heatwaves
AB Glaciers thinned fastest in summers with warm nights.
PY 2022
UT WOS:000000000000001
DA 2025-02-01
ER

PT J
TI Peat fires in dry years
AB Peat burned wherever drains had lowered the water. (C) 2020 Example Press.
PY 2020
UT WOS:000000000000002
DA 2025-02-01
ER

PT J
TI Peat fires in dry years
PY 2021
UT WOS:000000000000003
DA 2025-02-01
ER

EF
""".encode("utf-8-sig"),
    "list.mbox": b"""From first@example.org Mon Jan  4 09:00:00 2021
From: First Sender <first@example.org>
Date: Mon, 4 Jan 2021 09:00:00 +0000
Subject: [tools-list] Backup stalls behind a
 proxy
Message-ID: <1@example.org>

The backup stalls on large archives.

--\x20
First Sender, Example Holdings. This message is confidential.

From second@example.org Mon Jan  4 10:00:00 2021
From: Second Sender <second@example.org>
Date: Mon, 4 Jan 2021 12:00:00 +0200
Subject: Re: [tools-list] Backup stalls behind a proxy
Message-ID: <2@example.org>
In-Reply-To: <1@example.org>

Raise the timeout.

On Mon, 4 Jan 2021, First Sender wrote:
> The backup stalls on large archives.

From third@example.org Tue Jan  5 08:00:00 2021
From: Third Sender <third@example.org>
Date: Tue, 5 Jan 2021 08:00:00 +0000
Subject: [tools-list] =?iso-8859-1?q?Caf=E9_sign_is_blurred?=
Message-ID: <3@example.org>
Content-Type: text/html; charset=utf-8

<div>The caf&eacute; sign looks <i>blurred</i> on posters.</div>
""",
    "umfrage.csv": """Gästebefragung März;;;
;;;
Nr;Datum;Note;Was können wir besser machen?
007;03.04.2024;1,5;Das Frühstück war kalt, wie beim letzten Mal.
008;19.04.2024;2,0;"Größere Zimmer; weichere Betten wären schön."
;;;
009;20.04.2024;3,5;
010;21.04.2024;4,0;k.A.
011;22.04.2024;1,0;Der Aufzug ist laut und bleibt oft stehen.
012;23.04.2024;2,5;=Rückfahrt zum Bahnhof war zu teuer
""".encode("cp1252"),
    "reviews.txt": b"""Freezes at login, every morning, since May

Battery drains, even when closed
"Free" trial took my money
Freezes when I share a photo
!!!
Battery, battery, battery
""",
}


@pytest.fixture(params=["own", "shared"])
def built(request, run):
    """A function that builds a sample file, ours or the public one of the same name and shape."""

    def build(name, rows, text, id, date):
        path = Path(name)
        if request.param == "own":
            path.write_bytes(OWN[name])
        else:
            path = request.getfixturevalue("shared") / "inputs" / name
        shown = run("build", path, "--encoder", "none", "--json").json
        assert shown["documents"] == rows
        assert shown["columns"] == {"text": text, "id": id, "date": date}
        grove = textgrove.open(shown["output"])
        said = " ".join(f"{topic['name']} {' '.join(topic['keywords'])}" for topic in shown["topics"])
        words = set(re.findall(r"\w+", said.lower()))
        return SimpleNamespace(grove=grove, table=grove.export(), words=words, dates=dates(grove))

    return build


def dates(grove):
    with closing(sqlite3.connect(grove.path)) as connection:
        query = "SELECT datetime(date, 'unixepoch') FROM documents ORDER BY number"
        return [date for (date,) in connection.execute(query)]


def test_tickets(built):
    found = built("tickets.csv", 5, ["Summary", "Description"], "Issue id", "Created")
    assert found.table["topic_path"][2] == found.table["topic_path"][3] is not None
    assert not found.words & {
        "java",
        "lang",
        "illegalstateexception",
        "gate",
        "org",
        "example",
        "png",
        "user",
    }
    assert (found.table["Affects Version/s"][0], found.table["Summary"][4]) == ("3.0.0", "404")
    assert "Gate.java" in found.table["Description"][0] and all(found.dates)
    excerpts = {d["doc_id"]: d["excerpt"] for d in found.grove.show(found.table["subtopic_id"][0])["typical"]}
    assert excerpts["101"].startswith(found.table["Summary"][0]) and "java" not in excerpts["101"]


def test_citations(built):
    found = built("citations.csv", 4, ["Title", "Abstract"], "EID", "Year")
    assert found.table.columns[0] == "Authors" and found.table["Issue"][2] == "2-3"
    assert not found.words & {"example", "press", "rights", "reserved", "abstract", "available", "eid"}
    assert [date[:4] for date in found.dates] == found.table["Year"].to_list()


def test_web_of_science(built):
    found = built("savedrecs.txt", 3, ["TI", "AB"], "UT", "PY")
    assert found.table["TI"][0].endswith(" during marine heatwaves")
    assert [date[:4] for date in found.dates] == ["2022", "2020", "2021"]
    assert found.table["TI"][1] == found.table["TI"][2] and not found.words & {"example", "press"}


def test_mailbox(built):
    found = built("list.mbox", 3, ["Subject", "Body"], "Message-ID", "Date")
    assert found.table["Subject"][0].endswith("behind a proxy") and "Café" in found.table["Subject"][2]
    assert found.table["topic_path"][0] == found.table["topic_path"][1]
    assert not found.words & {"tools", "list", "re", "wrote", "sender", "holdings", "confidential", "eacute"}
    assert found.dates[1] == "2021-01-04 10:00:00"


def test_survey(built, run):
    found = built("umfrage.csv", 6, ["Was können wir besser machen?"], "Nr", "Datum")
    assert found.table["doc_id"].to_list() == ["007", "008", "009", "010", "011", "012"]
    assert found.table.filter(pl.col("topic").is_null())["doc_id"].to_list() == ["009", "010"]
    assert found.dates[0].startswith("2024-04-03") and found.grove.show()["languages"] == ["de"]
    run("export", "umfrage.grove", "-o", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert (book.active["D7"].value[:5], book.active["D7"].data_type) == ("=Rück", "s")
    assert len(book.worksheets[1]["A"]) == len(found.grove.topics) + 1


def test_reviews(built):
    found = built("reviews.txt", 6, ["text"], None, None)
    assert found.table["doc_id"].to_list() == ["1", "3", "4", "5", "6", "7"]
    assert found.table["text"][2].startswith('"Free" ') and found.table["text"][0].count(",") == 2
    assert found.table.filter(pl.col("topic").is_null())["text"].to_list() == ["!!!"]


@pytest.fixture(scope="module")
def rows(pile):
    """A header and 60 tickets."""
    start = datetime.date(2024, 3, 1)
    return [["Ticket id", "Created", "Score", "Description"]] + [
        [f"{n:03}", start + datetime.timedelta(n), n / 4, f'{text}, "déjà vu"; très {text.split()[1]}']
        for n, text in enumerate(pile(60)["text"])
    ]


def delimited(rows, separator=",", end="\n", encoding="utf-8", date="%Y-%m-%d", point="."):
    def spelled(cell):
        if isinstance(cell, float):
            return str(cell).replace(".", point)
        return cell.strftime(date) if isinstance(cell, datetime.date) else cell

    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows([map(spelled, row) for row in rows])
    return text.getvalue().encode(encoding)


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.title, book.active.freeze_panes = "Tickets", "B2"
    for row in rows:
        book.active.append(row)
    book.create_sheet("Notes").append(["=1+1"])
    book.save(content)
    return content.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def parquet(rows):
    pl.DataFrame(records(rows)).write_parquet(content := io.BytesIO())
    return content.getvalue()


def untidy(rows):
    return [["Tickets of spring", "", "", ""], [""] * 4, *rows[:9], [""] * 4, [], *rows[9:], [""] * 4]


WAYS = {
    "marked.csv": lambda rows: delimited(rows, end="\r\n", encoding="utf-8-sig"),
    "german.csv": lambda rows: delimited(rows, ";", "\r\n", "cp1252", "%d.%m.%Y", ","),
    "unicode.txt": lambda rows: delimited(rows, "\t", "\r\n", "utf-16", "%m/%d/%Y"),
    "mac.csv": lambda rows: delimited(rows, end="\r", date="%d/%b/%y"),
    "tabs.tsv": lambda rows: delimited(rows, "\t", date="%B %d, %Y"),
    "pipes.csv": lambda rows: delimited(rows, "|", date="%d/%m/%Y"),
    "untidy.csv": lambda rows: delimited(untidy(rows)),
    "UPPER.CSV": lambda rows: delimited([[name.upper() for name in rows[0]], *rows[1:]]),
    "packed.csv.gz": lambda rows: gzip.compress(delimited(rows)),
    "book.xlsx": workbook,
    "untidy.xlsx": lambda rows: workbook(untidy(rows)),
    "list.json": lambda rows: json.dumps(records(rows), default=str, indent=1).encode(),
    "lines.jsonl": lambda rows: "\n".join(json.dumps(row, default=str) for row in records(rows)).encode(),
    "typed.parquet": parquet,
}


def outcome(source, folder):
    grove = textgrove.build(source, folder / "x.grove", encoder="none")
    return grove.show()["topics"], grove.export().select("doc_id", "topic_path", "fit").rows(), dates(grove)


@pytest.fixture(scope="module")
def clean(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    (folder / "clean.csv").write_bytes(delimited(rows))
    return outcome(folder / "clean.csv", folder)


@pytest.mark.parametrize("name", WAYS)
def test_a_table_saved_another_way_gives_the_same_tree(rows, clean, tmp_path, name):
    (tmp_path / name).write_bytes(WAYS[name](rows))
    assert outcome(tmp_path / name, tmp_path) == clean and all(clean[2])


def test_standard_input(run, rows, clean, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(delimited(rows))))
    shown = run("build", "-", "--format", "csv", "--encoder", "none", "--json").json
    assert (shown["output"], shown["topics"]) == ("stdin.grove", clean[0])


def test_the_workbook_comes_back_even_when_it_has_gone(run, rows):
    Path("in.xlsx").write_bytes(workbook(untidy(rows)))
    assert 'sheet "Tickets"' in run("build", "in.xlsx", "--sheet", "Tickets", "--encoder", "none").err
    assert "is an input" in run("export", "in.grove", "-o", "in.xlsx", status=1).err
    run("assign", "in.grove", "in.xlsx", "-o", "assigned.xlsx")
    Path("in.xlsx").unlink()
    table = textgrove.open("in.grove").export("exported.xlsx")
    for name in ("assigned.xlsx", "exported.xlsx"):
        tickets, notes, topics = openpyxl.load_workbook(name).worksheets
        assert (tickets.title, tickets.freeze_panes, notes["A1"].value) == ("Tickets", "B2", "=1+1")
        placed = [(row[0], row[4], row[6]) for row in list(tickets.values)[3:] if row[0]]
        assert placed == table.select("Ticket id", "doc_id", "topic").rows()
        assert sum(row[4] for row in topics.values if row[2] == 1) == 60

    with closing(sqlite3.connect("in.grove", isolation_level=None)) as connection:
        connection.execute("DELETE FROM workbooks")
    run("export", "in.grove", "-o", "plain.xlsx")
    assert openpyxl.load_workbook("plain.xlsx").sheetnames == ["Documents", "Topics"]


@pytest.mark.parametrize("more", [("--unit", "sentence"), ("more.txt",)])
def test_units_or_several_sources_give_a_plain_workbook(run, rows, more):
    Path("in.xlsx").write_bytes(workbook(rows))
    Path("more.txt").write_text("oven and flour\n")
    run("build", "in.xlsx", *more, "--encoder", "none")
    run("export", "in.grove", "-o", "out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").sheetnames == ["Documents", "Topics"]


def test_a_folder_names_its_grove_and_keeps_its_files(run, pile, monkeypatch):
    Path("notes.v2/old").mkdir(parents=True)
    monkeypatch.chdir("notes.v2")
    for number, text in enumerate(pile(8)["text"]):
        Path(f"old/{number}.txt").write_text(text)
    Path("alias.csv").symlink_to("old/0.txt")
    for _ in range(2):
        assert run("build", ".", "--encoder", "none", "--force", "--json").json["output"] == "notes.v2.grove"
        run("export", "notes.v2.grove", "-o", "out.csv")
    assert "is an input" in run("build", ".", "-o", "old/1.txt", "--force", status=1).err
    assert "is an input" in run("export", "notes.v2.grove", "-o", "alias.csv", status=1).err
    assert Path("old/0.txt").read_text() == pile(8)["text"][0]
