"""Looks for more examples of the classes that the answers so far have nearly missed."""

import numpy as np

from fewlabels.learning import Labels
from fewlabels.pool import Floats, Ints

# A class is rare with fewer examples than ENOUGH, and SHORT_BY times fewer than the mean class.
ENOUGH, SHORT_BY = 5, 4
SHARE_OF_BATCH = 0.3


def likely_examples(labels: Labels, scores: Floats, n: int) -> Ints:
    """The rows that score highest for the rare classes, taken in turn, up to a share of the batch.

    A class with no example scores highest far from every labelled row, which is where to look for it.
    """
    if scores.shape[1] != labels.n_classes:
        return np.empty(0, np.intp)
    counts = labels.targets.sum(axis=0)
    rare = np.flatnonzero((counts < ENOUGH) & (SHORT_BY * (counts + 0.5) < counts.mean()))
    room = min(int(SHARE_OF_BATCH * n), int((ENOUGH - counts[rare]).sum()))
    in_turn = np.argsort(-scores[:, rare[np.argsort(counts[rare])]], axis=0)[:room].ravel()
    return in_turn[np.sort(np.unique(in_turn, return_index=True)[1])][:room]
