"""What `add` reports: the topics that are new, growing, split or merged, and the documents that fit badly."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from random import Random
from statistics import median
from typing import NamedTuple

import numpy as np

from textgrove.grove.browsing import Topics, best_units, excerpt, varied
from textgrove.grove.bursts import FEWEST, growing_phrases
from textgrove.grove.shifts import chance_of_rise
from textgrove.grove.store import Example, Records, Topic
from textgrove.grove.store.samples import Samples, Unit

EXAMPLES = 3
FALSE_ALARMS = 0.01  # The chance that a batch like the rest of the grove has any growing topic.
LEAST_RISE = 1.25  # In a large batch, slighter differences are beyond chance but tell nothing.
LOW_FIT = 0.5  # Of the grove's median fit, since fits have no scale that all groves share.
_CANDIDATES = 30
_MOST_READ = 4000  # Texts of the batch, and earlier ones, whose phrases are compared.


class Event(NamedTuple):
    """A change to the tree's shape. `others` are a split's parts, or the ids merged into the topic."""

    kind: str  # "new", "split" or "merged".
    topic: int
    others: tuple[int, ...] = ()


def report(records: Records, before: list[Topic], events: list[Event], arrived: list[int]) -> dict:
    """What a batch changed, given the topics `before` it and the numbers of the units that it placed."""
    topics, samples = Topics(records.topics()), Samples(records)
    units = samples.units([int(number) for number in arrived])
    inside: dict[int, list[Unit]] = defaultdict(list)
    paths = {leaf: topics.path(topics.by_id[leaf]) for leaf in {unit.leaf for unit in units}}
    for unit in units:
        for topic in paths[unit.leaf]:
            inside[topic.id].append(unit)

    def entry(id: int) -> dict:
        topic, candidates = topics.by_id[id], samples.examples(best_units(inside[id], _CANDIDATES))
        examples = _shown(varied([candidates], topic.keywords, EXAMPLES))
        return {**topic._asdict(), "added": len(inside[id]), "examples": examples}

    others: dict[str, dict[int, list[int]]] = {"new": {}, "split": {}, "merged": {}}
    for event in sorted(events, key=lambda event: (-len(inside.get(event.topic, ())), event.topic)):
        others[event.kind].setdefault(int(event.topic), []).extend(map(int, event.others))
    names = {topic.id: topic.name for topic in before}
    earlier = sum(topic.size for topic in topics.children[None]) - len(units)
    growing, threads = [], samples.threads([unit.document for unit in units])
    if units and earlier:
        weights = _bunching(inside, threads)
        added = {id: len(found) for id, found in inside.items()}
        growing = growing_topics(topics, added, weights, list(others["new"]))
    return {
        "new": [entry(id) for id in others["new"]],
        "growing": [
            entry(id)
            | {
                "share": len(inside[id]) / len(units),
                "share_before": (topics.by_id[id].size - len(inside[id])) / earlier,
            }
            for id in growing
        ],
        "split": [
            entry(id) | {"into": [topics.by_id[part]._asdict() for part in parts if part in topics.by_id]}
            for id, parts in others["split"].items()
        ],
        "merged": [
            entry(id) | {"from": [{"id": old, "name": names[old]} for old in olds if old in names]}
            for id, olds in others["merged"].items()
        ],
        "phrases": _phrases(samples, units, threads) if earlier else [],
        "low_fit": _low_fit(samples, units),
    }


def growing_topics(
    topics: Topics, added: dict[int, int], bunching: dict[int, float], new: Sequence[int] = ()
) -> list[int]:
    """The topics whose share of the `added` units is beyond chance, most surprising first.

    A rise is put down to the lowest topic that explains it, and then no longer counts for the topics above.
    `new` topics explain rises, but are not listed. A topic's counts weigh less by its `bunching`.
    """
    ids = list(topics.by_id)
    row = {id: i for i, id in enumerate(ids)}
    counts = np.array([[added.get(id, 0), topics.by_id[id].size - added.get(id, 0)] for id in ids])
    weights = np.array([bunching.get(id, 1.0) for id in ids])
    total = counts[[row[topic.id] for topic in topics.children[None]]].sum(0)
    limit, test = FALSE_ALARMS / len(ids), partial(chance_of_rise, least=LEAST_RISE)

    def below(i: int) -> np.ndarray:
        return np.array([row[topic.id] for topic in topics.below(ids[i])], int)

    def explain(i: int) -> None:
        counts[[row[topic.id] for topic in topics.path(topics.by_id[ids[i]])]] -= counts[i].copy()
        counts[below(i)] = 0

    found = []
    while (chance := test(counts, total, weights)).min() < limit:
        best = int(chance.argmin())
        while len(lower := (rows := below(best))[chance[rows] < limit]):
            rest_is_level = test(counts[best] - counts[lower], total, weights[best]) > FALSE_ALARMS
            stands_out = test(counts[lower], counts[best], weights[lower]) < limit
            if not len(lower := lower[rest_is_level | stands_out]):
                break
            best = int(lower[chance[lower].argmin()])
        found.append((chance[best], -counts[best, 0], ids[best]))
        explain(best)
    return [id for *_, id in sorted(found) if id not in new]


def _bunching(inside: dict[int, list[Unit]], threads: dict[int, str]) -> dict[int, float]:
    """How many of a topic's units come together: a document or a thread is one piece of evidence."""
    weights = {}
    for id, units in inside.items():
        bunches = Counter(threads.get(unit.document, unit.document) for unit in units)
        weights[id] = sum(size * size for size in bunches.values()) / len(units)
    return weights


def _phrases(samples: Samples, units: list[Unit], threads: dict[int, str]) -> list[dict]:
    """The phrases that grew, judged on a unit from each document or thread and a sample of earlier units."""
    if len(units) < FEWEST:
        return []
    shuffled = Random(0).sample(units, len(units))
    chosen = list({threads.get(unit.document, unit.document): unit for unit in shuffled}.values())[
        :_MOST_READ
    ]
    earlier = samples.spread(min(_MOST_READ, 8 * len(chosen)), before=min(unit.number for unit in units))
    batch, known = samples.examples(chosen, openings=False), samples.examples(earlier, openings=False)
    bursts = (
        growing_phrases([found.text for found in batch], [found.text for found in known]) if known else []
    )
    return [
        {
            "phrase": phrase,
            "share": len(rows) / len(batch),
            "share_before": before / len(known),
            "examples": _shown(varied([[batch[row] for row in rows[:_CANDIDATES]]], [phrase], EXAMPLES)),
        }
        for phrase, rows, before in bursts
    ]


def _low_fit(samples: Samples, units: list[Unit]) -> dict:
    """The units that are unlike anything known, worst first."""
    limit = round(LOW_FIT * median([unit.fit for unit in samples.spread(500)] or [0.0]), 2)
    low = sorted((unit for unit in units if unit.fit < limit), key=lambda unit: (unit.fit, unit.number))
    examples = varied([samples.examples(low[:_CANDIDATES])], [], EXAMPLES)
    return {"count": len(low), "below": limit, "examples": _shown(examples)}


def _shown(examples: list[Example]) -> list[dict]:
    return [{"doc_id": found.id, "fit": found.fit, "excerpt": excerpt(found.text)} for found in examples]
