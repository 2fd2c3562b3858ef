import random
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import textgrove
from textgrove import TextgroveError
from textgrove.grove.shifts import find_steps

SUBJECTS = [
    "oven flour butter recipe bake dough sugar pastry kitchen roast garlic sauce",
    "goal striker referee league stadium penalty keeper match coach tackle midfield trophy",
    "planet telescope orbit galaxy comet nebula asteroid lunar eclipse rocket solar gravity",
]


def dated(rows, **options):
    """A grove of (subject, date) rows."""
    rng = random.Random(0)
    texts = [" ".join(rng.sample(SUBJECTS[subject].split(), 6)) for subject, _ in rows]
    frame = pl.DataFrame({"text": texts, "day": [day for _, day in rows]})
    return textgrove.build(frame, text="text", date="day", encoder="none", topics=3, **options)


def spread(start, days, n=60):
    return [(i % 3, start + timedelta(days * i // (n - 1))) for i in range(n)]


@pytest.fixture(scope="module")
def year():
    """Astronomy takes off in September. April is empty, and December has two days."""
    rows = [(2, date(2023, 12, 2))] * 3 + [(0, None)] * 4 + [(0, date(1970, 1, 1)), (1, date(2099, 1, 1))]
    for month in {*range(1, 12)} - {4}:
        for subject, n in enumerate([20, 20, 30 if month >= 9 else 2]):
            rows += [(subject, date(2023, month, 1 + i % 28)) for i in range(n)]
    return dated(rows)


def test_counts_shares_and_marks(year, caplog):
    table = year.trends()
    assert table["period"].unique(maintain_order=True).to_list() == [f"2023-{m:02}" for m in range(1, 13)]
    assert len(table) == 36 and table["count"].sum() == year.show()["documents"] - 6
    space = table.filter(pl.col("count").sum().over("topic_id") == 107)
    assert space["count"].to_list() == [2, 2, 2, 0, 2, 2, 2, 2, 30, 30, 30, 3]
    assert space["share"][2:4].to_list() == [pytest.approx(2 / 42), None]
    marked = space.drop_nulls("mark").select("start", "mark", "share_before", "share_after")
    assert marked.rows() == [(date(2023, 9, 1), "rise", pytest.approx(2 / 42), pytest.approx(30 / 70))]
    assert table.filter(period="2023-12")["mark"].is_null().all()
    for told in (
        "4 documents with no date",
        "2 documents dated far",
        "2023-12, has dates for its first 2 days",
    ):
        assert told in caplog.text


def test_a_topic_a_period_and_bounds(year):
    assert year.trends(1)["topic_id"][0] == 1
    assert year.trends(period="quarter")["period"][:4].to_list() == [f"2023-Q{q}" for q in (1, 2, 3, 4)]
    assert year.trends(since="2023-02", until="2023-03")["count"].sum() == 84
    assert year.trends(since=date(2023, 12, 2))["count"].sum() == 3
    assert year.trends(since="1970", period="year")["period"].n_unique() == 54


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": "hour"}, "day, week, month"),
        ({"depth": 0}, "1 or more"),
        ({"since": "3/4/2023"}, "such as 2024"),
        ({"until": "2023-13"}, "such as 2024"),
        ({"since": "2025", "until": "2026"}, "run from 2023-01-01 to 2023-12-02"),
        ({"since": "1970", "period": "day"}, "limit is 4,000"),
        ({"topic": 999}, "no topic 999"),
    ],
)
def test_mistakes(year, options, message):
    with pytest.raises(TextgroveError, match=message):
        year.trends(**options)


@pytest.mark.parametrize(
    ("rows", "first", "n"),
    [
        (spread(date(2024, 3, 5), 0), "2024-03-05", 1),
        (spread(date(2024, 12, 30), 69), "2025-W01", 10),
        (spread(date(1961, 2, 3), 1700), "1961-Q1", 19),
        ([(i % 3, date(2020 + i % 2, 1, 1)) for i in range(60)], "2020", 2),
        (spread(date(2024, 3, 5), 9) + [(0, date(1970, 1, 1))] * 70, "2024-03-05", 10),
        (spread(date(2019, 3, 5), 9) + spread(date(2024, 3, 5), 9), "2019-Q1", 21),
    ],
)
def test_the_period_follows_the_dates(rows, first, n):
    periods = dated(rows).trends()["period"]
    assert (periods[0], periods.n_unique()) == (first, n)


def test_no_dates():
    with pytest.raises(TextgroveError, match=r"no dates.*--date"):
        textgrove.build(SUBJECTS, encoder="none").trends()
    with pytest.raises(TextgroveError, match="no topics yet"):
        textgrove.create(encoder="none").trends()


def test_one_long_document_is_no_rise():
    rng, days = random.Random(0), spread(date(2024, 1, 1), 365, 240)
    rows = [(subject, day, 1) for subject, day in days] + [(0, date(2024, 7, 4), 150)]
    texts = [
        "\n\n".join(" ".join(rng.sample(SUBJECTS[subject].split(), 7)) + "." for _ in range(n))
        for subject, _, n in rows
    ]
    frame = pl.DataFrame({"text": texts, "day": [day for _, day, _ in rows]})
    table = textgrove.build(
        frame, text="text", date="day", unit="paragraph", encoder="none", topics=3
    ).trends()
    assert table["count"].max() > 100 and table["mark"].is_null().all()


def test_shuffled_dates_seldom_give_a_mark(shared):
    table = textgrove.build(shared / "exports" / "jira-hadoop.csv", encoder="none").trends(depth=2)
    leaves = table.filter(~pl.col("topic_id").is_in(table["parent"].drop_nulls().implode()))
    counts = leaves["count"].to_numpy().reshape(leaves["topic_id"].n_unique(), -1)
    topics, periods = (np.repeat(np.arange(len(sums)), sums) for sums in (counts.sum(1), counts.sum(0)))
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        shuffled = np.zeros_like(counts)
        np.add.at(shuffled, (topics, rng.permutation(periods)), 1)
        alarms += any(find_steps(shuffled, counts.sum(0), np.ones(len(counts))))
    assert alarms <= 5
