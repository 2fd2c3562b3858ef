"""The tables of a grove file, and the checksum that ends each row.

SQLite notices broken structure but not changed values, so every row is checked as it is read.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from zlib import crc32

APPLICATION_ID = int.from_bytes(b"GROV", "big")
FORMAT = 1

Row = tuple[Any, ...]

TABLES = {
    "settings": "name TEXT PRIMARY KEY, json TEXT NOT NULL",
    "arrays": "name TEXT PRIMARY KEY, npy BLOB NOT NULL",
    "sources": "number INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL",
    "blocks": (
        "first INTEGER PRIMARY KEY, last INTEGER NOT NULL, source INTEGER NOT NULL, cells BLOB NOT NULL"
    ),
    "documents": "number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, date INTEGER",
    "units": "number INTEGER PRIMARY KEY, document INTEGER NOT NULL, text INTEGER NOT NULL",
    "texts": ("number INTEGER PRIMARY KEY, hash BLOB NOT NULL, leaf INTEGER, fit REAL, vector BLOB NOT NULL"),
    "bodies": "text INTEGER PRIMARY KEY, body TEXT NOT NULL",
    "topics": (
        "id INTEGER PRIMARY KEY AUTOINCREMENT, parent INTEGER, name TEXT NOT NULL, "
        "size INTEGER NOT NULL, keywords TEXT NOT NULL"
    ),
}
CREATE_TABLES = [f"CREATE TABLE {name} ({body}, checksum INTEGER NOT NULL)" for name, body in TABLES.items()]
CREATE_INDEXES = [
    "CREATE UNIQUE INDEX documents_by_id ON documents (id)",
    "CREATE INDEX units_by_document ON units (document)",
    "CREATE INDEX units_by_text ON units (text)",
    "CREATE UNIQUE INDEX texts_by_hash ON texts (hash)",
    "CREATE INDEX texts_by_leaf ON texts (leaf, fit)",
]


class Damage(Exception):
    """The file does not hold what was written to it. The message says where."""


def check_schema(connection: sqlite3.Connection) -> None:
    """Accept our own tables and indexes alone, so that no view or trigger from the file ever runs."""
    found = connection.execute(
        "SELECT sql FROM sqlite_master WHERE type NOT IN ('table', 'index') OR name NOT GLOB 'sqlite_*'"
    )
    if {sql for (sql,) in found} != {*CREATE_TABLES, *CREATE_INDEXES}:
        raise Damage("its tables are not those of a grove")


def checksum(row: Row) -> int:
    """The CRC-32 of a row's values in order: blobs as they are, anything else as text."""
    crc = 0
    for value in row:
        crc = crc32(value if type(value) is bytes else f"{value}\n".encode(), crc)
    return crc


def insert(connection: sqlite3.Connection, table: str, rows: Iterable[Row]) -> None:
    """Add rows, each with its checksum."""
    marks = "?, " * len(TABLES[table].split(","))
    connection.executemany(f"INSERT INTO {table} VALUES ({marks}?)", ((*row, checksum(row)) for row in rows))


def select(
    connection: sqlite3.Connection, table: str, clause: str = "", values: Sequence[object] = ()
) -> Iterator[Row]:
    """Yield the rows that `clause` picks, checked and without their checksums."""
    for stored in connection.execute(f"SELECT * FROM {table} {clause}", values):
        row = stored[:-1]
        if checksum(row) != stored[-1]:
            raise Damage(f"a row of its {table} fails its checksum")
        yield row
