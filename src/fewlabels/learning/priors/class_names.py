"""Class names as free labels: a guess from the nearest embedded name, trusted as far as the answers allow."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from fewlabels.learning.views import ViewMatrices, Views
from fewlabels.pool import Bools, Floats

INVERSE_TEMPERATURE = 20.0
OWN_SHARE = 0.3
PRIOR_ROWS = 2.0
EXAMPLES_PER_NAME = 2.0


@dataclass(frozen=True, eq=False)
class ClassNames:
    embeddings: Floats
    """The sentence embedding of each class's name and description."""

    def fit(self, views: Views, labelled: ViewMatrices, targets: Bools) -> "NameGuess | None":
        usable = "sentence" in labelled and "smoothed_pca" in labelled
        return NameGuess(self.embeddings, views.sample, labelled, targets) if usable else None


def name_priors(embeddings: Floats | None) -> tuple[ClassNames, ...]:
    """None where the rows' encoder cannot embed names."""
    return () if embeddings is None or not len(embeddings) else (ClassNames(embeddings),)


class NameGuess:
    def __init__(self, names: Floats, sample: ViewMatrices, labelled: ViewMatrices, targets: Bools) -> None:
        self._names = names.astype(np.float32).T
        self._smoothed = "embedding smoothed" if "embedding smoothed" in sample else "smoothed_pca"
        nearness, smoothed = sample["sentence"] @ self._names, sample[self._smoothed]
        # Some names lie near every text. Only nearness beyond the usual counts.
        self._usual = nearness.mean(axis=0)
        moments = smoothed.T @ smoothed + 1e-4 * len(smoothed) * np.eye(smoothed.shape[1], dtype=np.float32)
        self._from_smoothed = np.linalg.solve(moments, smoothed.T @ (nearness - self._usual))
        self._shares = self._guess(sample).mean(axis=0)
        # A name is worth a few examples, so it gives way as they come.
        worth = EXAMPLES_PER_NAME / (EXAMPLES_PER_NAME + len(targets) / len(names))
        self.trust = worth * self._trust(self._guess(labelled), targets)

    def predict(self, seen: ViewMatrices) -> Floats:
        """What to add to each class's score."""
        return self.trust * (self._guess(seen) - self._shares)

    def _guess(self, seen: ViewMatrices) -> Floats:
        """By the row's own nearness to each name, and by that of its surroundings, which is less noisy."""
        own = seen["sentence"] @ self._names - self._usual
        around = seen[self._smoothed] @ self._from_smoothed
        return softmax(INVERSE_TEMPERATURE * (OWN_SHARE * own + (1 - OWN_SHARE) * around), axis=1)

    def _trust(self, guesses: Floats, targets: Bools) -> float:
        """The chance that the names mean something, times the slope of the answers on the guesses."""
        lift = (guesses / self._shares * targets).sum(axis=1) / np.maximum(targets.sum(axis=1), 1)
        meaningful = expit(np.log((1 + lift[targets.any(axis=1)]) / 2).sum())
        centred = guesses - self._shares
        prior = PRIOR_ROWS * self._shares @ (1 - self._shares) / 4
        agreement = (centred * (targets - targets.sum(axis=0) / max(len(targets), 1))).sum()
        return float(meaningful * np.clip((agreement + prior) / ((centred**2).sum() + prior), 0, 1))
