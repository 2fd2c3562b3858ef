"""Fixtures for the tests of the whole product, through Python and through the command line."""

import json
import random
import subprocess
import sys
import zlib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import textgrove
from textgrove.cli import main

SUBJECTS = {
    "cooking": "oven flour butter recipe bake dough sugar pastry kitchen roast garlic sauce",
    "football": "goal striker referee league stadium penalty keeper match coach tackle midfield trophy",
    "astronomy": "planet telescope orbit galaxy comet nebula asteroid lunar eclipse rocket solar gravity",
    "banking": "loan mortgage deposit interest credit overdraft savings cheque branch debit payment fee",
}


@pytest.fixture(scope="session")
def pile():
    """A function that makes a frame of `n` distinct texts on four subjects, with `text` and `subject`."""

    def make(n=100, seed=0):
        rng, rows = random.Random(seed), {}
        while len(rows) < n:
            subject = list(SUBJECTS)[len(rows) % len(SUBJECTS)]
            rows["The " + " and ".join(rng.sample(SUBJECTS[subject].split(), 6))] = subject
        return pl.DataFrame({"text": list(rows), "subject": list(rows.values())})

    return make


@pytest.fixture(scope="session")
def mbox():
    """A function that writes mails, each (id, parent or None, subject, body), and returns the path."""

    def write(path, mails):
        Path(path).write_text(
            "".join(
                f"From a@example.org Mon Jan  4 09:00:00 2021\nFrom: Orla Quill <a@example.org>\n"
                f"Date: Mon, 4 Jan 2021 09:00:00 +0000\nSubject: {subject}\nMessage-ID: <{id}@example.org>\n"
                + (f"In-Reply-To: <{parent}@example.org>\n" if parent else "")
                + f"\n{body}\n\n"
                for id, parent, subject, body in mails
            ),
            encoding="utf-8",
        )
        return Path(path)

    return write


class WordEncoder:
    """The sum of a fixed random vector for each word."""

    def encode(self, texts):
        vectors = np.zeros((len(texts), 32), np.float32)
        for row, text in enumerate(texts):
            for word in text.lower().split():
                vectors[row] += np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)
        return vectors


@pytest.fixture(scope="session")
def encoder():
    return WordEncoder()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in args and out else None)

    return run


@pytest.fixture
def spawn(tmp_path):
    """Run a command in a new process, after any `setup` code."""

    def spawn(*args, setup="", **options):
        code = f"{setup}\nfrom textgrove.cli import main\nmain()"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [sys.executable, "-c", code, *map(str, args)]
        return subprocess.run(command, cwd=tmp_path, encoding="utf-8", timeout=600, **options)

    return spawn


class ThroughPython:
    def build(self, texts, topics=None, vectors=None):
        encoder = "none" if vectors is None else "auto"
        frame = _frame(texts)
        self.grove = textgrove.build(
            frame, "x.grove", text="text", topics=topics, encoder=encoder, vectors=vectors, force=True
        )
        return self.grove.show(), self.grove.export()

    def assign(self, texts, vectors=None):
        before = self.grove.assign(_frame(texts), vectors=vectors)
        assert textgrove.open("x.grove").assign(_frame(texts), vectors=vectors).equals(before)
        return before


class ThroughCommands:
    def __init__(self, run):
        self.run = run

    def build(self, texts, topics=None, vectors=None):
        options = ["--topics", topics] * bool(topics) + ["--encoder", "none"] * (vectors is None)
        self._command("build", *self._input(texts, vectors), "-o", "x.grove", "--force", *options)
        self.run("export", "x.grove", "-o", "out.parquet")
        return self.run("show", "x.grove", "--json").json, pl.read_parquet("out.parquet")

    def assign(self, texts, vectors=None):
        self._command("assign", "x.grove", *self._input(texts, vectors), "-o", "out.parquet")
        return pl.read_parquet("out.parquet")

    def _command(self, *args):
        self.run(*args, "--text", "text")

    def _input(self, texts, vectors):
        _frame(texts).write_parquet("in.parquet")
        if vectors is None:
            return ["in.parquet"]
        np.save("in.npy", vectors)
        return ["in.parquet", "--vectors", "in.npy"]


def _frame(texts):
    return pl.DataFrame({"text": texts}).with_row_index("position")


@pytest.fixture(params=["python", "commands"])
def product(request, run):
    """`build` and `assign` on a list of texts, in each of the two ways that a user can call them."""
    return ThroughPython() if request.param == "python" else ThroughCommands(run)


@pytest.fixture(scope="session")
def check_tree():
    """A function that asserts what must hold of any `show` and its `export`."""

    def check(shown, table):
        topics = {topic["id"]: topic for topic in shown["topics"]}
        parents = {topic["parent"] for topic in topics.values()}
        placed = table.drop_nulls("topic_id")
        assert (shown["units"], shown["no_content"]) == (len(table), len(table) - len(placed))
        assert table["doc_id"].n_unique() == shown["documents"]
        for column in ("topic", "subtopic_id", "subtopic", "topic_path", "fit"):
            assert table[column].is_null().equals(table["topic_id"].is_null())

        sizes = Counter()
        for row in placed.iter_rows(named=True):
            path = [int(id) for id in row["topic_path"].split("/")]
            sizes.update(path)
            assert [topics[id]["parent"] for id in path] == [None, *path[:-1]]
            assert (row["topic_id"], row["subtopic_id"]) == (path[0], path[-1])
            assert (row["topic"], row["subtopic"]) == (topics[path[0]]["name"], topics[path[-1]]["name"])
            assert path[-1] not in parents
            assert 0 <= row["fit"] <= 1
        assert sizes == {id: topic["size"] for id, topic in topics.items()}
        assert all(topic["size"] > 0 and topic["name"].strip() for topic in topics.values())

        top = [topic for topic in shown["topics"] if topic["parent"] is None]
        assert [topic["id"] for topic in top] == list(range(1, len(top) + 1))
        assert [topic["size"] for topic in top] == sorted((topic["size"] for topic in top), reverse=True)

    return check
