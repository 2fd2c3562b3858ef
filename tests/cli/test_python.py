"""`textgrove.build`, `textgrove.open` and the methods of `Grove`."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import normalized_mutual_info_score

import textgrove
from textgrove import TextgroveError
from textgrove.grove.model import Model


def test_a_grove_without_a_path_lives_in_memory(pile, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grove = textgrove.build(pile(40), encoder="none", topics=4)
    assert grove.path is None and not list(tmp_path.iterdir())
    assert grove.topics.to_dicts() == grove.show()["topics"]
    saved = grove.save("a?b #%41.grove")
    assert list(tmp_path.iterdir()) == [saved.path] == [tmp_path / "a?b #%41.grove"]
    monkeypatch.chdir(tmp_path.parent)
    assert saved.save(tmp_path / "copy.grove").export().equals(grove.export())


def test_a_pandas_frame(pile):
    import pandas as pd

    frame = pd.DataFrame(pile(20).to_dict(as_series=False))
    table = textgrove.build(frame, text="text", encoder="none").export()
    assert table.select("text", "subject").equals(pile(20))
    assert table["doc_id"].to_list() == [str(row) for row in range(1, 21)]


def test_cells_come_back_untouched(tmp_path):
    noon = datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.UTC)
    frame = pl.DataFrame(
        {
            "text": ["  oven\r\nflour ", None, "goal\0keeper"],
            "zip": ["007", "", None],
            "big": pl.Series([2**64 - 1, 0, None], dtype=pl.UInt64),
            "ratio": pl.Series([0.1, float("nan"), None], dtype=pl.Float32),
            "price": [Decimal("1.10"), None, Decimal("3.00")],
            "when": [noon, None, noon],
            "tags": [["a"], [], None],
            "record": [{"a": 1}, None, {"a": None}],
            "kind": pl.Series(["x", "y", None], dtype=pl.Enum(["y", "x"])),
            "raw": [b"\xff", b"", None],
            "nothing": [None] * 3,
            "*": [1, 2, 3],
            "^t.*$": [True, False, None],
        }
    )
    textgrove.build(frame, tmp_path / "x.grove", text="text", date="when", encoder="none")
    grove = textgrove.open(tmp_path / "x.grove")
    for table in (grove.export(), grove.assign(frame)):
        assert table.columns[: frame.width] == frame.columns
        for ours, theirs in zip(table, frame, strict=False):
            assert_frame_equal(ours.alias("a").to_frame(), theirs.alias("a").to_frame())
    assert grove.evaluate("*")["classes"] == 3


def test_our_columns_give_way_to_the_users(pile):
    frame = pile(8).with_columns(topic=pl.lit("mine"), fit=1, fit_textgrove=2)
    table = textgrove.build(frame, text="text", encoder="none").export()
    assert table[:, :5].equals(frame)
    ours = "doc_id topic_id topic_textgrove subtopic_id subtopic topic_path fit_textgrove_textgrove"
    assert table.columns[5:] == ours.split()


def test_sources_with_different_columns_lose_no_value(tmp_path):
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    pl.DataFrame({"text": ["oven flour"], "n": [2**60 + 1], "a": [1]}).write_parquet(paths[0])
    pl.DataFrame({"text": ["goal keeper"], "n": [[0.5]], "b": [True]}).write_parquet(paths[1])
    grove = textgrove.build(paths, encoder="none")
    assert grove.export().select("n", "a", "b").rows() == [(str(2**60 + 1), 1, None), ("[0.5]", None, True)]
    assert grove.evaluate("b")["labelled"] == 1


def test_a_known_text_is_placed_without_the_model(pile, monkeypatch):
    grove = textgrove.build(pile(1200), encoder="none")
    monkeypatch.setattr(Model, "place", None)
    assert grove.assign(pile(1200)).equals(grove.export())


def test_new_texts_join_their_subject(pile):
    grove = textgrove.build(pile(200), encoder="none", topics=4)
    known = set(grove.export().select("subject", "topic_id").rows())
    assert len(known) == 4
    assert set(grove.assign(pile(40, seed=9)).select("subject", "topic_id").rows()) == known


def test_assigning_nothing_gives_an_empty_table(pile):
    grove = textgrove.build(pile(8), encoder="none")
    assert grove.assign(pile(8).clear()).equals(grove.export().clear())
    assert grove.assign([]).is_empty()


def test_an_encoder_object_must_be_given_again(pile, encoder, tmp_path):
    path, unseen = tmp_path / "x.grove", pile(10, seed=3)
    expected = textgrove.build(pile(40), path, encoder=encoder).assign(unseen)
    assert textgrove.open(path, encoder=encoder).assign(unseen).equals(expected)
    assert textgrove.open(path).assign(unseen, vectors=encoder.encode(unseen["text"])).equals(expected)
    with pytest.raises(TextgroveError, match="encoder"):
        textgrove.open(path).assign(unseen)
    assert len(textgrove.open(path).export()) == 40


def test_vectors_shape_the_tree_and_must_be_given_again():
    texts = [f"ticket {number}" for number in range(100, 160)]
    vectors = np.eye(8)[np.arange(60) % 3] + np.random.default_rng(0).normal(0, 0.02, (60, 8))
    grove = textgrove.build(texts, vectors=vectors, topics=3)
    found = grove.export()["topic_id"].to_list()
    assert found == found[:3] * 20 and len(set(found)) == 3
    assert grove.assign(["ticket a1", "ticket b2"], vectors=np.eye(8)[:2])["topic_id"].to_list() == found[:2]
    for wrong in (None, np.ones((1, 5))):
        with pytest.raises(TextgroveError, match="vectors"):
            grove.assign(["a new ticket"], vectors=wrong)


def test_equal_texts_with_different_vectors_share_a_topic_in_any_order(pile):
    texts = np.array(pile(30)["text"].to_list() * 3)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(90, 8))
    places = [
        set(textgrove.build(texts[rows], vectors=vectors[rows]).export().select("text", "topic_path").rows())
        for rows in (np.arange(90), rng.permutation(90))
    ]
    assert places[0] == places[1] and len(places[0]) == 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vectors": np.ones((3, 4))}, "2 documents"),
        ({"vectors": np.ones(2)}, "shape"),
        ({"vectors": np.ones((2, 0))}, "shape"),
        ({"vectors": [[1, 2], [3]]}, "table of numbers"),
        ({"vectors": [["a"], ["b"]]}, "table of numbers"),
        ({"vectors": [[1, 2], [3, np.nan]]}, "Row 2"),
        ({"topics": 0}, "topics"),
        ({"topics": 2.5}, "topics"),
        ({"seed": None}, "seed"),
        ({"encoder": 3}, "encode"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises(TextgroveError, match=cause):
        textgrove.build(["oven flour", "goal keeper"], **options)


def test_evaluate_counts_no_content_as_a_cluster_and_leaves_out_blank_truth(pile):
    extra = {"text": ["!!!", "???", "oven flour", "goal keeper"], "subject": ["cooking", "junk", " ", None]}
    grove = textgrove.build(pl.concat([pile(40), pl.DataFrame(extra)]), text="text", encoder="none", topics=4)
    figures, table = grove.evaluate("subject"), grove.export()
    assert [figures[key] for key in ("documents", "no_content", "labelled", "classes")] == [44, 2, 42, 5]
    assert figures["mean_fit"] == pytest.approx(table["fit"].mean())
    assert figures["accuracy"] == figures["purity"] == pytest.approx(41 / 42)
    assert figures["tree_f_measure"] == pytest.approx((30 + 11 * 20 / 21 + 2 / 3) / 42)
    assert 0 < figures["cohesion"] <= figures["depths"][-1]["cohesion"] <= 1
    for column, level in (("topic_id", figures), ("subtopic_id", figures["depths"][-1])):
        expected = normalized_mutual_info_score(table["subject"][:42], table[column][:42].fill_null(0))
        assert level["nmi"] == pytest.approx(expected)
    assert "nmi" not in grove.evaluate()


@pytest.mark.parametrize("name", [None, "x.grove"])
def test_threads_may_share_a_grove(pile, tmp_path, name):
    grove = textgrove.build(pile(40), name and tmp_path / name, encoder="none")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(grove.show, [1] * 8)) == [grove.show(1)] * 8
