"""Matrix products that give the same bits at any thread count.

BLAS cuts a product among its threads in a way that changes the rounding. So it is held to one thread, and
the caller threads over blocks of a fixed size.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (scipy has a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread until the last holder, on any thread, has left. Also a decorator."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
