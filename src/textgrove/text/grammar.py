"""The part that a word can play in a phrase, told from its spelling and from short lists of words."""

from enum import IntFlag, auto

import numpy as np
import polars as pl


class Role(IntFlag):
    """Properties of a word. A stop word is one without CONTENT or NUMBER."""

    CONTENT = auto()
    NUMBER = auto()
    LINK = auto()  # Stands inside a phrase: proof *of* identity.
    NEGATION = auto()  # Opens a phrase or stands inside it: *won't* open.
    PARTICLE = auto()  # Closes a phrase: top *up*.
    BEFORE_NOUN = auto()
    AFTER_VERB = auto()
    NO_NOUN = auto()  # A participle or an adverb, by its ending.


_ENGLISH = {
    Role.LINK: "of for to in on by with from",
    Role.NEGATION: "not no can't cant cannot won't wont doesn't doesnt",
    Role.PARTICLE: "up out in off down",
    Role.BEFORE_NOUN: """
        a an the my your our their his her its this these those some any no many every each another of for in
        on with from about by at into
    """,
    Role.AFTER_VERB: "a an the my your our their his her its me us him them it",
}

# Content words that say little by themselves, whatever the subject.
_VAGUE_ENGLISH = """
    able ago ask asked asking awful bad best better big bit day days dear different dr example far fine first
    five following found four getting good great guy guys happen happened happening happens hate hello help
    hey hi horrible kind know last like likely little lol long look looked looking looks lot lots love mean
    means month months mr mrs ms need needed needs new next nice ok okay old people pls plz point possible
    pretty reason right second see seen sorry stuff stupid suck sucks sure tell terrible thank thanks thing
    things think thought three time times today told tried try trying two use used useless uses using want
    wanted wants way week weeks worse worst writes wrote year years yes yesterday
    monday tuesday wednesday thursday friday saturday sunday
    co corp inc ltd million billion couple latest recent recently present currently constantly properly
    hour hours minute minutes anymore due based fuck fucking shit crap hated
"""


def word_roles(folded: pl.Series, is_stop: pl.Series, language: str) -> np.ndarray:
    """Each folded word's `Role`. In a language other than English, any short stop word is a link."""
    number = folded.str.contains(r"^\d+$")
    flags = {Role.CONTENT: ~is_stop & ~number, Role.NUMBER: number}
    if language == "en":
        flags |= {role: folded.is_in(words.split()) for role, words in _ENGLISH.items()}
        flags[Role.NO_NOUN] = folded.str.contains(r"..[^e]ed$|..[deglstu]ly$")
    else:
        flags |= {Role.LINK: is_stop & (folded.str.len_chars() <= 3), Role.BEFORE_NOUN: is_stop}
    return np.bitwise_or.reduce([has.to_numpy() * np.uint8(role) for role, has in flags.items()])


def word_merits(words: pl.Series, languages: tuple[str, ...]) -> np.ndarray:
    """How fit each word, as spelt, is to name a subject: from near 0 for an identifier to 1."""
    word = pl.col("word")
    size = word.str.len_chars()
    humps = word.str.count_matches(r"[a-z0-9][A-Z][a-zA-Z]|[A-Z]{2}[a-z]{2}")
    vague = _VAGUE_ENGLISH.split() if "en" in languages else []
    merit = (
        pl.when(word.str.contains(r"^\d{1,2}$"))
        .then(0.3)
        .when(word.str.contains(r"\d{3}|\d\D+\d\D+\d|^\d\d") | (word.str.contains(r"\d") & (size > 7)))
        .then(0.02)
        .when((humps > 1) | ((humps > 0) & (size > 10)) | (size > 40))
        .then(0.05)
        .when(word.str.to_lowercase().is_in(vague) | word.str.contains(r"^([a-z]|\p{Hiragana}{1,3})$"))
        .then(0.1)
        .when(word.str.contains(r"^\d|^[A-Z\p{Han}]$"))
        .then(0.4)
        .when(humps > 0)
        .then(0.7)
        .otherwise(1.0)
    )
    return words.to_frame("word").select(merit).to_series().to_numpy()
