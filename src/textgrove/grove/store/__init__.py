"""The grove file: one SQLite database. Nothing outside this package writes SQL.

Reading topics and texts needs the standard library alone; numpy and polars are imported where they are used.
"""

from textgrove.grove.store.file import Store, check_target
from textgrove.grove.store.records import Arrivals, Example, Records, Topic

__all__ = ["Arrivals", "Example", "Records", "Store", "Topic", "check_target"]
