"""Class names as free labels: a guess from the nearest embedded name, trusted as far as the answers allow."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fewlabels.learning.operations import (
    Formula,
    Pipeline,
    Projection,
    Rescale,
    Softmax,
    ViewMatrices,
    WeightedSum,
)
from fewlabels.learning.views import Views
from fewlabels.pool import Bools, Floats

INVERSE_TEMPERATURE = 20.0
OWN_SHARE = 0.3
PRIOR_ROWS = 2.0
EXAMPLES_PER_NAME = 2.0


@dataclass(frozen=True, eq=False)
class ClassNames:
    embeddings: Floats
    """The sentence embedding of each class's name and description."""

    def fit(self, views: Views, labelled: ViewMatrices, targets: Bools) -> Formula | None:
        usable = "sentence" in labelled and "smoothed_pca" in labelled
        return _name_guess(self.embeddings, views.sample, labelled, targets) if usable else None


def name_priors(embeddings: Floats | None) -> tuple[ClassNames, ...]:
    """None where the rows' encoder cannot embed names."""
    return () if embeddings is None or not len(embeddings) else (ClassNames(embeddings),)


def _name_guess(embeddings: Floats, sample: ViewMatrices, labelled: ViewMatrices, targets: Bools) -> Formula:
    """By the row's own nearness to each name, and by that of its surroundings, which is less noisy."""
    names = embeddings.astype(np.float32).T
    view = "embedding smoothed" if "embedding smoothed" in sample else "smoothed_pca"
    nearness, smoothed = sample["sentence"] @ names, sample[view]
    usual = nearness.mean(axis=0)  # some names lie near every text, and only nearness beyond that counts
    moments = smoothed.T @ smoothed + 1e-4 * len(smoothed) * np.eye(smoothed.shape[1], dtype=np.float32)
    own = Pipeline(["sentence"], [Projection(names), Rescale(usual)])
    around = Pipeline([view], [Projection(np.linalg.solve(moments, smoothed.T @ (nearness - usual)))])
    guess = WeightedSum([(OWN_SHARE, own), (1 - OWN_SHARE, around)], [Softmax(INVERSE_TEMPERATURE)])
    shares = guess(sample).mean(axis=0)
    # A name is worth a few examples, so it gives way as they come.
    worth = EXAMPLES_PER_NAME / (EXAMPLES_PER_NAME + len(targets) / len(embeddings))
    trust = worth * _trust(guess(labelled), shares, targets)
    return replace(guess, steps=[*guess.steps, Rescale(shares, trust)])


def _trust(guesses: Floats, shares: Floats, targets: Bools) -> float:
    """The chance that the names mean something, times the slope of the answers on the guesses."""
    lift = (guesses / shares * targets).sum(axis=1) / np.maximum(targets.sum(axis=1), 1)
    meaningful = expit(np.log((1 + lift[targets.any(axis=1)]) / 2).sum())
    centred = guesses - shares
    prior = PRIOR_ROWS * shares @ (1 - shares) / 4
    agreement = (centred * (targets - targets.sum(axis=0) / max(len(targets), 1))).sum()
    return float(meaningful * np.clip((agreement + prior) / ((centred**2).sum() + prior), 0, 1))
