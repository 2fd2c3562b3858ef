"""What must be true of every tree, through Python and through the command line."""

import itertools
import random
import unicodedata

import numpy as np
import polars as pl
import pytest

import textgrove

PLACE = ["topic_id", "subtopic_id", "topic_path", "fit"]
COPIED = "The oven and the flour and the butter, again"


def partition(table, column="topic_path"):
    return {frozenset(group["text"]) for _, group in table.group_by(column)}


def words_of(shown):
    return " ".join(" ".join([topic["name"], *topic["keywords"]]) for topic in shown["topics"]).lower()


def test_no_documents_get_a_plain_message(run, tmp_path):
    with pytest.raises(textgrove.TextgroveError, match="no documents"):
        textgrove.build([], "x.grove")
    for name, content in {"header.csv": "id,text\n", "empty.txt": "", "blank.txt": "\n\n"}.items():
        (tmp_path / name).write_text(content)
        result = run("build", name, status=1)
        assert "no documents" in result.err and len(result.err.splitlines()) == 1
    assert not list(tmp_path.glob("*.grove"))


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize("with_vectors", [False, True])
def test_a_few_documents_make_a_valid_tree(product, pile, encoder, check_tree, n, with_vectors):
    texts = pile(n)["text"].to_list()
    shown, table = product.build(texts, vectors=encoder.encode(texts) if with_vectors else None)
    check_tree(shown, table)
    assert (shown["documents"], shown["no_content"]) == (n, 0)


@pytest.mark.parametrize("with_vectors", [False, True])
def test_the_same_text_always_gets_the_same_topic(product, pile, encoder, check_tree, with_vectors):
    def vectors(texts):
        return encoder.encode(texts) if with_vectors else None

    others, unseen = pile(100)["text"].to_list(), pile(30, seed=1)["text"].to_list()
    texts = others + [COPIED] * 500
    random.Random(0).shuffle(texts)
    shown, table = product.build(texts, vectors=vectors(texts))
    check_tree(shown, table)
    place = table.filter(text=COPIED).select(PLACE).unique()
    assert len(place) == 1
    assert shown["topics"][0]["id"] == place["topic_id"][0] and shown["topics"][0]["size"] > 500

    assert product.assign([COPIED], vectors([COPIED])).select(PLACE).equals(place)
    batch = unseen + texts + unseen
    assigned = product.assign(batch, vectors(batch)).select(PLACE)
    assert assigned[30:-30].equals(table.select(PLACE))
    assert assigned[:30].equals(assigned[-30:])
    for row in range(4):
        alone = unseen[row : row + 1]
        assert product.assign(alone, vectors(alone)).select(PLACE).equals(assigned[row])


def test_copies_do_not_distort_the_tree(product, pile):
    others = pile(100)["text"].to_list()
    assert partition(product.build(others + [COPIED] * 500)[1]) == partition(
        product.build([*others, COPIED])[1]
    )


@pytest.mark.parametrize("with_vectors", [False, True])
def test_order_and_threads_leave_the_partition_alone(product, pile, encoder, monkeypatch, with_vectors):
    rng = random.Random(0)
    words = " ".join(pile(50)["text"]).split()
    # Noise leaves many documents between topics, where any dependence on order would show.
    texts = [f"{text} {' '.join(rng.sample(words, 16))}" for text in pile(600)["text"]]
    found = []
    for threads in ("1", "4"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        rng.shuffle(texts)
        table = product.build(texts, vectors=encoder.encode(texts) if with_vectors else None)[1]
        found.append((partition(table), partition(table, "topic_id")))
    assert found[0] == found[1]


def test_three_texts_make_three_topics_and_a_notice(product, pile, check_tree, caplog):
    shown, table = product.build(pile(3)["text"].to_list() * 20, topics=8)
    check_tree(shown, table)
    assert [topic["size"] for topic in shown["topics"]] == [20, 20, 20]
    assert any("8" in message and "3" in message for message in caplog.messages)


@pytest.mark.parametrize("topics", [None, 7])
@pytest.mark.parametrize("with_vectors", [False, True])
def test_parents_are_the_union_of_their_children_with_ties(product, check_tree, topics, with_vectors):
    corners = list(itertools.product([0, 1], repeat=8))
    pairs = "red blue cat dog sun moon tea coffee north south iron gold rain snow oak pine".split()  # noqa: SIM905
    texts = [" ".join(pairs[2 * axis + side] for axis, side in enumerate(corner)) for corner in corners]
    shown, table = product.build(texts, topics, np.array(corners) - 0.5 if with_vectors else None)
    check_tree(shown, table)
    assert topics in (None, table["topic_id"].n_unique())


def test_null_blank_and_punctuation_have_no_content(product, pile, encoder, check_tree):
    nothing = [None, "", " \t", "!!!"]
    texts = nothing + pile(40)["text"].to_list()
    for vectors in (None, encoder.encode([text or "" for text in texts])):
        shown, table = product.build(texts, vectors=vectors)
        check_tree(shown, table)
        assert shown["no_content"] == 4 and table["topic_id"][:4].null_count() == 4
        assert table["text"].to_list() == texts
        assigned = product.assign([*nothing, "???"], None if vectors is None else vectors[:5])
        assert assigned.select(PLACE).null_count().row(0) == (5,) * 4


def test_nothing_but_no_content_is_an_error(run, tmp_path):
    (tmp_path / "noise.txt").write_text("!!!\n???\n")
    assert "Error:" in run("build", "noise.txt", "--encoder", "none", status=1).err
    assert not (tmp_path / "noise.grove").exists()


def test_stop_words_alone_have_no_content_only_without_an_encoder(product, pile, encoder, check_tree):
    texts = ["When will it go through?", *pile(40)["text"]]
    assert product.build(texts)[1]["topic_id"][0] is None
    shown, table = product.build(texts, vectors=encoder.encode(texts))
    check_tree(shown, table)
    assert shown["no_content"] == 0


def test_an_encoder_places_stop_words(pile, encoder, check_tree):
    texts = ["When will it go through?", "Where is it?", *pile(40)["text"]]
    grove = textgrove.build(texts, encoder=encoder)
    check_tree(grove.show(), grove.export())
    assert grove.show()["no_content"] == 0
    assert grove.assign(["Why would it be there?"])["topic_id"][0] is not None


def test_a_number_is_text(product, check_tree):
    shown, table = product.build([404, 404, 500, 503])
    check_tree(shown, table)
    assert shown["no_content"] == 0
    assert table["text"].to_list() == [404, 404, 500, 503]


@pytest.mark.parametrize("with_vectors", [False, True])
def test_a_shared_preamble_does_not_hide_the_bodies(product, pile, encoder, with_vectors):
    terms = "notice confidential recipient liability statute warranty herein disclosure party clause"
    preamble = " ".join(random.Random(0).choices(terms.split(), k=400))
    frame = pile(80).with_columns(text=preamble + " " + pl.col("text"))
    texts = frame["text"].to_list()
    table = product.build(texts, 4, encoder.encode(texts) if with_vectors else None)[1]
    assert partition(table, "topic_id") == partition(frame, "subject")


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_and_vowel_signs_survive_in_names(product, form):
    subjects = ["café crème brûlée pâtisserie", "கிரிக்கெட் விளையாட்டு வீரர் போட்டி", "किताब पुस्तकालय कहानी लेखिका"]
    texts = [" ".join(words) for subject in subjects for words in itertools.permutations(subject.split(), 3)]
    shown, _ = product.build([unicodedata.normalize(form, text) for text in texts], topics=3)
    known = set(unicodedata.normalize("NFC", " ".join(subjects)).split())
    for topic in shown["topics"]:
        words = unicodedata.normalize("NFC", topic["name"].lower()).replace(",", " ").split()
        named = {word for word in words if word[0].isalpha() and word != "and"}
        assert named and named <= known


def test_c_plus_plus_and_c_sharp_are_different_words(product):
    tails = ["compiler", "tutorial", "syntax", "library", "debugger", "course"]
    texts = [f"{name} {tail} in {name}" for name in ("C++", "C#") for tail in tails]
    shown, table = product.build(texts, topics=2)
    assert partition(table, "topic_id") == {frozenset(texts[:6]), frozenset(texts[6:])}
    assert "c++" in words_of(shown) and "c#" in words_of(shown)


@pytest.mark.parametrize("seed", range(12))
def test_any_pile_gives_a_valid_tree_that_survives_saving(pile, encoder, check_tree, tmp_path, seed):
    rng = random.Random(seed)
    odd = [None, "", "!!!", "the", "x", "42", "🙂", "a\0b", "日本語の文章", "=1+1", "[red]", "word " * 300]
    pool = pile(rng.choice([1, 3, 20, 200]), seed)["text"].to_list()
    texts = pool[:1] + rng.choices(pool + rng.sample(odd, rng.randrange(len(odd))), k=rng.randrange(300))
    chosen, topics = rng.choice(["none", encoder]), rng.choice([None, 1, 2, 9, 500])
    grove = textgrove.build(texts, topics=topics, encoder=chosen, seed=seed)
    shown, table = grove.show(), grove.export()
    check_tree(shown, table)
    assert table["text"].to_list() == texts
    assert len(table.select("text", *PLACE).unique()) == len(set(texts))
    assert all(np.isfinite(value) for value in grove.evaluate("text").values() if isinstance(value, float))
    assert all(grove.show(topic["id"])["typical"] for topic in shown["topics"])

    grove.save(tmp_path / "x.grove")
    reopened = textgrove.open(tmp_path / "x.grove", encoder=None if chosen == "none" else chosen)
    assert reopened.show() == shown and reopened.export().equals(table)
    assert reopened.assign(texts).equals(table)
    unseen = odd + pile(10, seed + 100)["text"].to_list()
    assert reopened.assign(unseen).equals(grove.assign(unseen))
