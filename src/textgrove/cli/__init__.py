"""The command line: parse, call one method of `Grove`, render."""

import io
import logging
import os
import signal
import sys
from typing import NoReturn

from textgrove.errors import TextgroveError
from textgrove.progress import log


class _Notices(logging.Handler):
    """Writes to `sys.stderr` as it is at the time, so that a notice appears above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage())


def main(args: list[str] | None = None) -> None:
    """Run one command and exit."""
    from textgrove.cli.methods import app  # With every command on it.

    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # Closed by the caller.
            setattr(sys, name, io.StringIO())
        elif hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    handler, level = _Notices(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # Unwinding, as after Ctrl-C, removes a half-written file.
    terminate = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(args, prog_name="textgrove")
    except TextgroveError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Close other programs, or try a part of the input.")
    except OSError as error:
        if error.errno is not None and error.filename is None:
            # It may be standard output that failed, and Python would try it again on the way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    finally:
        signal.signal(signal.SIGTERM, terminate)
        log.removeHandler(handler)
        log.setLevel(level)


def _tell(message: str) -> None:
    from textgrove.grove.outline import printable

    print(printable(message), file=sys.stderr, flush=True)


def _fail(message: str) -> NoReturn:
    _tell(f"Error: {message}")
    sys.exit(1)
