"""Random sequences of everything that changes a grove."""

import random
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import textgrove
from textgrove import TextgroveError

SUBJECTS = [
    "oven flour butter recipe bake dough sugar pastry kitchen roast garlic sauce",
    "goal striker referee league stadium penalty keeper match coach tackle midfield trophy",
    "planet telescope orbit galaxy comet nebula asteroid lunar eclipse rocket solar gravity",
    "loan mortgage deposit interest credit overdraft savings cheque branch debit payment fee",
    "violin piano melody chord rhythm concert singer guitar orchestra tempo choir drum",
    "tulip compost shovel hedge seedling lawn prune weed blossom soil greenhouse rake",
]
picks = st.integers(0, 200)
subjects = st.lists(st.integers(0, len(SUBJECTS) - 1), min_size=1, max_size=3)
has_documents = precondition(lambda self: self.texts)
has_topics = precondition(lambda self: self.topics)


def pick(items, n):
    return list(items)[n % len(items)]


class Life(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.rng, self.serial = Path(self.folder.name, "x.grove"), random.Random(0), 0
        self.texts, self.topics, self.paths = {}, {}, {}
        self.dead = set()
        # What people asked for: topic -> name, document -> topic, and merged id -> topic.
        self.names, self.moved, self.merged = {}, {}, {}
        self.earlier = []  # Those three as they were before each edit.

    def teardown(self):
        self.folder.cleanup()

    def write(self, subjects):
        """A text on one of the subjects; now and then a copy of another, or one with no content."""
        chance = self.rng.random()
        if chance < 0.05 and self.texts:
            return self.rng.choice(list(self.texts.values()))
        words = SUBJECTS[self.rng.choice(subjects)].split()
        return "!!!" if chance > 0.97 else " ".join(self.rng.sample(words, 6))

    def documents(self, ids, subjects):
        texts = {id: self.write(subjects) for id in ids}
        return texts, pl.DataFrame({"id": list(texts), "text": list(texts.values())})

    def new_ids(self, n):
        self.serial += n
        return [f"d{i}" for i in range(self.serial - n, self.serial)]

    @initialize(n=st.sampled_from([0, 12, 60, 120]))
    def start(self, n):
        if not n:
            self.grove = textgrove.create(self.path, encoder="none")
            return
        self.texts, frame = self.documents(self.new_ids(n), [0, 1, 2, 3])
        self.grove = textgrove.build(frame, self.path, text="text", id="id", encoder="none")

    @rule(n=st.sampled_from([1, 5, 40]), subjects=subjects)
    def add(self, n, subjects):
        texts, frame = self.documents(self.new_ids(n), subjects)
        result = self.grove.add(frame, text="text", id="id")
        self.texts |= texts
        assert (result["added"], result["updated"], result["documents"]) == (n, 0, len(self.texts))

    @has_documents
    @rule(where=st.lists(picks, min_size=1, max_size=5), subjects=subjects)
    def update(self, where, subjects):
        texts, frame = self.documents(dict.fromkeys(pick(self.texts, n) for n in where), subjects)
        changed = [id for id in texts if texts[id] != self.texts[id]]
        result = self.grove.add(frame, text="text", id="id")
        assert (result["added"], result["updated"]) == (0, len(changed))
        self.texts |= texts
        self.forget([id for id in changed if texts[id] == "!!!"])

    @has_documents
    @rule(where=picks, whole_topic=st.booleans())
    def remove(self, where, whole_topic):
        ids = [pick(self.texts, where)]
        if whole_topic and ids[0] in self.paths:
            ids = [id for id, path in self.paths.items() if path == self.paths[ids[0]]]
        assert self.grove.remove(ids)["removed"] == len(ids)
        self.texts = {id: text for id, text in self.texts.items() if id not in ids}
        self.forget(ids)

    def forget(self, ids):
        for moved in (self.moved, *(moved for _, moved, _ in self.earlier)):
            for id in ids:
                moved.pop(id, None)

    def edit(self, method, *args, undo, **options):
        """Make an edit, and say whether it stands. One that is refused or undone leaves no trace."""
        before, shown = self.grove.export(), self.grove.show()
        try:
            assert method(*args, **options)["summary"]
        except TextgroveError as error:
            assert "damaged" not in str(error)
        else:
            if not undo:
                self.earlier.append((dict(self.names), dict(self.moved), dict(self.merged)))
                return True
            made = set(self.grove.topics["id"]) - set(self.topics)
            assert not made & self.dead
            self.dead |= made
            self.grove.undo()
        assert self.grove.export().equals(before) and self.grove.show() == shown
        return False

    def release(self, topic):
        """A later edit of a topic may take the documents that were moved into it elsewhere."""
        self.moved = {id: to for id, to in self.moved.items() if topic not in self.paths[id]}

    @has_topics
    @rule(where=picks, undo=st.booleans())
    def rename(self, where, undo):
        topic, name = pick(self.topics, where), f"Mine {self.new_ids(1)[0]}"
        if self.edit(self.grove.rename, topic, name, undo=undo):
            self.names[topic] = name

    @has_topics
    @rule(first=picks, second=picks, undo=st.booleans())
    def merge(self, first, second, undo):
        first, second = pick(self.topics, first), pick(self.topics, second)
        if self.edit(self.grove.merge, first, second, undo=undo):
            kept = self.grove.show(first)["id"]
            gone = second if kept == first else first
            assert self.grove.show(second)["id"] == kept
            self.release(gone)
            self.names.pop(gone, None)
            self.merged = {old: kept if new == gone else new for old, new in self.merged.items()}
            self.merged[gone] = kept

    @has_topics
    @rule(where=picks, into=st.sampled_from([None, 2, 3]), undo=st.booleans())
    def split(self, where, into, undo):
        topic = pick(self.topics, where)
        if self.edit(self.grove.split, topic, into, undo=undo):
            shown = self.grove.show(topic)
            assert shown["size"] == self.topics[topic]["size"]
            assert len(shown["children"]) == into or (into is None and len(shown["children"]) > 1)
            under = {
                id for path in self.paths.values() if topic in path for id in path[path.index(topic) + 1 :]
            }
            self.names = {id: name for id, name in self.names.items() if id not in under}
            self.moved = {id: to for id, to in self.moved.items() if to not in under}
            self.merged = {old: new for old, new in self.merged.items() if new not in under}

    @has_topics
    @rule(to=picks, where=st.lists(picks, min_size=1, max_size=4), undo=st.booleans())
    def move_documents(self, to, where, undo):
        to, ids = pick(self.topics, to), sorted({pick(self.paths, n) for n in where})
        if self.edit(self.grove.move, to, docs=ids, undo=undo):
            self.moved |= dict.fromkeys(ids, to)

    @has_topics
    @rule(to=st.none() | picks, where=picks, undo=st.booleans())
    def move_topic(self, to, where, undo):
        to, topic = None if to is None else pick(self.topics, to), pick(self.topics, where)
        if self.edit(self.grove.move, to or "top", topics=[topic], undo=undo):
            assert to is None or to in [step["id"] for step in self.grove.show(topic)["path"]]
            self.release(topic)

    @precondition(lambda self: self.earlier)
    @rule()
    def undo(self):
        self.grove.undo()
        self.names, self.moved, self.merged = self.earlier.pop()
        self.dead -= set(self.grove.topics["id"])  # The very topics that the edit had ended.

    @has_topics
    @rule(topics=st.sampled_from([None, 2, 5]), seed=st.integers(0, 2))
    def rebuild(self, topics, seed):
        before = self.grove.export()
        try:
            self.grove.rebuild(topics=topics, seed=seed)
        except TextgroveError as error:  # More topics than texts.
            assert topics and "damaged" not in str(error) and self.grove.export().equals(before)
        else:
            assert set(self.names) <= set(self.grove.topics["id"])
            self.earlier.clear()

    @rule()
    def reopen(self):
        before, self.grove = self.grove.export(), textgrove.open(self.path)
        assert self.grove.export().equals(before)

    @invariant()
    def holds(self):
        shown, table = self.grove.show(), self.grove.export()
        topics = {topic["id"]: topic for topic in shown["topics"]}
        rows = table.to_dicts()
        assert {row["doc_id"]: row["text"] for row in rows} == self.texts
        paths = {r["doc_id"]: [int(id) for id in r["topic_path"].split("/")] for r in rows if r["topic_path"]}
        assert set(paths) == {id for id, text in self.texts.items() if text != "!!!"}
        assert shown["documents"] == len(rows) == len(paths) + shown["no_content"]

        # Sizes add up, no topic is empty, and every document is in a living leaf.
        assert Counter(id for path in paths.values() for id in path) == {
            i: t["size"] for i, t in topics.items()
        }
        assert all(topic["size"] and topic["name"].strip() for topic in topics.values())
        parents = {topic["parent"] for topic in topics.values()}
        for path in paths.values():
            assert [topics[id]["parent"] for id in path] == [None, *path[:-1]] and path[-1] not in parents

        assert not self.dead & set(topics)
        self.dead |= set(self.topics) - set(topics)
        for id, name in list(self.names.items()):
            if id in topics:
                assert topics[id]["name"] == name
            else:  # Only when it has lost every document.
                assert not any(id in path and paths.get(doc) == path for doc, path in self.paths.items())
                del self.names[id]
        for id, to in self.moved.items():
            assert to in paths[id]
        for old, new in self.merged.items():
            assert old not in topics and (new not in topics or self.grove.show(old, examples=0)["id"] == new)
        for id in list(topics)[-3:]:
            typical = self.grove.show(id, examples=1)["typical"]
            assert typical and id in paths[typical[0]["doc_id"]]
        self.topics, self.paths = topics, paths


Life.TestCase.settings = settings(
    max_examples=20,
    stateful_step_count=20,
    deadline=None,
    database=None,
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
TestLife = seed(0)(Life).TestCase
