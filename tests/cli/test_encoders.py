"""The default encoder, from the command line."""

import json
import os
import random

import polars as pl
import pytest

import textgrove


def test_the_default_encoder_is_recorded_and_used_after_reopening(run, pile, check_tree):
    terms = "notice confidential recipient liability statute warranty herein disclosure party clause"
    preamble = " ".join(random.Random(0).choices(terms.split(), k=400))
    frame = pile(24).with_columns(text=preamble + " " + pl.concat_str(["text"] * 6, separator=". "))
    grove = textgrove.build(frame, "x.grove", text="text", topics=4)
    shown = run("show", "x.grove", "--json").json
    if shown["encoder"] == "none":
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the default encoder cannot be fetched")
    assert "MiniLM" in shown["encoder"] and shown["revision"]
    check_tree(shown, grove.export())
    assert grove.evaluate("subject")["accuracy"] == 1

    unseen = pl.DataFrame({"text": ["When will it go through?", *pile(8, seed=1)["text"]]})
    unseen.write_csv("new.csv")
    run("assign", "x.grove", "new.csv", "-o", "out.parquet")
    placed = pl.read_parquet("out.parquet")
    assert placed.equals(grove.assign(unseen)) and not placed["topic_id"].has_nulls()
    assert grove.assign(unseen[3]).drop("doc_id").equals(placed[3].drop("doc_id"))


def test_a_build_goes_on_with_words_when_the_encoder_cannot_be_fetched(spawn, pile, tmp_path):
    pile(20).write_csv(tmp_path / "in.csv")
    empty = str(tmp_path / "cache")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": empty, "HF_HUB_CACHE": empty, "XDG_CACHE_HOME": empty}
    result = spawn("build", "in.csv", "--json", env=os.environ | offline)
    assert result.returncode == 0 and "words only" in result.stderr
    assert json.loads(result.stdout)["encoder"] == "none"
