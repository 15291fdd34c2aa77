"""The default model: a first guess, corrected by the stack of members, and refined by self-training."""

import numpy as np
from scipy.special import softmax

from fewlabels.learning.calibration import HeldOutScores, unanswered_rows
from fewlabels.learning.ensemble.members import Stack
from fewlabels.learning.ensemble.ridge import basis_size
from fewlabels.learning.ensemble.self_training import INVERSE_TEMPERATURE, SelfTraining
from fewlabels.learning.labels import Labels
from fewlabels.learning.priors.class_names import NameGuess
from fewlabels.learning.views import ViewMatrices, Views
from fewlabels.pool import Bools, Floats, Pool, Rows

RARE_LIFT, RARE_BELOW = 0.4, 0.4
FEW_ROWS = 256


class Ensemble:
    thread_safe = True
    held_out: Floats
    """Leave-one-out scores of the rows of `labels` at `held_out_rows`: all of them, up to a few thousand."""

    def __init__(self, pool: Pool, views: Views, labels: Labels, seed: int) -> None:
        self._views = views
        order = np.random.default_rng([seed, 1]).permutation(len(labels))
        rows, targets = pool.take(labels.positions[order]), labels.targets[order]
        # The sample's graphs and clusters add nothing once the labels outnumber it.
        self._uses_structure = len(labels) <= len(views.positions)
        seen = views.see(rows, structure=self._uses_structure)

        self._level = float(targets.mean()) if labels.multi_label and len(labels) else 1 / labels.n_classes
        self._names = None
        if labels.class_embeddings is not None and "sentence" in seen and self._uses_structure:
            self._names = NameGuess(labels.class_embeddings, views.sample, seen, targets)
        residuals = targets - self._first_guess(seen)
        self.stack = Stack(seen, residuals) if len(labels) else None
        self.held_out_rows = order[: basis_size(len(labels))]
        corrections = self.stack.held_out if self.stack else 0
        self.held_out = (targets - residuals)[: len(self.held_out_rows)] + corrections

        self._self_training, self._lift = None, np.zeros(labels.n_classes, np.float32)
        self._sample_scores = self._scores(views.sample)
        if not labels.multi_label:
            soft_labels = softmax(INVERSE_TEMPERATURE * self._sample_scores, axis=1)
            in_sample, index = views.find(rows)
            soft_labels[index] = targets[in_sample]
            self._self_training = SelfTraining(views, soft_labels, len(labels))
            self._lift = _lift_for_rare_classes(soft_labels.mean(axis=0), targets)
            self._sample_scores = self._refined(self._sample_scores, views.sample)
        unanswered = self._sample_scores[unanswered_rows(views.positions, labels.positions, seed)]
        held_out_targets = labels.targets[self.held_out_rows]
        # The held-out scores have no lift, and the two must be alike.
        self.evidence = HeldOutScores(
            self.held_out, held_out_targets, unanswered - self._lift, labels.multi_label
        )

    def probabilities(self, rows: Rows) -> Floats:
        return self.evidence.pool_calibrator(self.scores(rows))

    def scores(self, rows: Rows) -> Floats:
        """Estimates of the one-hot labels."""
        in_sample, index = self._views.find(rows)
        scores = np.empty((len(rows), self._sample_scores.shape[1]), np.float32)
        scores[in_sample] = self._sample_scores[index]
        if not in_sample.all():
            others = rows[~in_sample] if len(index) else rows
            seen = self._views.see(others, structure=self._uses_structure)
            if len(others) <= FEW_ROWS:
                # In float32, a row alone would be rounded differently from the same row among others.
                seen = {name: view.astype(np.float64) for name, view in seen.items()}
            scores[~in_sample] = self._scores(seen)
        return scores

    def _scores(self, seen: ViewMatrices) -> Floats:
        scores = self._first_guess(seen)
        if self.stack:
            scores = scores + self.stack.predict(seen)
        return self._refined(scores, seen)

    def _refined(self, scores: Floats, seen: ViewMatrices) -> Floats:
        return self._self_training.refine(scores, seen) + self._lift if self._self_training else scores

    def _first_guess(self, seen: ViewMatrices) -> Floats:
        guess = np.full((next(iter(seen.values())).shape[0], 1), self._level, np.float32)
        return guess + self._names.predict(seen) if self._names else guess


def _lift_for_rare_classes(shares: Floats, targets: Bools) -> Floats:
    """Squared error neglects small classes, so one with well under an even share wins close calls."""
    shortfall = np.maximum(1 - shares * len(shares) / RARE_BELOW, 0)
    return (RARE_LIFT / len(shares) * shortfall * targets.any(axis=0)).astype(np.float32)
