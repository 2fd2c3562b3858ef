"""Time to read and clean a CSV, as a share of its `build` and at ten times the size, as Markdown tables.

    python benchmarks/reading.py CORPORA --megabytes 100

CORPORA is a folder of NAME.jsonl.gz files with `text`. Their texts are repeated until a file is large enough,
each time with their words in another order within each line, so that no two rows are equal.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from build import measure

from textgrove.sources import read
from textgrove.text.clean import Cleaner

CORPORA = ["20ng", "agnews-test", "bbc", "r8-raw", "stackoverflow", "banking77"]
SHAPES = {
    "one line of words": "plain words, and more ",
    "unclosed tags": "<b>bold</b> <p class=<!-- <style ",
    "unclosed fences and links": "{code:java [label](![x {{y ",
    "short lines": "a\n",
    "quoted lines": "> a\nb\n",
    "mail headers": "From: a\nSubject: b\nTo: c\n",
}


def write_pile(texts, megabytes, path):
    """A CSV of about this size, of distinct rows."""
    left, written = megabytes * 1e6, 0
    with path.open("wb") as file:
        while left > 0:
            ids = pl.int_range(written, written + len(texts), eager=True)
            frame = pl.DataFrame({"id": ids, "text": texts})
            if written:
                frame = frame.with_columns(text=pl.col("text").str.replace_all(*swap(written // len(texts))))
            frame = frame.with_columns(text=pl.format("{} {}", "text", "id"))
            sizes = frame["text"].str.len_bytes().cast(pl.Int64) + 10
            frame.filter(sizes.cum_sum() - sizes < left).write_csv(file, include_header=not written)
            left, written = left - sizes.sum(), written + len(texts)


def swap(turn):
    """A pattern and replacement that exchange two words of each line, which two depending on the turn."""
    return rf"(?m)^((?:\S+ ){{{1 + turn % 6}}})(\S+ )((?:\S+ ){{{turn // 6 % 5}}})(\S+ )", "${1}${4}${3}${2}"


def read_and_clean(path):
    """Seconds to read a file, and seconds to clean its texts."""
    start = time.perf_counter()
    (source,) = read(path)
    middle = time.perf_counter()
    Cleaner.fit_clean(source.texts)
    return middle - start, time.perf_counter() - middle


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--megabytes", type=float, default=100, help="the size of the file that is built")
    parser.add_argument("--cell", type=float, default=5, help="megabytes of the smaller single-cell files")
    parser.add_argument("--encoder", default="auto")
    options = parser.parse_args()
    texts = pl.concat([pl.read_ndjson(options.corpora / f"{name}.jsonl.gz")["text"] for name in CORPORA])
    texts = texts.shuffle(seed=0)

    with tempfile.TemporaryDirectory() as folder:
        path, grove = Path(folder, "pile.csv"), Path(folder, "pile.grove")
        build = [sys.executable, "-m", "textgrove", "build", path, "-o", grove, "--force"]
        build += ["--encoder", options.encoder]
        write_pile(texts, 0.3, path)
        read_and_clean(path)
        measure(build)  # Downloads and cached kernels are now in place.

        print("| MB | read, s | clean, s | MB/s | build, s | share of build |\n|---|---|---|---|---|---|")
        for factor in (1, 10):
            write_pile(texts, options.megabytes * factor, path)
            size, (reading, cleaning) = path.stat().st_size / 1e6, read_and_clean(path)
            both, rest = reading + cleaning, " | "
            if factor == 1:
                seconds, _ = measure(build)
                rest = f"{seconds:.1f} | {both / seconds:.0%}"
            print(f"| {size:.0f} | {reading:.2f} | {cleaning:.2f} | {size / both:.0f} | {rest} |", flush=True)

        print(f"\n| one cell of | {options.cell:g} MB, s | {10 * options.cell:g} MB, s | ratio |")
        print("|---|---|---|---|")
        for name, piece in SHAPES.items():
            times = []
            for factor in (1, 10):
                cell = piece * int(options.cell * factor * 1e6 / len(piece))
                pl.DataFrame({"id": [1], "text": [cell]}).write_csv(path)
                times.append(sum(read_and_clean(path)))
            print(f"| {name} | {times[0]:.2f} | {times[1]:.2f} | {times[1] / times[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
