"""What accepted themes, and the answers given before a class was split, tell the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewlabels.answers.classes import Class, ClassList
from fewlabels.learning.operations import Pipeline, Projection, Rescale, ViewMatrices
from fewlabels.learning.priors import FirstGuess
from fewlabels.learning.views import ViewedPool
from fewlabels.pool import Bools, Ints, Rows

RIDGE = 1e-3
EXAMPLES_PER_THEME = 4.0
VIEWS = ("smoothed_lsa", "smoothed_pca", "diffused values")


@dataclass(frozen=True, eq=False)
class ThemePrior:
    """Themes come from features that the model sees too, so unlike hints they soon give way to answers."""

    columns: Ints
    """For each row of the pool, the column of its theme's class, or -1."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ThemePrior) and np.array_equal(self.columns, other.columns)

    def improve(
        self, guess: FirstGuess, viewed: ViewedPool, rows: Rows, seen: ViewMatrices, targets: Bools
    ) -> FirstGuess:
        if not (view := next((name for name in VIEWS if name in seen), None)):
            return guess
        sample, n_classes = viewed.views.sample[view], targets.shape[1]
        members = self.columns[viewed.views.positions, None] == np.arange(n_classes)
        centred = sample - (mean := sample.mean(axis=0))
        moments = centred.T @ centred + RIDGE * len(sample) * np.eye(sample.shape[1])
        weights = np.linalg.solve(moments, centred.T @ members)
        scores = (seen[view] - mean) @ weights
        # The slope of the answers on the scores, pulled towards 1.
        agreement = np.vdot(scores, targets - targets.sum(axis=0) / max(len(targets), 1))
        slope = np.clip((agreement + 1) / (np.vdot(scores, scores) + 1), 0, 1)
        trust = slope * EXAMPLES_PER_THEME / (EXAMPLES_PER_THEME + len(targets) / n_classes)
        formula = Pipeline([view], [Rescale(mean), Projection((trust * weights).astype(np.float32))])
        return replace(guess, held_out=guess.held_out + formula(seen), formulas=(*guess.formulas, formula))


def theme_priors(numbers: Ints | None, classes: ClassList, order: Sequence[Class]) -> tuple[ThemePrior, ...]:
    """`numbers` has the class of each row's accepted theme, or -1. `order` is that of the model's columns."""
    if numbers is None:
        return ()
    columns: dict[int | None, int] = {each.number: column for column, each in enumerate(order)}
    known = range(len(classes) + len(classes.retired))
    today = np.array([*(columns.get(classes.current(number), -1) for number in known), -1])
    return (ThemePrior(today[np.minimum(numbers, len(known))]),)
