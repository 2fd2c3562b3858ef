import os
import subprocess
import sys

SCRIPT = """
import numpy as np
import textgrove.cluster.topics
from textgrove.core.rows import unit_rows
unit_rows(np.eye(2))
"""


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True, "check": True}
    first, second = (subprocess.run([sys.executable, "-c", SCRIPT], **options).stderr for _ in range(2))
    assert first.count(b"Compiling kernels") == 1
    assert second == b""
