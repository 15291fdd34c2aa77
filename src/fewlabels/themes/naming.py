"""The words that tell a group of texts from the others, in any language."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from fewlabels.pool import Bools

MOST_WORDS, WORDS_IN_NAME = 8, 3
CANDIDATES = 60
EVERYWHERE = 0.04
"""A word that this share of the other groups' texts hold too is likely a filler, such as "und"."""
IN_PHRASE = 0.4
"""A pair of words stands for one of them if it accounts for this share of that word's uses."""
_IDEOGRAPH = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def telling_words(texts: sparse.csr_matrix, terms: Sequence[str], inside: Bools) -> list[str]:
    """`texts` marks the terms of each text: words, and pairs of words. `inside` marks the group's texts."""
    here = np.bincount(texts[inside].indices, minlength=len(terms))
    elsewhere = (np.bincount(texts.indices, minlength=len(terms)) - here + 1) / ((~inside).sum() + 100)
    share = here / max(inside.sum(), 1)
    # A term's part in the divergence of this group from the rest, damped so that rarer terms have a chance.
    scores = share**0.7 * np.log((share + 1e-9) / elsewhere) / (1 + np.square(elsewhere / EVERYWHERE))
    scores[here < min(2, inside.sum())] = 0
    best = [at for at in np.argsort(-scores, kind="stable")[:CANDIDATES] if scores[at] > 0]
    uses = {terms[at]: here[at] for at in best if _has_meaning(terms[at])}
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


def _has_meaning(term: str) -> bool:
    """One ideograph is seldom a word. A pair such as "how many" means more than its words."""
    words = term.split()
    if not all(any(map(str.isalpha, word)) and (len(word) > 1 or _IDEOGRAPH.match(word)) for word in words):
        return False
    fillers = sum(word in ENGLISH_STOP_WORDS for word in words)
    return len(term) > 1 and (not fillers or words[0] in ("how", "not", "who", "where", "when", "why"))


def _overlap(first: str, second: str) -> bool:
    """Whether they share a word, or two forms of one such as "card" and "cards"."""
    return any(
        a == b or (min(len(a), len(b)) > 3 and (a.startswith(b) or b.startswith(a)))
        for a in first.split()
        for b in second.split()
    )
