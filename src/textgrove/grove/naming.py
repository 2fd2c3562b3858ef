"""Names and keywords for the topics of a tree.

A term weighs by how many of a topic's documents hold it and how few other documents do. A phrase is worth the
weights of its terms, each discounted by how often the term occurs outside the phrase. A name is the best
phrase, or the best two where the second speaks for documents that the first does not. With an encoder, a name
must also lie near the topic's centre.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from textgrove.core.tree import Tree
from textgrove.text.phrases import Phrases, find_phrases
from textgrove.text.terms import Analyzer, fold

N_KEYWORDS = 10
SHORTLIST = 48
SAMPLE_CHARACTERS = 2_500_000
LEAF_CHARACTERS = 12_000  # Each leaf may read this much, however many leaves there are.
EXCERPT_CHARACTERS = 1_500
EMBEDDED_TOKENS = 8_000

Embed = Callable[[list[str]], np.ndarray]


class Digest(NamedTuple):
    """What a topic is called, and its most telling words and phrases."""

    name: str
    keywords: list[str]


class _Sample(NamedTuple):
    """Excerpts, ordered so that each node's are the slice `spans[node]`, and what each stands for."""

    texts: pl.Series
    weights: np.ndarray
    spans: list[slice]


class _Shortlist(NamedTuple):
    """A topic's candidate phrases, best first, with their values and the share of its texts that they cover."""

    phrases: np.ndarray
    values: np.ndarray


def name_topics(
    texts: pl.Series,
    tree: Tree,
    analyzer: Analyzer,
    *,
    fit: np.ndarray | None = None,
    embed: Embed | None = None,
    centres: np.ndarray | None = None,
    fixed: Mapping[int, str] | None = None,
) -> list[Digest]:
    """Give each node a name that no other has, and keywords.

    Parameters
    ----------
    texts : String series of length n_rows
        The distinct texts, in the order of `tree.leaves`.
    tree : Tree
    analyzer : Analyzer
        Gives the language. Names always heed its stop words and stems.
    fit : array of shape (n_rows,), optional
        How well each text fits its topic, from 0 to 1. Texts that fit better count for more.
    embed : callable, optional
        From phrases to unit vectors. It is called once, on about `EMBEDDED_TOKENS` tokens at most.
    centres : array of shape (n_nodes, n_dimensions), optional
        Each node's unit vector in the space of `embed`.
    fixed : mapping from node to name, optional
        Names that are settled already.

    Returns
    -------
    list of n_nodes Digest, of which the root's is a placeholder
    """
    fixed = fixed or {}
    sample = _sample(texts, tree, np.ones(len(texts)) if fit is None else fit)
    phrases = find_phrases(sample.texts, analyzer)
    nodes = np.lexsort((-tree.sizes, tree.depths))[1:].tolist()
    shortlists = _shortlists(phrases, sample, tree)
    topics = {node: _Topic(phrases, sample, node, shortlists[node]) for node in nodes}
    if embed is not None and centres is not None:
        _embed_candidates({n: topics[n] for n in nodes if n not in fixed}, tree, embed, centres)

    joiner = " and " if analyzer.language == "en" else " & "
    taken = {fold(name) for name in fixed.values()}
    meanings: set[frozenset[int]] = set()
    digests = [Digest(fixed.get(0, "All documents"), [])] * len(tree.parents)
    for node in nodes:
        topic, name = topics[node], fixed.get(node)
        if name is None:
            name, meaning = next(
                (name, meaning)
                for name, meaning in topic.names(joiner)
                if fold(name) not in taken and meaning not in meanings
            )
            taken.add(fold(name))
            meanings |= {meaning} - {frozenset()}
        digests[node] = Digest(name, topic.keywords())
    return digests


def _sample(texts: pl.Series, tree: Tree, fit: np.ndarray) -> _Sample:
    """Take from each leaf an equal amount of text, spread evenly over its degrees of fit."""
    lineage = tree.lineage.sorted_indices()
    paths = [path.tolist() for path in np.split(lineage.indices, lineage.indptr[1:-1])]
    position = np.argsort(sorted(range(len(paths)), key=paths.__getitem__))  # In depth-first order.
    rows = np.flatnonzero(tree.leaves >= 0)
    rows = rows[np.lexsort((-fit[rows], position[tree.leaves[rows]]))]
    leaves = position[tree.leaves[rows]]

    sizes = np.minimum(texts.str.len_bytes().fill_null(0).to_numpy()[rows], EXCERPT_CHARACTERS) + 1
    totals = np.bincount(leaves, sizes, minlength=len(paths))
    ascending = np.sort(totals)
    quotas = (SAMPLE_CHARACTERS - np.cumsum(ascending) + ascending) / np.arange(len(paths), 0, -1)
    rates = np.minimum(max(quotas.max(), LEAF_CHARACTERS) / totals[leaves], 1)
    ranks = np.arange(len(rows)) - leaves.searchsorted(leaves)
    chosen = np.floor(ranks * rates) > np.floor((ranks - 1) * rates)

    rows, leaves = rows[chosen], leaves[chosen]
    starts, stops = leaves.searchsorted(position), leaves.searchsorted(position + lineage.sum(axis=0))
    spans = [slice(*span) for span in zip(starts.tolist(), stops.tolist(), strict=True)]
    return _Sample(_excerpts(texts.gather(rows)), (0.5 + fit[rows]) / rates[chosen], spans)


def _excerpts(texts: pl.Series) -> pl.Series:
    """Shorten long texts to their opening, a part of the middle and their end, in whole words."""
    text, part = pl.col("text"), EXCERPT_CHARACTERS // 4
    size = text.str.len_chars()
    middle = text.str.slice((size + part) // 2, part)
    pieces = [
        text.str.head(2 * part).str.replace(r"\s\S*$", ""),
        middle.str.replace(r"^\S*\s", "").str.replace(r"\s\S*$", ""),
        text.str.tail(part).str.replace(r"^\S*\s", ""),
    ]
    excerpt = pl.when(size > EXCERPT_CHARACTERS).then(pl.concat_str(pieces, separator="\n")).otherwise(text)
    return texts.fill_null("").to_frame("text").select(excerpt).to_series()


def _shortlists(phrases: Phrases, sample: _Sample, tree: Tree) -> dict[int, _Shortlist]:
    """Each node's most valuable phrases."""
    n_texts = np.array([span.stop - span.start for span in sample.spans])
    rows = np.concatenate([np.arange(span.start, span.stop) for span in sample.spans])
    members = sp.csr_array(
        (sample.weights[rows], rows, np.append(0, np.cumsum(n_texts))), (len(n_texts), len(sample.weights))
    )
    mass = members.sum(axis=1)
    term_sums, phrase_sums = members @ phrases.term_presence, members @ phrases.presence
    everywhere = term_sums[[0]].toarray()[0]

    shortlists = {}
    for parent in np.unique(tree.parents[1:]).tolist():
        nearby = term_sums[[parent]].toarray()[0]
        for node in tree.children(parent).tolist():
            terms, sums = _row(term_sums, node)
            own, one_text = sums / max(mass[node], 1e-9), 1 / max(n_texts[node], 1)
            siblings = (nearby[terms] - sums) / max(mass[parent] - mass[node], 1e-3)
            others = (everywhere[terms] - sums) / max(mass[0] - mass[node], 1e-3)
            contrast = 0.7 * _contrast(own, siblings) + 0.3 * _contrast(own, others)
            weights, shares = np.zeros(len(nearby) + 1), np.ones(len(nearby) + 1)
            weights[terms], shares[terms] = own**0.8 * contrast, own

            found, sums = _row(phrase_sums, node)
            cover = sums / max(mass[node], 1e-9)
            if len(found) > 20 * SHORTLIST:
                common = np.argpartition(-cover, 20 * SHORTLIST)[: 20 * SHORTLIST]
                found, cover = found[common], cover[common]
            parts = phrases.terms[found]
            worth = (
                weights[parts] * phrases.merits[found] * np.minimum(cover[:, None] / shares[parts], 1) ** 0.45
            )
            values = worth.sum(axis=1) * phrases.quality[found] * cover / (cover + one_text)
            values *= np.array([0, 1, 1.15, 0.95, 0.75])[phrases.lengths[found]]
            values *= np.where(parts >= 0, phrases.merits[found], 1).min(axis=1) ** 0.15
            best = np.lexsort((found, -values))[:SHORTLIST]
            best = best[values[best] > 0]
            shortlists[node] = _Shortlist(found[best], values[best])
    return shortlists


def _row(matrix: sp.csr_array, row: int) -> tuple[np.ndarray, np.ndarray]:
    entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[entries], matrix.data[entries]


def _contrast(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """From 1 for a term that only this topic has, to near 0 for one that is as common elsewhere."""
    other = np.maximum(other, 0)
    return np.maximum((own - other) / (own + other), 0.01) ** 2


class _Topic:
    """The choice of one topic's name and keywords from its shortlist."""

    def __init__(self, phrases: Phrases, sample: _Sample, node: int, shortlist: _Shortlist) -> None:
        self.phrases, self.sample, self.rows = phrases, sample, sample.spans[node]
        self.candidates, self.values = shortlist
        self.terms = [frozenset(terms) - {-1} for terms in phrases.terms[self.candidates].tolist()]
        self.spellings: dict[int, str] = {}
        self.embedded: list[int] = []
        self.vectors = self.target = np.empty(0)

    def spell(self, candidate: int) -> str:
        if candidate not in self.spellings:
            self.spellings[candidate] = self.phrases.spell(self.candidates[candidate], self.rows)
        return self.spellings[candidate]

    def keywords(self) -> list[str]:
        """The best phrases that each bring a new term."""
        keywords: list[str] = []
        seen: set[int] = set()
        for candidate, terms in enumerate(self.terms):
            if not terms <= seen and len(keywords) < N_KEYWORDS:
                keywords.append(self.spell(candidate))
                seen |= terms
        return keywords

    def names(self, joiner: str) -> Iterator[tuple[str, frozenset[int]]]:
        """Endless names with their terms, best first. The last resort is the opening of a typical text."""
        for first, second in self._ranked():
            name = joiner.join(self.spell(part) for part in dict.fromkeys((first, second)))
            yield _capitalise(name), self.terms[first] | self.terms[second]
        opening = " ".join(" ".join(self.sample.texts[self.rows][:1]).split()[:8])[:60].strip()
        name = _capitalise(opening or "Topic")
        yield name, frozenset()
        for number in count(2):
            yield f"{name} ({number})", frozenset()

    def _ranked(self) -> Iterator[tuple[int, int]]:
        """Pairs of candidates, best first. A candidate paired with itself stands alone."""
        options = np.array(self.embedded or range(min(len(self.terms), 16)), int)
        if not len(options):
            return
        terms = self.phrases.terms[self.candidates[options]]
        values = self.values[options] / self.values[options].max()
        weights = self.sample.weights[self.rows]
        held = self.phrases.presence[self.rows][:, self.candidates[options]].toarray()
        by_term = self.phrases.term_presence[self.rows][:, np.maximum(terms, 0).ravel()].toarray()
        held = np.where(terms >= 0, by_term.reshape(-1, *terms.shape), 1).min(axis=2)
        both = (held.T * weights) @ held / weights.sum()
        cover = weights @ held / weights.sum()

        # Row i, column j: the value of i, and of j in the documents that lack i.
        fresh = 1 - OVERLAP * both / cover
        scores = (values[:, None] + values * fresh) * (1 - PAIR * np.minimum(cover, 0.8)[:, None]) * 0.92
        lengths = self.phrases.lengths[self.candidates[options]]
        scores *= 0.93 ** np.maximum(lengths[:, None] + lengths - 3, 0)
        scores = np.log(scores)
        shared = ((terms[:, None, :, None] == terms[None, :, None, :]) & (terms >= 0)[:, None, :, None]).any(
            axis=(2, 3)
        )
        scores[shared | (values[:, None] < values)] = -np.inf
        np.fill_diagonal(scores, np.log(values))
        if self.embedded:
            near = self.vectors @ self.target
            alike = self.vectors @ self.vectors.T
            joint = (near[:, None] + near) / np.sqrt(2 + 2 * alike)
            scores += MEANING * (0.5 * joint + 0.25 * (near[:, None] + near))
        order = np.argsort(-scores, axis=None, kind="stable")[: np.isfinite(scores).sum()]
        for first, second in zip(*np.unravel_index(order, scores.shape), strict=True):
            yield options[first], options[second]


OVERLAP, PAIR, MEANING = 0.9, 0.4, 4.0


def _capitalise(name: str) -> str:
    """Start with a capital, unless the first word has its own, like "iPhone"."""
    return name[0].title() + name[1:] if name.split()[0].islower() else name


def _embed_candidates(topics: dict[int, _Topic], tree: Tree, embed: Embed, centres: np.ndarray) -> None:
    """Embed each topic's best candidates, as far as the budget goes. Shallow topics come first and get more."""
    index: dict[str, int] = {}
    budget = float(EMBEDDED_TOKENS)
    claims = np.cumsum([1 / tree.depths[node] ** 2 for node in topics][::-1])[::-1]
    for (node, topic), claim in zip(topics.items(), claims, strict=True):
        if budget <= 0:
            break
        floor = budget - max(budget / tree.depths[node] ** 2 / claim, 30)
        for candidate in range(len(topic.terms)):
            if budget <= floor:
                break
            if (spelling := topic.spell(candidate)) not in index:
                index[spelling] = len(index)
                budget -= 2 + max(len(spelling) / 6, len(spelling.split()))
            topic.embedded.append(candidate)
    if not index:
        return
    vectors = np.asarray(embed(list(index)), np.float64)
    for node, topic in topics.items():
        topic.vectors = vectors[[index[topic.spell(candidate)] for candidate in topic.embedded]]
        topic.target = centres[node] - 0.3 * centres[tree.parents[node]]
