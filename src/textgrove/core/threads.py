"""Threads for kernels that release the GIL.

Work is cut into pieces that do not depend on the number of threads, and results come back in order.
So the number of threads never changes a result.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


@cache
def _cpu_count() -> int:
    from joblib import cpu_count

    return cpu_count()


def thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set, else the cores that this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) > 0 else _cpu_count()


def spans(n: int, size: int) -> list[slice]:
    """Cut `range(n)` into slices of `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to each item on all threads. A call from inside another runs on its own thread."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1 or getattr(_worker, "busy", False):
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
