"""Files, frames and lists in; tables of documents out."""

from textgrove.sources.reading import read
from textgrove.sources.records import Columns, Source, Workbook

__all__ = ["Columns", "Source", "Workbook", "read"]
