import random
import re
from collections import Counter

import numpy as np
import polars as pl
import pytest

import textgrove
from textgrove.grove.browsing import Topics
from textgrove.grove.bursts import growing_phrases
from textgrove.grove.changes import growing_topics
from textgrove.grove.store import Topic

# Four topics with five leaves each: 11 to 15 under 1, and so on. Each leaf has 200 documents.
LEAVES = [10 * top + leaf for top in range(1, 5) for leaf in range(1, 6)]


def growing(extra, usual=20, new=(), bunching=1):
    """The growing topics of a batch that brings each leaf the `usual` number and any `extra`."""
    added = Counter()
    for leaf in LEAVES:
        added.update(dict.fromkeys([leaf, leaf // 10], usual + extra.get(leaf, 0)))
    topics = [Topic(id, id // 10 or None, "", (200 if id > 9 else 1000) + n, []) for id, n in added.items()]
    return growing_topics(Topics(topics), added, dict.fromkeys(added, bunching), new)


def test_a_rise_goes_to_the_lowest_topic_that_explains_it():
    assert growing({}) == growing({12: 8}) == []
    assert growing({12: 150}) == [12]
    assert growing({12: 70, 34: 150}) == [34, 12]
    assert growing(dict.fromkeys(range(11, 16), 60)) == [1]
    assert growing(dict.fromkeys(range(11, 16), 150) | {13: 600}) == [13, 1]


def test_a_new_topic_or_one_long_document_explains_a_rise():
    assert growing({12: 150}, new=[12]) == []
    assert growing(dict.fromkeys(range(11, 16), 60), new=[11, 12, 13]) == [1]
    assert growing({12: 150}, bunching=100) == []


@pytest.mark.parametrize("size", [5, 100, 2000])
def test_a_batch_like_the_rest_has_no_growing_topic(size):
    rng = np.random.default_rng(0)
    batches = rng.multinomial(size, [1 / 20] * 20, 100).tolist()
    assert sum(bool(growing(dict(zip(LEAVES, batch, strict=True)), usual=0)) for batch in batches) <= 2


def test_a_phrase_is_told_once_in_its_usual_spelling():
    earlier = ["The build fails on JDK 11", "A slow query"] * 200
    batch = ["Move to JDK17 soon"] * 7 + ["The build fails on jdk-17"] * 3 + earlier[:40]
    assert growing_phrases(batch, earlier) == [("JDK17", list(range(10)), 0)]
    assert growing_phrases(earlier[:50], earlier) == growing_phrases(batch[:4], earlier) == []


def test_the_report_of_a_batch():
    rng = random.Random(0)
    subjects = [
        "oven flour butter recipe bake dough sugar pastry kitchen roast garlic sauce",
        "goal striker referee league stadium penalty keeper match coach tackle midfield trophy",
        "planet telescope orbit galaxy comet nebula asteroid lunar eclipse rocket solar gravity",
    ]

    def frame(prefix, counts, *more):
        texts = [
            " ".join(rng.sample(s.split(), 7))
            for s, n in zip(subjects, counts, strict=True)
            for _ in range(n)
        ]
        return pl.DataFrame({"text": [*texts, *more]}).with_columns(
            id=pl.format(prefix + "{}", pl.int_range(pl.len()))
        )

    grove = textgrove.build(frame("old", [100, 100, 20]), text="text", id="id", topics=3, encoder="none")
    result = grove.add(frame("new", [5, 5, 30], "The mortgage on my narrowboat is overdue again", "!!!"))
    assert result["new"] == result["merged"] == []
    [topic] = result["growing"]
    assert topic["id"] == 3 and topic["added"] in (30, 31) and topic["size"] == 20 + topic["added"]
    assert (topic["share"], topic["share_before"]) == (topic["added"] / 41, 20 / 220)
    assert len(topic["examples"]) == 3
    assert all(
        e["doc_id"].startswith("new") and e["excerpt"].split()[0] in subjects[2] for e in topic["examples"]
    )
    assert [example["doc_id"] for example in result["low_fit"]["examples"]] == ["new40"]
    assert result["low_fit"]["count"] == 1


@pytest.fixture(scope="module")
def tickets(shared):
    frame = pl.read_csv(shared / "exports" / "jira-hadoop.csv", infer_schema=False)
    return frame.sort(pl.col("Created").str.to_datetime("%d/%b/%y %H:%M"), maintain_order=True)


def test_the_jdk_17_tickets_are_reported_as_a_growing_subject(tickets):
    result = textgrove.build(tickets[:-500], encoder="none").add(tickets[-500:])
    [found] = [found for found in result["phrases"] if re.fullmatch(r"JDK.?17", found["phrase"])]
    assert found["share"] > 10 * found["share_before"] and len(result["phrases"]) <= 4
    assert len(found["examples"]) == 3
    assert {example["doc_id"] for example in found["examples"]} <= set(tickets[-500:]["Issue id"])


def test_a_random_batch_of_real_tickets_is_not_growth(tickets):
    shuffled = tickets.sample(fraction=1, shuffle=True, seed=0)
    grove = textgrove.build(shuffled[:-500], encoder="none")
    result = grove.add(shuffled[-500:])
    assert result["growing"] == result["phrases"] == []
