"""The zip files that workbooks and Word documents are, and the parts of an .xlsx."""

import io
import posixpath
import zipfile
import zlib
from typing import Any
from urllib.parse import unquote

from textgrove.errors import TextgroveError
from textgrove.sources import limits

ZIP = b"PK\x03\x04"


def open_archive(data: bytes) -> zipfile.ZipFile:
    """The archive, once it is known to be whole and to unpack within the limit."""
    limit = limits.unpacked(len(data))
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > limit:
            raise TextgroveError(f"it unpacks to more than the limit of {limit // limits.MB:,} MB.")
        if broken := archive.testzip():  # Which also finds a part that is larger than it claims.
            raise zipfile.BadZipFile(f"{broken} is corrupt")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise TextgroveError(f"it is damaged, cut short or locked by a password ({error}).") from None
    return archive


def parse_xml(data: bytes) -> Any:
    from lxml import etree

    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, huge_tree=True))


def relations_path(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", name + ".rels")


def related(archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
    """The paths of the parts of one kind that `part` refers to, by the reference's id."""
    if relations_path(part) not in archive.namelist():
        return {}
    folder = "/" + posixpath.dirname(part)
    return {
        link.get("Id"): posixpath.normpath(posixpath.join(folder, unquote(link.get("Target")))).lstrip("/")
        for link in parse_xml(archive.read(relations_path(part))).iterfind("{*}Relationship")
        if link.get("Type", "").endswith("/" + kind)
    }


def book_path(archive: zipfile.ZipFile) -> str:
    return next(iter(related(archive, "", "officeDocument").values()), "xl/workbook.xml")


def sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each worksheet's part, by the sheet's name."""
    book = book_path(archive)
    paths = related(archive, book, "worksheet")
    return {
        sheet.get("name"): paths[value]
        for sheet in parse_xml(archive.read(book)).iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in paths
    }


def column_number(reference: str) -> int:
    """28 for "AB7"."""
    number = 0
    for letter in reference.upper():
        if letter.isalpha():
            number = 26 * number + ord(letter) - 64
    return number
