"""A mail thread stays together."""

import random

import numpy as np
import pytest

import textgrove


@pytest.fixture
def mails(pile):
    """Forty threads of three mails, whose last strays to another subject, and twenty lone mails."""
    texts, made = pile(200)["text"], []
    for n in range(40):
        made += [
            (f"a{n}", None, "", texts[n]),
            (f"b{n}", f"a{n}", "", texts[n + 40]),
            (f"c{n}", f"b{n}", "", " ".join(texts[n + 81].split()[:4]) if n % 3 else "Agreed, lovely"),
        ]
    return made + [(f"d{n}", None, "", texts[n + 160]) for n in range(20)]


def by_mail(table, column="topic_path"):
    return {id.strip("<").split("@")[0]: value for id, value in table.select("doc_id", column).rows()}


@pytest.mark.parametrize("way", ["words", "encoder", "vectors"])
def test_threads_stay_together_in_any_order_and_across_files(run, mbox, mails, check_tree, encoder, way):
    mails += [("twin", None, "", mails[5][3]), ("blank", "a1", "", "")]

    def build(mails, source):
        vectors = encoder.encode([mail[3] for mail in mails]) if way == "vectors" else None
        chosen = {"words": "none", "encoder": encoder, "vectors": "auto"}[way]
        grove = textgrove.build(source, encoder=chosen, vectors=vectors, topics=4)
        check_tree(grove.show(), grove.export())
        assert grove.assign(source, vectors=vectors).equals(grove.export())
        return grove.export()

    table = build(mails, mbox("all.mbox", mails))
    paths, tops = by_mail(table), by_mail(table, "topic_id")
    assert all(paths[f"a{n}"] == paths[f"b{n}"] == paths[f"c{n}"] for n in range(40))
    assert paths["twin"] == paths["blank"] == paths["a1"]
    assert len({tops[f"a{n}"] for n in range(4)}) == 4
    random.Random(0).shuffle(mails)
    again = build(mails, [mbox("1.mbox", mails[:70]), mbox("2.mbox", mails[70:])])
    assert all(by_mail(again, column) == by_mail(table, column) for column in ("topic_path", "fit", "topic"))


@pytest.mark.parametrize("id", [None, ""])
def test_a_reply_joins_its_thread_in_the_grove(run, mbox, mails, id):
    grove = textgrove.build(mbox("old.mbox", mails), encoder="none", topics=4, id=id)
    held = dict(zip([mail[0] for mail in mails], grove.export()["topic_path"], strict=True))
    football = mails[3][3]
    new = [
        ("to-root", "a0", "", football),
        ("to-parent", "c2", "", football),
        ("to-new", "to-parent", "", "penalty referee"),
        ("to-lone", "d3", "", "penalty keeper"),
        ("equal", "unknown", "", football),
        ("fresh", None, "", "oven flour butter recipe bake dough sugar"),
        ("stray", "fresh", "", "telescope"),
    ]
    table = grove.assign(mbox("new.mbox", new))
    assert table["topic_path"][:5].to_list() == [held[name] for name in ("a0", "a2", "a2", "d3", "a1")]
    assert table["topic_path"][5] == table["topic_path"][6]
    assert table["topic_id"][5] == table["topic_id"][0] != table["topic_id"][4]
    assert table["fit"][0] < table["fit"][4]


def test_one_thread_makes_one_topic(run, mbox, pile, check_tree):
    mails = [(f"m{n}", f"m{n - 1}", "", text) for n, text in enumerate(pile(12)["text"])]
    grove = textgrove.build(mbox("one.mbox", mails), encoder="none", topics=4)
    check_tree(grove.show(), grove.export())
    assert [topic["size"] for topic in grove.show()["topics"]] == [12]
    divided = textgrove.build("one.mbox", encoder="none", topics=4, unit="sentence")
    assert len(np.unique(divided.export()["topic_id"])) == 4
