from datetime import datetime

import pytest

from textgrove.errors import TextgroveError
from textgrove.sources import Columns

RIS = (
    "Provider: A library\n\nTY  - JOUR\nAU  - Ek, B\nAU  - Lee, A\nTI  - Moss on\nold walls\nAB  - "
    "It grows.\nAB  - Slowly.\nPY  - 2020/06/15/\nID  - 7\nER  - \n\n"
    "TY  - BOOK\nT1  - Ferns\nN2  - They spread.\nY1  - 2019///\nID  - 8\nER  -\n"
)
WOS = (
    "\ufeffFN Web of Science\nVR 1.0\nPT J\nAU Ek, B\n   Lee, A\nTI Moss on\n   old walls\nID MOSS\n"
    "AB It grows.\nPY 2020\nUT WOS:1\nDA 2024-03-01\nER\n\n"
    "PT J\nTI Moss on old walls\nID WALLS\nPY 2019\nUT WOS:2\nDA 2024-03-01\nER\n\nEF"
)


@pytest.mark.parametrize("name", ["a.ris", "a.txt"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_ris(load, name, end):
    source = load(RIS.replace("\n", end), name)
    assert source.texts.to_list() == ["Moss on old walls\nIt grows. Slowly.", "Ferns\nThey spread."]
    assert source.ids.to_list() == ["7", "8"]
    assert source.dates.to_list() == [datetime(2020, 6, 15), datetime(2019, 1, 1)]
    assert source.table["AU"][0] == "Ek, B; Lee, A"


def test_web_of_science(load):
    source = load(WOS, "savedrecs.txt")
    assert source.columns == Columns(("TI", "AB"), "UT", "PY")
    assert source.texts.to_list() == ["Moss on old walls\nIt grows.", "Moss on old walls"]
    assert source.dates.dt.year().to_list() == [2020, 2019]
    assert load(WOS, "savedrecs.txt", text="id").texts.to_list() == ["MOSS", "WALLS"]


def test_web_of_science_with_tabs(load):
    text = 'PT\tTI\tID\tAB\tPY\tUT\r\nJ\t"Moss\tA\tgrows\t2020\tWOS:1\t\r\nJ\tFern"\tB\t\t2019\tWOS:2\t\r\n'
    source = load(text.encode("utf-16"), "savedrecs.txt")
    assert source.columns == Columns(("TI", "AB"), "UT", "PY")
    assert source.texts.to_list() == ['"Moss\ngrows', 'Fern"']


def test_tags_that_a_word_processor_has_touched(load):
    text = RIS.replace("N2  - ", "N2\xa0\xa0–\xa0")
    assert load(text, "a.ris").texts[1] == "Ferns\nThey spread."


def test_a_record_cut_short(load):
    with pytest.raises(TextgroveError, match="line 14 has no closing ER"):
        load(RIS.removesuffix("ER  -\n"), "a.ris")


@pytest.mark.parametrize(
    ("name", "count", "columns"),
    [
        ("tickets.csv", 5, Columns(("Summary", "Description"), "Issue id", "Created")),
        ("citations.csv", 4, Columns(("Title", "Abstract"), "EID", "Year")),
        ("savedrecs.txt", 3, Columns(("TI", "AB"), "UT", "PY")),
        ("list.mbox", 3, Columns(("Subject", "Body"), "Message-ID", "Date")),
        ("umfrage.csv", 6, Columns(("Was können wir besser machen?",), "Nr", "Datum")),
        ("reviews.txt", 6, Columns(("text",))),
    ],
)
def test_shared_inputs(shared, load, name, count, columns):
    data = (shared / "inputs" / name).read_bytes()
    for source in (load(data, name), load(data, "unnamed")):
        assert (len(source.texts), source.columns) == (count, columns)
