"""Labels: how they are read, matched with documents, changed, and kept through a grove's life."""

import polars as pl
import pytest

import textgrove
from textgrove import TextgroveError


@pytest.fixture(scope="module")
def frame(pile):
    return pile(60).with_columns(id=pl.format("T-{}", pl.int_range(60)))


@pytest.fixture(scope="module")
def built(frame):
    return textgrove.build(frame, encoder="none", topics=4)


@pytest.fixture
def grove(built, tmp_path):
    return built.save(tmp_path / "x.grove")


def stored(grove):
    return dict(grove.labels.select("doc_id", "category").rows())


@pytest.mark.parametrize(
    "content",
    [
        b"doc_id,text,category\nT-1,,Sport\nT-2,,\nT-5,,sport \nT-4,,Caf\xc3\xa9\n",
        b"My labels;;\r\n\r\nDOC_ID;Text;Category\r\nT-1;;Sport\r\nT-2;; \r\n;;\r\n"
        b" T-5 ;;SPORT\r\nT-4;;Caf\xe9\r\n",
        "category\tdoc_id\nSport\tT-1\n;\tT-2\nSport\tT-5\nCafé\tT-4\n\tT-404\n".encode("utf-16"),
        b"id,category\nT-1,Sport\nT-1,sport\nT-5,Sport\nT-4,Caf\xc3\xa9\n",
    ],
)
def test_a_sheet_as_people_save_it(grove, tmp_path, content):
    (tmp_path / "todo.csv").write_bytes(content)
    result = grove.label(tmp_path / "todo.csv")
    assert stored(grove) == {"T-1": "Sport", "T-4": "Café", "T-5": "Sport"}
    assert (result["added"], result["labelled"], result["new_categories"]) == (3, 3, ["Sport", "Café"])


def test_case_and_spacing_make_no_new_category(grove):
    grove.label({"T-0": "Log in"})
    result = grove.label({"T-1": " LOG  IN", "T-2": "login", "T-3": ["b", "log in", "B"], "T-4": None})
    assert stored(grove) == {"T-0": "Log in", "T-1": "Log in", "T-2": "Log in", "T-3": "Log in;b"}
    assert result["new_categories"] == ["b"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("T-1", "a"), ("T-404", "b"), ("T-405", "b")], r'no document "T-404" \(nor 1 more'),
        ([("T-1", "a"), ("T-1", "b")], '"T-1" is labelled twice'),
        ([("T-1", "a"), (None, "b")], "no id"),
        ([("T-1", "a"), ("T-2", "b" * 201)], "at most 200"),
    ],
)
def test_a_bad_row_stores_nothing(grove, rows, message):
    with pytest.raises(TextgroveError, match=message):
        grove.label(pl.DataFrame(rows, ["doc_id", "category"], orient="row"))
    assert stored(grove) == {}


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "Say what to label"),
        ({"topic": 1, "docs": "T-1", "category": "a"}, "in one way"),
        ({"topic": 1}, "--as CATEGORY"),
        ({"topic": 1, "category": "a", "clear": True}, "either"),
        ({"source": {"T-1": "a"}, "category": "a"}, "its own categories"),
        ({"column": "kind"}, 'no column "kind"'),
        ({"source": pl.DataFrame({"doc_id": ["T-1"], "kind": ["a"]})}, "--column"),
        ({"source": pl.DataFrame({"ticket": ["T-1"], "category": ["a"]})}, "--id"),
    ],
)
def test_an_unclear_request_is_refused(grove, request_, message):
    with pytest.raises(TextgroveError, match=message):
        grove.label(**request_)


def test_a_label_can_be_changed_and_cleared(grove):
    assert grove.label({})["labelled"] == 0
    grove.label({"T-1": "a", "T-2": "b", "T-3": "c"})
    result = grove.label({"T-1": "b", "T-2": "b", "T-4": "c"})
    assert (result["added"], result["changed"], result["unchanged"]) == (1, 1, 1)
    assert grove.label(docs=["T-3", "T-9"], clear=True)["cleared"] == 1
    grove.label(docs="T-4", category=["x", "b"])
    assert stored(grove) == {"T-1": "b", "T-2": "b", "T-4": "b;x"}


def test_another_groves_sheet_is_refused(grove, frame):
    sheet = frame.head(4).select(doc_id="id", text=pl.col("text").reverse(), category="subject")
    with pytest.raises(TextgroveError, match="another grove"):
        grove.label(sheet)
    assert grove.label(sheet.drop("text"))["added"] == 4


@pytest.fixture(scope="module")
def numbered(pile):
    ids = ["007", "7", "042", "13404344", "13404345", "1.10", "1.1", "1234567890123456789", "2.2222222E7"]
    frame = pile(len(ids)).with_columns(id=pl.Series(ids))
    return textgrove.build(frame, encoder="none"), dict(frame.select("id", "text").rows())


@pytest.mark.parametrize(
    ("saved", "meant", "needs_text"),
    [
        ("007", "007", False),
        ("7", "007", True),
        ("7", "7", True),
        ("42", "042", False),
        ("1.3404344E7", "13404344", False),
        ("13404344.0", "13404344", False),
        ("1.34E+07", "13404345", True),
        ("1,34E+07", "13404344", True),
        ("1.1", "1.10", True),
        ("1234567890123450000", "1234567890123456789", True),
        ("22222222", "2.2222222E7", False),
    ],
)
def test_a_retyped_id_never_reaches_the_wrong_document(numbered, tmp_path, saved, meant, needs_text):
    grove, sheet = numbered[0].save(tmp_path / "x.grove"), tmp_path / "todo.csv"
    sheet.write_text(f'doc_id,category\n"{saved}",a\n')
    if needs_text:
        with pytest.raises(TextgroveError, match="as a spreadsheet saves it"):
            grove.label(sheet)
        sheet.write_text(f'doc_id,text,category\n"{saved}",{numbered[1][meant]},a\n')
    grove.label(sheet)
    assert stored(grove) == {meant: "a"}


def test_an_id_in_python_is_taken_as_typed(numbered, tmp_path):
    grove = numbered[0].save(tmp_path / "x.grove")
    grove.label({"7": "a", "1.1": "b"})
    with pytest.raises(TextgroveError, match='no document "0042"'):
        grove.label({"0042": "a"})
    assert stored(grove) == {"7": "a", "1.1": "b"}


def test_a_partly_filled_column(frame, tmp_path):
    frame = frame.drop("id").with_columns(Kind=pl.when(pl.int_range(60) < 3).then("subject"))
    grove = textgrove.build(frame, encoder="none")
    grove.label(column="kind")
    assert stored(grove) == {"1": "cooking", "2": "football", "3": "astronomy"}
    # Without ids a row is known by its text, wherever sorting has put it.
    frame.with_columns(Kind=pl.when(pl.int_range(60) == 3).then("subject")).reverse().write_csv(
        tmp_path / "a.csv"
    )
    assert grove.label(tmp_path / "a.csv", column="Kind")["added"] == 1
    assert stored(grove)["4"] == "banking"


def test_a_topics_label_yields_to_a_documents(grove):
    table = grove.export()
    inside = table.filter(topic_id=1)["doc_id"].to_list()
    grove.label({inside[0]: "mine"})
    result = grove.label(topic=1, category="broad")
    assert result["categories"][0] == {"category": "broad", "labels": 0, "by_topic": len(inside) - 1}
    grove.label({inside[1]: "mine"})
    grove.label(topic=1, category="wide")
    assert stored(grove) == dict.fromkeys(inside, "wide") | dict.fromkeys(inside[:2], "mine")
    grove.label(topic=1, clear=True)
    assert stored(grove) == dict.fromkeys(inside[:2], "mine")


def test_labels_survive_add_updates_and_rebuild_and_leave_with_remove(grove, frame, pile):
    labels = dict(frame.head(8).select("id", "subject").rows()) | {"T-8": "Xylophones"}
    grove.label(labels)
    grove.classify()
    grove.add(pile(20, seed=1).with_columns(id=pl.format("N-{}", pl.int_range(20))))
    grove.add(frame.head(1).with_columns(text=pl.lit("The oven and a new recipe for pastry")))
    grove.add(frame[1].with_columns(subject=pl.lit("another cell")))
    assert stored(grove) == labels
    grove.rebuild(seed=3)
    assert stored(textgrove.open(grove.path)) == labels
    certain = grove.classify().filter(confidence=1)
    assert dict(certain.select("doc_id", "category").rows()) == labels
    grove.remove("T-8")
    assert b"Xylophones" not in grove.path.read_bytes()
    assert "Xylophones" not in grove.classify()["category"]
    grove.add(frame[8])
    assert "T-8" not in stored(grove)


def test_labels_on_paragraphs(frame, caplog):
    texts = frame["text"].to_list()
    documents = pl.DataFrame({"id": [f"D{i}" for i in range(20)]})
    documents = documents.with_columns(
        text=pl.Series(["\n\n".join(texts[i : i + 3]) for i in range(0, 60, 3)])
    )
    grove = textgrove.build(documents, encoder="none", unit="paragraph")
    sheet = grove.suggest(4)
    assert sheet.columns == ["doc_id", "unit", "text", "category"]
    grove.label(sheet.with_columns(category=pl.lit("a")))
    assert sorted(grove.labels["doc_id", "unit"].rows()) == sorted(sheet["doc_id", "unit"].rows())
    grove.label(docs=sheet["doc_id"], clear=True)

    grove.label({("D0", 1): "a", ("D0", 3): "b", "D1": "c"})
    grove.add(pl.DataFrame({"id": ["D0"], "text": [f"{texts[2]}\n\n{texts[1]}"]}))
    assert "no longer have 1 of their labelled paragraphs" in caplog.text
    grove.label(pl.DataFrame({"doc_id": ["D0"], "unit": [3], "text": [texts[2]], "category": ["d"]}))
    expected = [("D0", 1, "d"), ("D1", 1, "c"), ("D1", 2, "c"), ("D1", 3, "c")]
    assert grove.labels.drop("by_topic").rows() == expected
    assert grove.classify().filter(confidence=1)["doc_id", "unit", "category"].rows() == expected
    assert grove.classify(documents[1])["confidence"].to_list() == [1, 1, 1]
    with pytest.raises(TextgroveError, match="has no paragraph 9"):
        grove.label({("D1", 9): "a"})
