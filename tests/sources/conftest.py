import pytest

from textgrove.sources import read


@pytest.fixture
def save(tmp_path):
    """A function that writes text or bytes to a file and returns its path."""

    def write(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load(save):
    """A function from a file's content to its source."""
    return lambda content, name="input.csv", **options: read(save(content, name), **options)[0]
