"""The table of `trends`, as a person reads it."""

from itertools import groupby
from statistics import median

from rich.cells import cell_len
from rich.text import Text

from textgrove.cli.render import print_lines, width
from textgrove.grove.outline import one_line, percent

BARS = "▁▂▃▄▅▆▇█"
MAX_BARS = 60
MAX_CHANGES = 12


def trends(rows: list[dict]) -> None:
    """A line a topic with its sparkline, then the rises and falls, latest first."""
    series = [list(found) for _, found in groupby(rows, key=lambda row: row["topic_id"])]
    periods = series[0]
    first, last = periods[0]["period"], periods[-1]["period"]
    total, drawn = sum(row["total"] for row in periods), periods[-MAX_BARS:]

    levels: dict[int, int] = {}
    table = [["id", "topic", "count", "share", f"{drawn[0]['period']} to {last}", last, "share", ""]]
    for found in series:
        latest, count = found[-1], sum(row["count"] for row in found)
        level = levels[latest["topic_id"]] = levels.get(latest["parent"], -1) + 1
        marked = [row for row in found if row["mark"]]
        table.append(
            [
                str(latest["topic_id"]),
                "  " * level + one_line(latest["topic"]),
                f"{count:,}",
                percent(count / total),
                sparkline(found[-MAX_BARS:]),
                f"{latest['count']:,}",
                percent(latest["share"]),
                f"{_arrow(marked[-1])} {marked[-1]['period']}" if marked else "",
            ]
        )
    print_lines(
        [
            f"Topics from {first} to {last}. A bar is the topic's share of one period, on its own scale.",
            "",
            *_aligned(table),
            "",
            *_changes([row for row in rows if row["mark"]]),
        ]
    )


def sparkline(rows: list[dict]) -> str:
    """A bar for each period's share, from zero. A dot is none of this topic; a blank, none of any."""
    usual = median(row["total"] for row in rows if row["total"])
    # A nearly empty period can have any share, and would flatten the other bars.
    top = max(row["share"] for row in rows if row["total"] >= usual / 4) or 1.0
    return "".join(
        BARS[min(len(BARS) - 1, int(row["share"] / top * len(BARS)))]
        if row["count"]
        else " ·"[row["total"] > 0]
        for row in rows
    )


def _aligned(table: list[list[str]]) -> list[Text]:
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    widths[1] = min(widths[1], max(20, width() - sum(widths) + widths[1] - 2 * len(widths)))
    lines = []
    for row in table:
        cells = [Text(cell) for cell in row]
        for column, cell in enumerate(cells):
            cell.truncate(widths[column], overflow="ellipsis")
            cell.align("left" if column in (1, 4, 7) else "right", widths[column])
        cells[0].stylize("cyan")
        lines.append(Text("  ").join(cells))
        lines[-1].rstrip()
    lines[0] = Text(lines[0].plain, "dim")
    return lines


def _changes(marked: list[dict]) -> list[str | Text]:
    if not marked:
        return ["No share rose or fell by more than chance."]
    lines: list[str | Text] = [Text("Rises and falls beyond chance", "bold")]
    for row in sorted(marked, key=lambda row: row["start"], reverse=True)[:MAX_CHANGES]:
        verb = "rose" if row["mark"] == "rise" else "fell"
        shares = f"from {percent(row['share_before'])} to {percent(row['share_after'])}"
        lines.append(f"{_arrow(row)} {row['period']}  {row['topic']} ({row['topic_id']}) {verb} {shares}")
    if len(marked) > MAX_CHANGES:
        lines.append(f"and {len(marked) - MAX_CHANGES:,} earlier; --json gives them all")
    return lines


def _arrow(row: dict) -> str:
    return "▲" if row["mark"] == "rise" else "▼"
