import gzip
import json
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout. Its tests skip without it, except in CI."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def corpus(shared):
    """A function from a corpus's name to its texts and labels."""

    def load(name):
        with gzip.open(shared / "corpora" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
            rows = [row for row in map(json.loads, lines) if row["text"].strip()]
        return [row["text"] for row in rows], [row["label"] for row in rows]

    return load


@pytest.fixture(scope="session")
def english_encoder():
    """The default encoder. Its tests skip where it can't be fetched, except in CI."""
    from textgrove.text.encoder import Encoder
    from textgrove.text.encoder_files import EncoderUnreachable

    try:
        return Encoder()
    except EncoderUnreachable as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
