"""Fit a topic tree on a sample of documents, then place any document in it."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from textgrove.cluster.topics.evidence import DIRECTION_WEIGHT, vote_scores, word_scores
from textgrove.cluster.topics.grow import Growth, grow_tree, neighbor_count
from textgrove.cluster.topics.space import Points, Space, View, directions, fit_space, project
from textgrove.core.graph import rank_links, walk
from textgrove.core.linear import unit
from textgrove.core.neighbors import search
from textgrove.core.tree import Tree
from textgrove.progress import stage

SAMPLE = 40_000  # The most documents that a tree is fitted on.


class TopicModel(NamedTuple):
    """All that placing a document takes. Its size is bounded, whatever the number of documents.

    Attributes
    ----------
    space : Space
    anchors : int8 array of shape (n_anchors, n_dimensions)
        The distinct points of the fitted documents.
    tree : Tree
        Over the anchors.
    term_sums : CSR array of shape (n_nodes, n_terms)
        The summed words of each leaf's anchors. Rows of other nodes are empty.
    """

    space: Space
    anchors: np.ndarray
    tree: Tree
    term_sums: sp.csr_array


class Placement(NamedTuple):
    """Each document's leaf (-1 for no content), its fit from 0 to 1, and its int8 point in the space."""

    leaves: np.ndarray
    fit: np.ndarray
    vectors: np.ndarray

    @classmethod
    def nowhere(cls, n: int, width: int) -> "Placement":
        """n documents with no content."""
        return cls(np.full(n, -1, np.int32), np.zeros(n, np.float32), np.zeros((n, width), np.int8))

    def put(self, rows: np.ndarray, part: "Placement") -> None:
        self.leaves[rows], self.fit[rows], self.vectors[rows] = part


def largest_first(
    model: TopicModel, placement: Placement, copies: np.ndarray
) -> tuple[TopicModel, Placement]:
    """Renumber the nodes breadth first, with siblings in order of their falling number of documents."""
    sizes = Tree(model.tree.parents, placement.leaves).members @ copies
    order = [0]
    for node in order:
        children = model.tree.children(node)
        order += children[np.argsort(-sizes[children], kind="stable")].tolist()
    numbers = np.append(np.argsort(order), -1).astype(np.int32)  # -1 stays -1.
    tree = Tree(numbers[model.tree.parents[order]], numbers[model.tree.leaves])
    model = model._replace(tree=tree, term_sums=model.term_sums[order])
    return model, placement._replace(leaves=numbers[placement.leaves])


def fit_topics(view: View, growth: Growth) -> tuple[TopicModel, Placement]:
    """Fit a tree on distinct documents. The result depends on their order, so the caller fixes one."""
    with stage("Comparing documents"):
        space, points = fit_space(view, np.random.default_rng(growth.seed))
    codes = np.ascontiguousarray(points.codes)
    _, first, anchor = np.unique(
        codes.view(f"V{codes.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    anchors, words = codes[first], view.words[first]
    with stage("Finding topics"):
        tree = grow_tree(directions(anchors), words, growth)
    is_leaf = np.bincount(tree.leaves, minlength=len(tree.parents)) > 0
    term_sums = sp.csr_array(tree.members * is_leaf[:, None] @ words, dtype=np.float32)
    term_sums.eliminate_zeros()
    model = TopicModel(space, anchors, tree, term_sums)
    return model, Placer(model).placement(points, tree.leaves[anchor])


class Placer:
    """Places documents in a fitted tree. A document's place depends on that document alone."""

    def __init__(self, model: TopicModel) -> None:
        self.model, self.anchors = model, directions(model.anchors)
        self.term_sums = sp.csr_array(model.tree.lineage.T @ model.term_sums, dtype=np.float32)
        self.centres = unit(model.tree.members @ self.anchors.astype(np.float64))

    def place(self, view: View) -> Placement:
        """Send each document down from the root, to the child that suits it best at each step."""
        if len(view.vectors) == 0:
            return Placement.nowhere(0, self.anchors.shape[1])
        tree, points = self.model.tree, project(self.model.space, view)
        vectors = directions(points.codes)
        neighbors = search(vectors, self.anchors, neighbor_count(len(self.anchors)))[0]
        votes = (walk(rank_links(neighbors, len(self.anchors))) @ tree.members.T).tocsr()
        nodes = np.zeros(len(vectors), np.int32)
        for node in np.unique(tree.parents[1:]):
            rows, children = np.flatnonzero(nodes == node), tree.children(node)
            if len(rows):
                scores = (
                    word_scores(view.words[rows], self.term_sums[children])
                    + vote_scores(votes[rows][:, children].toarray())
                    + DIRECTION_WEIGHT * np.einsum("ij,kj->ik", vectors[rows], self.centres[children])
                )
                nodes[rows] = children[scores.argmax(axis=1)]
        known = (self.model.anchors[neighbors[:, 0]] == points.codes).all(axis=1)
        return self.placement(points, np.where(known, tree.leaves[neighbors[:, 0]], nodes))

    def placement(self, points: Points, leaves: np.ndarray) -> Placement:
        """Add the fit: the cosine to the leaf's centre, less for an unfamiliar document."""
        cosines = np.einsum("ij,ij->i", directions(points.codes), self.centres[leaves])
        return Placement(
            leaves, (np.clip(cosines, 0, 1) * points.familiarity).astype(np.float32), points.codes
        )
