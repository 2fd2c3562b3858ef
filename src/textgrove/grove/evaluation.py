"""How good a tree is: without labels, and against a column of known ones."""

import numpy as np
import polars as pl

from textgrove import metrics
from textgrove.core.tree import Tree
from textgrove.errors import TextgroveError
from textgrove.grove.browsing import Topics, sizes
from textgrove.grove.store import Store
from textgrove.sources.cells import as_words, stack
from textgrove.sources.headers import folded

_METRICS = ("nmi", "ami", "accuracy", "purity", "entropy", "f_measure")


def evaluate(store: Store, truth: str | None) -> dict:
    """The figures of `Grove.evaluate`."""
    with store.reading() as records:
        topics = Topics(records.topics())
        placements = records.placements(vectors=True)
        counted = sizes(records)
        if not topics.by_id:
            nothing = {"topics": 0, "leaves": 0, "depth": 0, "mean_fit": 0.0, "cohesion": 0.0, "depths": []}
            return counted | nothing
        if truth is not None:
            truth = _find_column(truth, records.column_names())
            labels = stack(records.cells([truth])).to_series().alias("").gather(placements["row"])

    tree = _tree(topics, placements["leaf"])
    placed = placements.drop_nulls("leaf")
    vectors = np.frombuffer(b"".join(placed["vector"].to_list()), np.int8).reshape(len(placed), -1)
    inside = Tree(tree.parents[:-1], tree.leaves[placements["leaf"].is_not_null().to_numpy()])
    rows = vectors.astype(np.float32)
    depths: list[dict] = [
        {"depth": depth, "topics": len(np.unique(cut)), "cohesion": float(metrics.cohesion(rows, cut))}
        for depth in range(1, inside.depths.max() + 1)
        for cut in [inside.cut(depth)]
    ]
    figures = {
        **counted,
        "topics": depths[0]["topics"],
        "leaves": depths[-1]["topics"],
        "depth": len(depths),
        "mean_fit": placed["fit"].mean(),
        "cohesion": depths[0]["cohesion"],
    }
    if truth is not None:
        labelled, classes = _classes(labels, truth)
        tree = Tree(tree.parents, tree.leaves[labelled])
        for level in depths:
            cut = tree.cut(level["depth"])
            level |= {name: float(getattr(metrics, name)(classes, cut)) for name in _METRICS}
        figures |= {"truth": truth, "labelled": len(classes), "classes": int(classes.max()) + 1}
        figures |= {name: depths[0][name] for name in _METRICS}
        figures["tree_f_measure"] = float(metrics.tree_f_measure(classes, tree))
    return figures | {"depths": depths}


def _tree(topics: Topics, leaves: pl.Series) -> Tree:
    """The topics as nodes, then one more top-level node for the documents with no content."""
    ordered = list(topics.below(None))
    nodes = {topic.id: node for node, topic in enumerate(ordered, 1)}
    parents = [-1, *(0 if topic.parent is None else nodes[topic.parent] for topic in ordered), 0]
    return Tree(np.array(parents), leaves.replace_strict(nodes, default=len(parents) - 1).to_numpy())


def _find_column(wanted: str, names: list[str]) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if folded(name) == folded(wanted):
            return name
    listed = ", ".join(f'"{name}"' for name in names)
    raise TextgroveError(f'The grove has no column "{wanted}". Give --truth one of {listed}.')


def _classes(labels: pl.Series, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a label, and the number of each one's class."""
    labels = as_words(labels).str.strip_chars().replace("", None)
    if labels.null_count() == len(labels):
        raise TextgroveError(f'"{column}" is blank in every row. Give --truth a column with labels.')
    return labels.is_not_null().to_numpy(), labels.drop_nulls().rank("dense").to_numpy().astype(np.int64) - 1
