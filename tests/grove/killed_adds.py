"""Kill `add` at random moments, and print how the grove then opens: before, undone, after or broken.

"undone" is "before", from a file that the commit had begun to change. Each victim is a fork of this process,
which has the kernels loaded but never runs polars, whose threads do not survive a fork.
"""

import importlib
import os
import pickle
import random
import resource
import signal
import sqlite3
import sys
import threading
import time
import traceback
from contextlib import closing
from pathlib import Path

from numba.core.dispatcher import Dispatcher

import textgrove
from textgrove.grove.store import file

WORDS = [
    ["printer", "toner", "paper", "tray", "jam", "ink"],
    ["invoice", "payment", "refund", "charge", "price", "card"],
]
RANDOM = random.Random(0)
TEXTS = [" ".join(RANDOM.choices(WORDS[row % 2], k=200)) for row in range(140)]
GROVE = Path(sys.argv[1], "x.grove")
NOTES = GROVE.with_name("notes")


def in_a_fork(work, *arguments):
    if not (child := os.fork()):
        try:
            signal.alarm(600)
            work(*arguments)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.waitpid(child, 0)


def add(at_commit=lambda: None):
    def traced(path, connect=file._connect):
        connection = connect(path)
        connection.set_trace_callback(lambda statement: statement == "COMMIT" and at_commit())
        return connection

    file._connect = traced
    textgrove.open(GROVE).add(TEXTS[100:])


def rehearse():
    """Build the grove, and note the modules and kernels that an add loads."""
    textgrove.build(TEXTS[:100], GROVE, encoder="none").save(GROVE.with_name("spare")).add(TEXTS[100:])
    kernels = {
        name: {key: value.signatures for key, value in vars(module).items() if isinstance(value, Dispatcher)}
        for name, module in list(sys.modules.items())
        if name.startswith("textgrove.")
    }
    NOTES.write_bytes(pickle.dumps(kernels))


def measure():
    times = [time.perf_counter()]
    add(lambda: times.append(time.perf_counter()))
    NOTES.write_bytes(pickle.dumps([time.perf_counter() - start for start in times]))


def kill_in(seconds):
    threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGKILL)).start()


def killed_at_any_time(seconds):
    kill_in(seconds)
    add()
    signal.pause()


def killed_in_the_commit(seconds):
    add(lambda: kill_in(seconds))
    signal.pause()


def killed_at_a_size(size):
    """The system ends the process as the file grows past `size`, which is surely inside the commit."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    add()


def contents():
    textgrove.open(GROVE).show(1)
    with closing(sqlite3.connect(GROVE)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [line for line in connection.iterdump() if "VALUES('revision'" not in line]


def main():
    in_a_fork(rehearse)
    for name, kernels in pickle.loads(NOTES.read_bytes()).items():
        module = importlib.import_module(name)
        for key, signatures in kernels.items():
            for signature in signatures:
                getattr(module, key).compile(signature)
    start, before = GROVE.read_bytes(), contents()
    in_a_fork(measure)
    (whole, commit), size, after = pickle.loads(NOTES.read_bytes()), GROVE.stat().st_size, contents()
    deaths = [(killed_at_any_time, RANDOM.uniform(0, whole)) for _ in range(29)]
    deaths += [(killed_in_the_commit, RANDOM.uniform(0, commit)) for _ in range(20)]
    deaths += [(killed_in_the_commit, 1 + 3 * commit)]
    deaths += [(killed_at_a_size, RANDOM.randrange(len(start), size)) for _ in range(3)]
    for death in deaths:
        GROVE.with_name("x.grove-journal").unlink(missing_ok=True)
        GROVE.write_bytes(start)
        in_a_fork(*death)
        touched, found = GROVE.read_bytes() != start, contents()
        print(
            "after" if found == after else "broken" if found != before else "undone" if touched else "before"
        )
        sys.stdout.flush()


if __name__ == "__main__":
    main()
