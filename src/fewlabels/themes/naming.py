"""The words that tell a group of texts from the others, in any language."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from fewlabels.pool import Bools, Floats, Ints

MOST_WORDS, WORDS_IN_NAME = 8, 3
CANDIDATES = 60
EVERYWHERE = 0.04
"""A word that most groups hold in this share of their texts is likely a filler, such as "und"."""
PHRASE_LIFT = 4.0
"""A filler can be part of a phrase, such as "top up", where it is this many times as common as elsewhere."""
IN_PHRASE = 0.4
"""A pair of words stands for one of them if it accounts for this share of that word's uses."""
_STOP_WORDS = ENGLISH_STOP_WORDS | {
    *("did", "does", "just", "ve", "ll", "don", "didn", "doesn", "hasn", "haven", "isn", "wasn")
}
_OPENERS = ("how", "not", "who", "where", "when", "why")
_IDEOGRAPH = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def telling_words(texts: sparse.csr_matrix, terms: Sequence[str], groups: Sequence[Bools]) -> list[list[str]]:
    """For each group, a mask of texts. `texts` marks the terms of each text: words, and pairs of words."""
    totals = np.bincount(texts.indices, minlength=len(terms))
    frequent = np.flatnonzero(totals > EVERYWHERE / 4 * texts.shape[0])
    usual = np.zeros(len(terms))
    if len(groups) > 1:
        marks = texts[:, frequent].sign().toarray()
        shares = [marks[inside].mean(axis=0) for inside in groups]
        usual[frequent] = np.quantile(shares, 0.5, axis=0, method="lower")
    n_texts = texts.shape[0]
    return [_distinct(_telling_terms(texts[inside], terms, totals, n_texts, usual)) for inside in groups]


def _telling_terms(
    own: sparse.csr_matrix, terms: Sequence[str], totals: Ints, n_texts: int, usual: Floats
) -> dict[str, int]:
    """How many of the group's texts hold each, the most telling first."""
    size, here = own.shape[0], np.bincount(own.indices, minlength=len(terms))
    present = np.flatnonzero(here >= min(2, size))
    lifts = here[present] / size / ((totals - here + 1)[present] / (n_texts - size + 100))
    # A term's part in the divergence of this group from the rest. One text less is counted, against flukes.
    shares = (here[present] - (size > 1)) / size
    scores = shares**0.85 * np.log(lifts) / (1 + np.square(usual[present] / EVERYWHERE))
    plain = present[(lifts < PHRASE_LIFT) | (size == n_texts)]
    fillers = {terms[at] for at in plain if terms[at] in _STOP_WORDS or usual[at] > EVERYWHERE}
    best = np.argsort(-scores, kind="stable")[: min(CANDIDATES, np.count_nonzero(scores > 0))]
    return {terms[at]: here[at] for at in present[best] if _has_meaning(terms[at], fillers)}


def _distinct(uses: dict[str, int]) -> list[str]:
    """A phrase takes the place of a word that is mostly used in it, and no word comes twice."""
    words: list[str] = []
    for term, count in uses.items():
        phrases = (
            each for each in uses if term in each.split() and " " in each and uses[each] >= IN_PHRASE * count
        )
        phrase = next(phrases, term)
        if not any(_overlap(phrase, each) for each in words):
            words.append(phrase)
    return [each.replace(" ", "") if _IDEOGRAPH.match(each) else each for each in words[:MOST_WORDS]]


def names_from(words: Sequence[Sequence[str]]) -> list[str]:
    """A different name for each group, from its telling words if it has any."""
    names = [", ".join(each[:WORDS_IN_NAME]) for each in words]
    return [
        name if name and name not in names[:place] else f"{name or 'theme'} {place + 1}"
        for place, name in enumerate(names)
    ]


def _has_meaning(term: str, fillers: set[str]) -> bool:
    """One ideograph is seldom a word. A pair such as "how many" means more than its words."""
    words = term.split()
    if not all(any(map(str.isalpha, word)) and (len(word) > 1 or _IDEOGRAPH.match(word)) for word in words):
        return False
    if len(words) == 1:
        return len(term) > 1 and term not in _STOP_WORDS
    return words[1] not in fillers and (words[0] not in fillers or words[0] in _OPENERS)


def _overlap(first: str, second: str) -> bool:
    """Whether they share a word, or two forms of one such as "card" and "cards"."""
    return any(
        a in (b, b + "s") or b == a + "s" or a[: (stem := max(min(len(a), len(b)) - 1, 4))] == b[:stem]
        for a in first.split()
        for b in second.split()
    )
