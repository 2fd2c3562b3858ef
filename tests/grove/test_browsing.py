import random
import re
from itertools import pairwise
from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from textgrove import TextgroveError
from textgrove.grove.browsing import EXCERPT_LENGTH, Topics, excerpt, typical
from textgrove.grove.outline import MAX_LINES, outline
from textgrove.grove.store import Example, Topic

SMALL = [
    Topic(1, None, "Food", 7, []),
    Topic(2, None, "Sport", 3, []),
    Topic(3, 1, "Other", 5, []),
    Topic(4, 1, "Baking", 2, []),
    Topic(5, 3, "Soup", 4, []),
    Topic(6, 3, "other", 1, []),
]


def drawn(topics, total, **options):
    lines, left_out, _ = outline([topic._asdict() for topic in topics], total, **options)
    return [line.plain for line in lines], left_out


def test_a_small_tree_by_hand():
    assert drawn(SMALL, 10) == (
        [
            "id  topic        documents   share",
            " 1  Food                 7   70.0%",
            " 3  ├─ Other             5   50.0%",
            " 5  │  ├─ Soup           4   40.0%",
            " 6  │  └─ other          1   10.0%",
            " 4  └─ Baking            2   20.0%",
            " 2  Sport                3   30.0%",
        ],
        0,
    )
    lines, left_out = drawn(SMALL, 10, depth=1)
    assert (lines[1], left_out) == (" 1  Food (+2)          7   70.0%", 4)


@pytest.mark.parametrize("seed", range(20))
def test_any_tree_is_shortened_to_fit(seed):
    rng, topics = random.Random(seed), []

    def grow(parent, size, parts):
        cuts = [0, *sorted(rng.sample(range(1, size), parts - 1)), size]
        for start, end in pairwise(cuts):
            topics.append(Topic(len(topics) + 1, parent, "名前\n" * rng.randint(1, 30), end - start, []))
            if end - start > 100:
                grow(len(topics), end - start, rng.randint(2, 12))

    top = rng.choice([1, 5, 12, 25, 80])
    grow(None, 5000, top)
    lines, left_out = drawn(topics, 5000, width=70)
    ids = {int(found[1]) for line in lines if (found := re.match(r" *(\d+)  ", line))}
    assert top <= len(lines) - 1 <= max(MAX_LINES, top)
    assert {topic.id for topic in topics if topic.parent is None} <= ids
    assert len(ids) + left_out == len(topics)
    assert {cell_len(line) for line in lines} == {70} and "\n" not in "".join(lines)
    assert drawn(topics, 5000, depth=50)[1] == 0


def test_finding_a_topic():
    topics = Topics(SMALL)
    assert topics.find(4) == topics.find("4") == topics.find("baking") == SMALL[3]
    assert [topic.id for topic in topics.path(SMALL[4])] == [1, 3, 5]
    with pytest.raises(TextgroveError, match="3, 6"):
        topics.find("other")


def test_a_former_id_leads_to_its_successor():
    topics = Topics([*SMALL, Topic(20, 2, "10", 3, [])], {7: 8, 8: 4, 9: None, 10: 9, 11: 12, 12: 11})
    assert topics.find(7) == topics.find("8") == SMALL[3]
    assert topics.find("10").id == 20
    for id in (9, 11):
        with pytest.raises(TextgroveError, match="any more"):
            topics.find(id)


def test_typical_documents_read_well_differ_and_span_the_children():
    texts = {
        5: [
            "soup",
            "at org.example.Soup.boil(Soup.java:12) at org.example.Pot.heat(Pot.java:40)",
            "The leek soup was far too salty for ticket 1",
            "The leek soup was far too salty for ticket 2!",
            "Could you share how that broth is made at home",
        ],
        4: ["Our bread never rises in the new oven"],
        6: ["Is there a vegetarian menu on Sundays"],
    }
    records = SimpleNamespace(
        examples=lambda leaf, limit: [Example("id", text, 0.5, leaf) for text in texts[leaf][:limit]],
        db=SimpleNamespace(execute=lambda *_: []),
    )
    found = [example.text for example in typical(records, Topics(SMALL), SMALL[0], 4)]
    assert found == [texts[5][2], texts[4][0], texts[6][0], texts[5][4]]
    assert typical(records, Topics(SMALL), SMALL[0], 0) == []
    assert typical(records, Topics(SMALL), SMALL[0]._replace(keywords=["Broth"]), 1)[0].text == texts[5][4]


def test_excerpts():
    assert (
        excerpt("  Printer jam\nIt stops\r\nat page two.\n\nThanks ")
        == "Printer jam · It stops at page two. Thanks"
    )
    assert excerpt("word " * 500).endswith(" word…")
    assert len(excerpt("語" * 5000)) == EXCERPT_LENGTH
