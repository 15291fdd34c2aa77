"""What accepted themes, and the answers given before a class was split, tell the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from fewlabels.answers.classes import Class, ClassList
from fewlabels.learning.members import Stack, default_members
from fewlabels.learning.operations import Pipeline, Projection, Rescale, ViewMatrices
from fewlabels.learning.priors import FirstGuess
from fewlabels.learning.views import ViewedPool
from fewlabels.pool import Bools, Floats, Ints, Rows

RIDGE = 1e-3
EXAMPLES_PER_THEME = 0.5
MOST_SPLIT_ROWS = 1_000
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
        sample, n_classes = viewed.views.sample, targets.shape[1]
        columns = self.columns[viewed.views.positions, None]
        so_far = sum((formula(sample) for formula in guess.formulas), guess.level)
        # A theme gives way to the answers on its own rows. A row in no accepted theme keeps its guess.
        answers = np.bincount(self.columns[rows.positions] + 1, minlength=n_classes + 1)[columns + 1]
        worth = (columns >= 0) * EXAMPLES_PER_THEME / (EXAMPLES_PER_THEME + answers)
        shifts = worth * ((columns == np.arange(n_classes)) - so_far)
        centred = sample[view] - (mean := sample[view].mean(axis=0))
        moments = centred.T @ centred + RIDGE * len(centred) * np.eye(centred.shape[1])
        weights = np.linalg.solve(moments, centred.T @ shifts).astype(np.float32)
        steps = Rescale(mean), Projection(weights)
        offsets = -shifts.mean(axis=0, dtype=np.float32)
        moves = Pipeline([view], [*steps, Rescale(offsets)])(seen)
        # The slope of the answers on those moves, pulled towards 1.
        agreement = np.vdot(moves, targets - guess.held_out)
        trust = float(np.clip((agreement + 1) / (np.vdot(moves, moves) + 1), 0, 1))
        formula = Pipeline([view], [*steps, Rescale(offsets, trust)])
        return replace(guess, held_out=guess.held_out + trust * moves, formulas=(*guess.formulas, formula))


@dataclass(frozen=True)
class SplitPrior:
    """An answer from before a split still says that its row, and rows like it, belong to one of the parts.

    Old and new answers together teach the classes as they were. The new ones alone tell the parts apart.
    """

    candidates: Mapping[int, tuple[int, ...]]
    """By position, the columns of the classes that took the place of a row's old one."""
    exclusive: bool
    """Whether a row has only one class."""

    def improve(
        self, guess: FirstGuess, viewed: ViewedPool, rows: Rows, seen: ViewMatrices, targets: Bools
    ) -> FirstGuess:
        old = np.random.default_rng([viewed.seed, 11]).permutation(list(self.candidates))[:MOST_SPLIT_ROWS]
        possible = np.zeros((len(old), targets.shape[1]))
        for row, position in zip(possible, old.tolist(), strict=True):
            row[list(self.candidates[position])] = 1
        is_part, coarsening = possible.any(axis=0), _averaging(possible, keep_others=self.exclusive)
        views = viewed.views.see(viewed.pool.take(np.concatenate([rows.positions, old])))
        views = {name: view for name, view in views.items() if name in seen}
        so_far = sum((formula(views) for formula in guess.formulas), guess.level)
        all_targets = np.vstack([targets, possible / possible.sum(axis=1, keepdims=True)])
        stack = Stack(default_members(views), views, (all_targets - so_far) @ coarsening)
        held_out = stack.predict(seen)
        held_out[: len(stack.held_out)] = stack.held_out[: len(rows)]
        # The answered rows alone would teach that the parts are rare, as far as their rows are missing.
        missing = len(self.candidates) / (len(self.candidates) + targets[:, is_part].any(axis=1).sum())
        return replace(
            guess,
            held_out=guess.held_out + held_out,
            formulas=(*guess.formulas, stack.predict),
            candidates=self.candidates if self.exclusive else {},
            learnt=missing * coarsening,
        )


def _averaging(possible: Floats, *, keep_others: bool) -> Floats:
    """Classes × classes: gives each part the mean score of the parts that came from the same class."""
    groups = connected_components(possible.T @ possible)[1]
    together = (groups[:, None] == groups) & (keep_others | possible.any(axis=0))
    return together / np.maximum(together.sum(axis=0), 1)


def split_priors(
    former: Mapping[int, tuple[int, ...]], classes: ClassList, order: Sequence[Class]
) -> tuple[SplitPrior, ...]:
    """`former` has, by position, the answers that are void because they name a class that is gone."""
    columns = {each.number: column for column, each in enumerate(order)}
    candidates = {}
    for position, answer in sorted(former.items()):
        gone = (number for number in answer if classes.current(number) is None)
        if parts := set().union(*map(classes.successors, gone)) & columns.keys():
            candidates[position] = tuple(sorted(columns[each] for each in parts))
    return (SplitPrior(candidates, not classes.allows_none),) if candidates else ()


def theme_priors(numbers: Ints | None, classes: ClassList, order: Sequence[Class]) -> tuple[ThemePrior, ...]:
    """`numbers` has the class of each row's accepted theme, or -1. `order` is that of the model's columns."""
    if numbers is None:
        return ()
    columns: dict[int | None, int] = {each.number: column for column, each in enumerate(order)}
    known = range(len(classes) + len(classes.retired))
    today = np.array([*(columns.get(classes.current(number), -1) for number in known), -1])
    return (ThemePrior(today[np.minimum(numbers, len(known))]),)
