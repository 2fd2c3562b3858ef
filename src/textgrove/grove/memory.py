"""What a `Grove` keeps between calls, so that a second one need not load the model and the anchors again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from textgrove.errors import TextgroveError
from textgrove.grove.store import Records
from textgrove.grove.store.tree import TreeRecords

if TYPE_CHECKING:
    from textgrove.grove.anchors import AnchorSet
    from textgrove.grove.model import Model

T = TypeVar("T")


def begin_growth(records: Records, texts: int = 0, anchors: int = 0) -> str:
    """Start the counters by which a new grove follows its documents. Returns its revision."""
    counters = {"arrival": 0, "reviewed": 0, "last_text": texts, "fitted": anchors, "complete": anchors}
    records.put_setting("growth", counters)
    return new_revision(records)


def new_revision(records: Records) -> str:
    """Mark a change. The mark is random, so that no copy of the file and no failed change shares it."""
    records.put_setting("revision", revision := uuid4().hex)
    return revision


class Memory:
    """Parts of a grove, each with its key in the file. `encoder` is an object of the user's."""

    def __init__(self, encoder: object | None = None) -> None:
        self.encoder = encoder
        self._model: tuple[str, Model] | None = None
        self._anchors: tuple[str, AnchorSet] | None = None
        self._placing: tuple[str, Callable[[], Model]] | None = None
        self._parts: dict[str, tuple[object, Any]] = {}

    def remembered(self, name: str, key: object, make: Callable[[], T]) -> T:
        """What `make` gave when this part was last asked for, if that was with an equal key."""
        part = self._parts.get(name)
        if part is None or part[0] != key:
            part = self._parts[name] = key, make()
        return part[1]

    def keep(self, model_key: str, model: Model) -> None:
        self._model = model_key, replace(model, placer=None)

    def keep_anchors(self, revision: str, anchors: AnchorSet) -> None:
        self._anchors = revision, anchors

    def model(self, records: Records) -> Model | None:
        """The frozen model, perhaps without its encoder. None for a grove that has nothing to analyse."""
        from textgrove.grove.model import Model

        if (key := records.model_key()) is None:
            return None
        if self._model is None or self._model[0] != key:
            self._model = key, Model.restore(*records.model())
        return self._model[1]

    def with_encoder(self, model: Model) -> Model:
        loaded = model.with_encoder(self.encoder)
        if self._model is not None and self._model[1] is model:
            self._model = self._model[0], loaded
        return loaded

    def anchors(self, records: Records, model: Model) -> AnchorSet:
        from textgrove.grove.anchors import load_anchors

        revision = records.setting("revision")
        if self._anchors is None or self._anchors[0] != revision:
            self._anchors = revision, load_anchors(TreeRecords(records), model)
        return self._anchors[1]

    def placing(self, model: Model, anchors: AnchorSet, parents: dict[int, int]) -> Model:
        """The model with its encoder, ready to place texts by these anchors."""
        from textgrove.cluster.topics.model import Placer

        in_tree, ids = anchors.in_tree(parents)
        return replace(
            self.with_encoder(model), placer=Placer(in_tree) if len(anchors.numbers) else None, ids=ids
        )

    def recall(self, records: Records) -> Callable[[], Model]:
        """Read what placing takes. Returns a function for the slow rest, to call after the transaction."""
        model, topics = self.model(records), records.topics()
        if model is None or not topics:
            raise TextgroveError("The grove has no topics yet. Give it documents with `textgrove add`.")
        revision = records.setting("revision")
        if self._placing is None or self._placing[0] != revision:
            anchors, parents = self.anchors(records, model), {topic.id: topic.parent or 0 for topic in topics}
            self._placing = revision, cache(lambda: self.placing(model, anchors, parents))
        return self._placing[1]
