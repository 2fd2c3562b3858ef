"""How well a tree that is kept alive by `add` matches a fresh build, and what an `add` costs.

    python benchmarks/incremental.py CORPORA [--corpora quality] [--only stream withheld cost]

stream    Build on a random fifth without --topics, and add the rest in 16 batches. Compare the AMI at the
          best depth with a fresh build's, and count the documents that a batch leaves in their top topic.
withheld  The same, with the class of median size kept out of the build. Compare its best F-measure.
cost      Add 100 imdb reviews to groves of 10,000 and of 100,000, in a warm process.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from corpora import corpus_names, levels, markdown, shuffled

import textgrove
from textgrove.metrics import ami

BATCHES = 16


def best_ami(table):
    return max(ami(table["label"].to_list(), level) for level in levels(table))


def best_f(table, label):
    nodes = table.select(topic=pl.col("topic_path").str.split("/"), hit=pl.col("label") == label).explode(
        "topic"
    )
    topics = nodes.drop_nulls().group_by("topic").agg(pl.sum("hit"), pl.len())
    return (2 * topics["hit"] / (topics["len"] + (table["label"] == label).sum())).max()


def streamed(frame, first, encoder):
    """The last export, and for each batch the share of earlier documents that kept their top-level topic."""
    grove, kept = textgrove.build(frame.filter(first), text="text", encoder=encoder), []
    rest, table = frame.filter(~first).sample(fraction=1, shuffle=True, seed=1), grove.export()
    for rows in np.array_split(np.arange(len(rest)), BATCHES):
        grove.add(rest[rows])
        earlier, table = table, grove.export()
        kept.append(earlier["topic_id"].eq_missing(table["topic_id"][: len(earlier)]).mean())
    return table, kept


def quality(frame, parts, encoder):
    frame = frame.select("text", pl.col("label").cast(pl.String)).with_row_index("id")
    fresh, first, row = (
        textgrove.build(frame, text="text", encoder=encoder).export(),
        frame["id"] < len(frame) // 5,
        {},
    )
    if "stream" in parts:
        table, kept = streamed(frame, first, encoder)
        row |= {"AMI": best_ami(table), "fresh AMI": best_ami(fresh)}
        row |= {"share": row["AMI"] / row["fresh AMI"], "kept, mean": np.mean(kept), "kept, worst": min(kept)}
    if "withheld" in parts:
        sizes = frame["label"].value_counts().sort("count", "label")
        label = sizes["label"][len(sizes) // 2]
        table, _ = streamed(frame, first & (frame["label"] != label), encoder)
        row |= {"F": best_f(table, label), "fresh F": best_f(fresh, label)}
    return {name: 100 * value for name, value in row.items()}


def cost(folder, encoder):
    """The median of ten adds, after one that loads what a process loads once."""
    texts, rows = shuffled(folder, "imdb")["text"], []
    with tempfile.TemporaryDirectory() as scratch:
        for size in (10_000, len(texts) - 1100):
            grove, seconds = (
                textgrove.build(texts[:size], Path(scratch, f"{size}.grove"), encoder=encoder),
                [],
            )
            for batch in texts[-1100:].to_frame().iter_slices(100):
                start = time.perf_counter()
                grove.add(batch["text"])
                seconds.append(time.perf_counter() - start)
            rows.append(
                {
                    "documents": size,
                    "median ms": 1000 * np.median(seconds[1:]),
                    "mean ms": 1000 * np.mean(seconds[1:]),
                }
            )
    return pl.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", default=["quality"])
    parser.add_argument("--only", nargs="+", default=["stream", "withheld", "cost"])
    parser.add_argument("--encoder", default="auto")
    options = parser.parse_args()
    logging.disable()
    if {"stream", "withheld"} & set(options.only):
        rows = []
        for name in corpus_names(options.corpora):
            rows.append(
                {"corpus": name} | quality(shuffled(options.folder, name), options.only, options.encoder)
            )
            print(
                *(f"{value:.1f}" if isinstance(value, float) else value for value in rows[-1].values()),
                flush=True,
            )
        table = pl.DataFrame(rows)
        print(markdown(pl.concat([table, table.mean().fill_null("mean")])))
    if "cost" in options.only:
        print(markdown(cost(options.folder, options.encoder)))


if __name__ == "__main__":
    main()
