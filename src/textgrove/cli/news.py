"""What a command changed in a grove, as a person reads it."""

import shlex
from pathlib import Path

from rich.text import Text

from textgrove.cli.render import hint, print_lines, width
from textgrove.grove.outline import counted, one_line, percent

TOPICS = 4  # Of each kind.
EXAMPLES = 2
_KINDS = {"new": "New topics", "growing": "Growing", "split": "Split", "merged": "Merged"}


def added(result: dict, unit: str, grove: Path) -> None:
    """What `add` did: its counts, then the most notable topics of each kind."""
    done = [f"Added {counted(result['added'], 'document')}"]
    done += [f"{result[key]:,} {key}" for key in ("updated", "unchanged") if result[key]]
    lines: list[str | Text] = [f"{'; '.join(done)}. The grove now has {result['documents']:,}."]
    for kind, heading in _KINDS.items():
        if found := result[kind]:
            lines += ["", Text(heading, "bold")]
        for topic in found[:TOPICS]:
            lines.append(_topic(topic, _change(kind, topic, unit)))
            lines += _examples(topic["examples"][: EXAMPLES if kind in ("new", "growing") else 1])
        if len(found) > TOPICS:
            lines.append(Text(f"  and {len(found) - TOPICS:,} more", "dim"))
        if kind == "growing" and result["phrases"]:
            lines += ["", Text("Growing subjects, in any topic", "bold")]
            for phrase in result["phrases"][:TOPICS]:
                lines += [
                    f'      "{phrase["phrase"]}": {_shares(phrase)}',
                    *_examples(phrase["examples"][:EXAMPLES]),
                ]
    notable = [topic for kind in _KINDS for topic in result[kind]]
    if not notable and not result["phrases"] and (result["added"] or result["updated"]):
        lines.append("No topic is new or growing.")
    if (low := result["low_fit"])["count"]:
        heading = f"Unlike their topics: {counted(low['count'], unit)} with a fit below {low['below']:.2f}"
        lines += ["", Text(heading, "bold"), *_examples(low["examples"][:EXAMPLES])]
    print_lines(lines)
    if notable:
        hint([f"Look at a topic: textgrove show {shlex.quote(str(grove))} {notable[0]['id']}"])


def _change(kind: str, topic: dict, unit: str) -> str:
    size = counted(topic["size"], unit)
    if kind == "new":
        return f"{size}, {topic['added']:,} from this batch"
    if kind == "growing":
        return f"{topic['added']:,} more, {_shares(topic)}"
    link, others = ("now in", topic["into"]) if kind == "split" else ("took in", topic["from"])
    names = [f"{other['name']} ({other['id']})" for other in others[:TOPICS]]
    names += [f"{len(others) - TOPICS} more"] * (len(others) > TOPICS)
    return f"{size}, {link} {'; '.join(names)}" if names else size


def _shares(grown: dict) -> str:
    return f"{percent(grown['share'])} of this batch against {percent(grown['share_before'])} before"


def _topic(topic: dict, remark: str) -> Text:
    return Text.assemble((f"{topic['id']:>4}  ", "cyan"), one_line(f"{topic['name']}: {remark}"))


def _examples(examples: list[dict]) -> list[Text]:
    lines = [Text(one_line(f"        {found['doc_id']}  {found['excerpt']}"), "dim") for found in examples]
    for line in lines:
        line.truncate(min(width(), 120), overflow="ellipsis")
    return lines


def removed(result: dict) -> None:
    """What `remove` did."""
    print_lines(
        [f"Removed {counted(result['removed'], 'document')}. The grove now has {result['documents']:,}."]
    )


def edited(result: dict) -> None:
    """What an edit did, and the subtopics that a split made."""
    parts = result["children"] if result["edit"] == "split" else []
    print_lines([result["summary"], *(_topic(part, f"{part['size']:,}") for part in parts)])
