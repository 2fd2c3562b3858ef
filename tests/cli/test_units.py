"""Paragraphs and sentences as units."""

import random
import re

import numpy as np
import polars as pl
import pytest

import textgrove
from textgrove import TextgroveError
from textgrove.text import units


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Smith saw e.g. Java 3.0.0 fail. |It was fixed in 3.1. |Why? |Nobody knows!",
        "See Fig. 2 by J. Smith et al. for more. |I said no. |So did I. |Then it broke.",
        "Das gilt z. B. am 3. Mai bzw. Montag. |Prof. Müller sagt es.",
        "今天下雨。|明天呢？|不知道！",
        "यह घर है। |वह पेड़ है।",
        "هل أنت بخير؟ |نعم أنا بخير.",
        "it keeps crashing. |too many ads 😀! |Bye.",
        'He said "Stop." |They call fs.Path.get(x) twice.',
        "Printer jam\n|It stops at page two.\n|- open the tray\n|- pull the sheet\n|1. Close it",
    ],
)
def test_sentences(marked):
    found = units.sentences(pl.Series([marked.replace("|", "")]))
    assert found.to_list() == [[part.strip() for part in marked.split("|")]]


def test_wrapped_lines_are_joined():
    text = (
        "Title\r\nThis line is as long as a mail program lets one be, wrote\r\nMary, and it\ngoes on. Done."
    )
    assert units.sentences(pl.Series([text])).to_list() == [
        ["Title", "This line is as long as a mail program lets one be, wrote Mary, and it goes on.", "Done."]
    ]


def test_paragraphs():
    long = "word " * 30 + "end."
    texts = pl.Series(["One.\nStill one.\r\n \r\nTwo\n\n---\n\n", f"{long}\nNext", "!!!", None])
    assert units.paragraphs(texts).to_list() == [["One.\nStill one.", "Two"], [long, "Next"], [], []]


@pytest.mark.parametrize("split", [units.sentences, units.paragraphs])
def test_no_word_is_lost_and_neighbours_do_not_matter(split, monkeypatch):
    monkeypatch.setattr(units, "_CHUNK", 7)
    rng = random.Random(0)
    parts = [
        "Dr.",
        "e.g.",
        " ",
        " ",
        "\n",
        "\r",
        ".",
        "?",
        "。",
        "word",
        "Word",
        "3",
        "😀",
        "\0",
        "\ufdd2",
        '"',
    ]
    texts = pl.Series(["".join(rng.choices(parts, k=rng.randrange(30))) for _ in range(60)])
    found = split(texts).to_list()
    assert found == [split(pl.Series([text])).to_list()[0] for text in texts]
    assert [re.findall(r"\w", "".join(row)) for row in found] == [re.findall(r"\w", text) for text in texts]


@pytest.mark.parametrize(("unit", "joint"), [("sentence", " "), ("paragraph", "\n\n")])
def test_each_unit_has_a_row_and_points_to_its_document(run, pile, check_tree, unit, joint):
    pieces = [f"{text}." for text in pile(60)["text"]]
    texts = [joint.join(pieces[start : start + 3]) for start in range(0, 60, 3)]
    texts[0] += "\n{code:java}\njava.lang.Error: boom\n\n\tat org.example.Gate.open(Gate.java:88)\n{code}"
    frame = pl.DataFrame({"id": [f"d{n}" for n in range(21)], "text": [*texts, "!!!"], "label": "a"})
    frame.write_parquet("in.parquet")
    printed = run("build", "in.parquet", "--unit", unit, "--encoder", "none", "--topics", 4).out
    assert printed.startswith(f"61 {unit}s of 21 documents in 4 topics") and f"{unit}s   share" in printed
    grove = textgrove.open("in.grove")
    shown, table = grove.show(), grove.export()
    check_tree(shown, table)
    assert [shown[key] for key in ("documents", "unit", "units", "no_content")] == [21, unit, 61, 1]
    assert table["unit_text"].to_list() == [*pieces, ""] and table["unit"].to_list() == [1, 2, 3] * 20 + [1]
    assert table[:, :3].equals(frame[np.arange(61) // 3]) and table["doc_id"].equals(table["id"])
    assert len(set(zip(pile(60)["subject"], table["topic_id"], strict=False))) == 4
    assert grove.assign(frame).equals(table) and grove.assign(frame.clear()).equals(table.clear())
    assert f"15 {unit}s, 24.6% of all" in run("show", "in.grove", 1).out
    assert f"1 label on 61 {unit}s" in run("evaluate", "in.grove", "--truth", "label").out
    with pytest.raises(TextgroveError, match="one row a document"):
        grove.assign(["oven"], vectors=np.ones((1, 3)))


def test_a_recurring_footer_gives_no_units(pile, tmp_path):
    footer = "\n\nOur offices are closed on public holidays, and replies may take three working days."
    textgrove.build(
        [text + footer for text in pile(60)["text"]], tmp_path / "x.grove", unit="paragraph", encoder="none"
    )
    grove = textgrove.open(tmp_path / "x.grove")
    assert grove.export()["unit_text"].to_list() == pile(60)["text"].to_list()
    assert grove.assign(["Roast the garlic" + footer])["unit_text"].to_list() == ["Roast the garlic"]
