import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import textgrove
from textgrove import TextgroveError
from textgrove.grove.store import Store, file, schema
from textgrove.grove.tending import Tender

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, permissions and renames")
TEXTS = [f"{['printer toner jam', 'invoice card refund'][row % 2]} {'again ' * row}" for row in range(30)]


@pytest.fixture
def grove(tmp_path):
    return textgrove.build(TEXTS, tmp_path / "x.grove", encoder="none")


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_failed_change_leaves_no_trace(grove, monkeypatch, in_memory):
    grove = textgrove.build(TEXTS, encoder="none") if in_memory else grove
    before = grove.export()

    def interrupt(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Tender, "save", interrupt)
        for change in (lambda: grove.add(["printer ink"]), lambda: grove.remove(1)):
            with pytest.raises(KeyboardInterrupt):
                change()
            assert grove.export().equals(before)
    assert grove.add(["printer ink"])["documents"] == 31


def test_readers_work_during_a_large_write_and_a_second_writer_is_told(grove, monkeypatch):
    monkeypatch.setattr(file, "WAIT_SECONDS", 0.01)
    before = grove.export()
    with Store(grove.path).writing() as records:
        records.db.execute("PRAGMA cache_size = 1")
        schema.insert(records.db, "history", [(1, "x" * 1_000_000)])
        records.db.execute("DELETE FROM units")
        assert grove.export().equals(before)
        with pytest.raises(TextgroveError, match="Another program is using"):
            grove.add(["printer ink"])


def test_writers_take_turns(grove):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: textgrove.open(grove.path).add([f"printer ink {n % 4}"]), range(8)))
    assert sorted(grove.export()["text"][30:]) == [f"printer ink {n}" for n in range(4)]


@posix
def test_a_writer_that_waited_changes_the_grove_that_replaced_its_own(grove, monkeypatch):
    connected, connect = threading.Event(), file._connect
    other = textgrove.build(TEXTS[:10], grove.path.with_name("other.grove"), encoder="none")

    def change():
        with Store(grove.path).writing() as records:
            records.put_setting("found", records.setting("counts")["documents"])

    monkeypatch.setattr(file, "_connect", lambda path: (connect(path), connected.set())[0])
    with ThreadPoolExecutor(1) as pool, closing(sqlite3.connect(grove.path, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        waiting = pool.submit(change)
        connected.wait()
        other.path.replace(grove.path)
        holder.rollback()
        waiting.result()
    with Store(grove.path).reading() as records:
        assert records.setting("found") == 10


@posix
def test_a_grove_replaced_in_mid_change_is_not_reported_as_changed(grove):
    with pytest.raises(TextgroveError, match="replaced"), Store(grove.path).writing() as records:
        textgrove.build(TEXTS[:10], grove.path, encoder="none", force=True)
        records.put_setting("found", 1)
    assert len(grove.export()) == 10


def test_a_full_disk(grove):
    before = grove.path.read_bytes()
    with pytest.raises(TextgroveError, match="disk has room"), Store(grove.path).writing() as records:
        records.db.execute("PRAGMA max_page_count = 1")
        records.put_setting("large", "x" * 1_000_000)
    assert grove.path.read_bytes() == before


@posix
@pytest.mark.parametrize("mode", [0o444, 0o666])
def test_a_read_only_place(grove, mode):
    # Root ignores permissions, so there the writer gives up its rights first.
    code = """
import os, sys
from textgrove.grove.store import Store
if os.getuid() == 0:
    os.setuid(65534)
try:
    with Store(sys.argv[1]).writing() as records:
        records.put_setting("a", 1)
except Exception as error:
    print(error)
"""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(grove.path, folder))
        copy.chmod(mode)
        copy.parent.chmod(0o555)
        assert "is read-only" in subprocess.check_output([sys.executable, "-c", code, copy], text=True)


@posix
def test_a_killed_add_leaves_the_grove_as_before_or_as_after(tmp_path):
    script = Path(__file__).with_name("killed_adds.py")
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    lines = subprocess.check_output(
        [sys.executable, script, tmp_path], text=True, env=environment
    ).splitlines()
    assert len(lines) == 53
    assert set(lines) == {"before", "undone", "after"}
