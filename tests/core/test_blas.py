import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from textgrove.core.blas import serial_blas


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_limit_lasts_until_the_last_holder_leaves():
    first, second = serial_blas(), serial_blas()
    with threadpool_limits(2):
        before = blas_threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() <= {1}
        assert blas_threads() == before
