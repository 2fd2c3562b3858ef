"""A file's format, bytes and text."""

import gzip
import io
import zlib
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from textgrove.errors import TextgroveError
from textgrove.progress import notice
from textgrove.sources import limits
from textgrove.sources.records import Options

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp1251", "cp932", "cp949", "gb18030"]


@dataclass(frozen=True)
class File:
    """One input file, as a format's reader gets it. Readers leave its name out of their errors."""

    path: Path
    options: Options

    @property
    def suffix(self) -> str:
        """The suffix that tells the format: ".csv" for `A.CSV.gz`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def data(self) -> bytes:
        """The bytes, unpacked if they are gzipped."""
        data = self.path.read_bytes()
        return _unpacked(data) if data.startswith(b"\x1f\x8b") else data

    def text(self) -> str:
        """The text, without a byte-order mark."""
        data, encoding = self.data(), self.options.encoding
        if encoding is None:
            match = charset_normalizer.from_bytes(
                data, cp_isolation=ENCODINGS, preemptive_behaviour=False
            ).best()
            if match is None:
                raise TextgroveError(
                    "its encoding is not recognised. If it is text, name one with --encoding, such as cp1250."
                )
            encoding = match.encoding
            if not encoding.startswith("utf"):
                notice(f"{self.path.name}: read as {encoding}. If letters look wrong, give --encoding.")
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise TextgroveError(f'there is no encoding "{encoding}". Try utf-8 or cp1252.') from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise TextgroveError(f"line {line} is not in {encoding}. Give another --encoding.") from None


def _unpacked(data: bytes) -> bytes:
    limit = min(max(limits.UNPACKED_RATIO * len(data), limits.UNPACKED_LEAST), limits.UNPACKED_MOST)
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while piece := stream.read(8 * limits.MB):
                unpacked.write(piece)
                if unpacked.tell() > limit:
                    raise TextgroveError(
                        f"it unpacks to more than the limit of {limit // limits.MB:,} MB. Unpack it first."
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise TextgroveError(f"the gzip file is damaged or cut short ({error}). Copy it again.") from None
    return unpacked.getvalue()
