"""The grove's model: a topic tree on texts, its names, and its form as settings and arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from textgrove.cluster.topics.grow import Growth
from textgrove.cluster.topics.model import Placement, TopicModel
from textgrove.cluster.topics.space import Space, View, directions, project
from textgrove.cluster.topics.texts import TextModel, fit_texts
from textgrove.core.tree import Tree
from textgrove.grove.naming import Digest, name_topics
from textgrove.progress import notice, stage
from textgrove.text.budget import Budget
from textgrove.text.clean import Cleaner
from textgrove.text.encoder import Encoder
from textgrove.text.keys import text_keys
from textgrove.text.terms import Analyzer

OWN_VECTORS = "own vectors"


@dataclass(frozen=True)
class Model:
    """A `TextModel` as a grove keeps it. Only an encoder that textgrove can load again has a `revision`."""

    texts: TextModel
    encoder: str | None
    revision: str | None
    cleaner: Cleaner

    def clean(self, texts: pl.Series) -> pl.Series:
        """The texts as they are analysed, with "" for no content."""
        return self.cleaner.clean(texts)

    def place(self, texts: pl.Series, vectors: np.ndarray | None = None) -> Placement:
        return self.texts.place(self.clean(texts), vectors)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Settings for JSON, and named arrays of numbers."""
        topics, budget = self.texts.topics, self.texts.budget
        settings = {
            "encoder": self.encoder,
            "revision": self.revision,
            "analyzer": asdict(self.texts.analyzer),
            "cleaner": {"names": list(self.cleaner.names), "tags": list(self.cleaner.tags)},
        }
        sums = topics.term_sums
        groups: dict[str, Mapping[str, Any]] = {
            "terms": {"text": np.frombuffer("\n".join([*self.texts.terms, ""]).encode(), np.uint8)},
            "cleaner": {"lines": np.array(self.cleaner.lines, np.uint64)},
            "space": topics.space._asdict(),
            "budget": budget._asdict() if budget else {},
            "tree": {"parents": topics.tree.parents, "leaves": topics.tree.leaves, "anchors": topics.anchors},
            "term_sums": {"data": sums.data, "indices": sums.indices, "indptr": sums.indptr},
        }
        return settings, {
            f"{g}.{name}": np.asarray(a) for g, group in groups.items() for name, a in group.items()
        }

    @classmethod
    def restore(
        cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], encoder: object | None = None
    ) -> "Model":
        """The model from its `state`. `encoder` stands in for one that the grove can't load itself."""
        groups: dict[str, dict[str, Any]] = {}
        for key, array in arrays.items():
            group, name = key.split(".")
            groups.setdefault(group, {})[name] = array if array.ndim else array.item()
        terms = groups["terms"]["text"].tobytes().decode().split("\n")[:-1]
        tree, sums = groups["tree"], groups["term_sums"]
        term_sums = sp.csr_array(
            (sums["data"], sums["indices"], sums["indptr"]), (len(tree["parents"]), len(terms))
        )
        term_sums.check_format()
        topics = TopicModel(
            Space(**groups["space"]), tree["anchors"], Tree(tree["parents"], tree["leaves"]), term_sums
        )
        if settings["revision"]:
            encoder = Encoder(settings["encoder"], settings["revision"])
        budget = Budget(**groups["budget"]) if "budget" in groups else None
        texts = TextModel(Analyzer(**settings["analyzer"]), terms, encoder, budget, topics)
        words = settings["cleaner"]
        cleaner = Cleaner(
            tuple(groups["cleaner"]["lines"].tolist()), tuple(words["names"]), tuple(words["tags"])
        )
        return cls(texts, settings["encoder"], settings["revision"], cleaner)


class Fitted(NamedTuple):
    """A model, and the texts that it was made from: their tree, their places and a digest of each node."""

    model: Model
    tree: Tree
    placement: Placement
    digests: list[Digest]


def fit_model(
    texts: pl.Series,
    *,
    copies: np.ndarray,
    topics: int | None,
    encoder: str | object,
    vectors: np.ndarray | None,
    seed: int,
    people: Sequence[str] = (),
    language: str | None = None,
) -> Fitted:
    """Fit and name a tree on distinct texts, of which there are `copies` each.

    The names of `people` are not analysed. Without a `language`, it is detected.
    """
    with stage("Cleaning texts"):
        cleaner, cleaned = Cleaner.fit_clean(texts, people)
        texts, rows = _distinct(cleaned.texts)
    if summary := cleaned.summary(copies):
        notice(summary)
    merged = np.bincount(rows, copies).astype(np.int64)
    if vectors is not None:
        shares = sp.csr_array((copies / merged[rows], (rows, np.arange(len(rows)))))
        vectors = (shares @ vectors).astype(np.float32)
    fitted, placement = fit_texts(texts, Growth(topics, seed=seed), encoder, vectors, merged, language)
    tree = Tree(fitted.topics.tree.parents, placement.leaves)
    if topics is not None and (found := len(tree.children(0))) < topics:
        notice(f"There are too few different texts for {topics} topics, so the tree has {found}.")
    if isinstance(fitted.encoder, Encoder):
        model = Model(fitted, fitted.encoder.name, fitted.encoder.revision, cleaner)
    elif fitted.encoder is not None:
        model = Model(fitted, f"{type(fitted.encoder).__name__} object", None, cleaner)
    else:
        model = Model(fitted, OWN_VECTORS if fitted.width else None, None, cleaner)

    def embed(phrases: list[str]) -> np.ndarray:
        no_words = sp.csr_array((len(phrases), len(fitted.terms)), dtype=np.float32)
        return directions(project(fitted.topics.space, View(no_words, fitted.encoder.encode(phrases))).codes)

    with stage("Naming topics"):
        digests = name_topics(
            texts,
            tree,
            fitted.analyzer,
            fit=placement.fit,
            embed=embed if model.revision else None,
            centres=fitted.placer.centres.astype(np.float32),
        )
    placement = Placement(*(column[rows] for column in placement))
    return Fitted(model, Tree(tree.parents, placement.leaves), placement, digests)


def _distinct(texts: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct texts in the order of their keys, and each text's row among them."""
    _, first, rows = np.unique(text_keys(texts), return_index=True, return_inverse=True)
    return texts.gather(first), rows
