"""What the benchmarks share: the labelled corpora, a tree's levels, and Markdown tables."""

import numpy as np
import polars as pl

TUNING = ["bbc", "searchsnippets", "stackoverflow", "banking77", "tweet", "20ng-body"]
HELD_OUT = ["r8-raw", "agnews-test", "biomedical", "clinc150", "googlenews-t"]
GROUPS = {
    "quality": TUNING + HELD_OUT,
    "tuning": TUNING,
    "held-out": HELD_OUT,
    "timed": ["banking77", "agnews-test", "bbc", "20ng-body"],
}


def corpus_names(wanted):
    """The names, with each of `GROUPS` spelt out."""
    return [name for group in wanted for name in GROUPS.get(group, [group])]


def shuffled(folder, name):
    """A corpus in a fixed random order, without its blank rows."""
    frame = pl.read_ndjson(folder / f"{name}.jsonl.gz").filter(pl.col("text").str.contains(r"\S"))
    return frame[np.random.default_rng(0).permutation(len(frame))]


def levels(exported):
    """For each depth, each document's topic there, or its leaf if that is higher; -1 for no content."""
    paths = [path.split("/") for path in exported["topic_path"].fill_null("-1")]
    return [[int(path[: depth + 1][-1]) for path in paths] for depth in range(max(map(len, paths)))]


def markdown(table):
    style = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True, "float_precision": 1}
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, **style):
        return str(table)
