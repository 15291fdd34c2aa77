"""The answers so far, in the form that models take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlabels.answers import Answer, Task
from fewlabels.answers.classification import Classification
from fewlabels.learning.heads import Head, head_for
from fewlabels.learning.priors import Prior
from fewlabels.pool import Bools, Ints


@dataclass(frozen=True, eq=False)
class Labels:
    positions: Ints
    targets: np.ndarray
    """A row for each position: a mask with a column for each class, or one column that holds the number."""
    task: Task
    priors: tuple[Prior, ...] = ()
    """What else is known of the answers, such as the meaning of the classes' names."""
    names: tuple[Any, ...] = ()
    """The classes' names, for a user's estimator, whose settings may refer to them."""
    trusted: Bools | None = None
    """False for a label that is probably wrong, which no model is to learn from."""

    @classmethod
    def from_answers(
        cls,
        answers: Mapping[int, Answer],
        task: Task,
        names: Mapping[int, Any],
        priors: tuple[Prior, ...] = (),
    ) -> Labels:
        """`names` maps each class's number to its name, in the order of the columns."""
        positions = sorted(answers)  # so that the order of answering changes nothing
        columns = {number: column for column, number in enumerate(names)}
        targets = task.targets([answers[position] for position in positions], columns)
        return cls(np.array(positions, dtype=np.intp), targets, task, priors, tuple(names.values()))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def class_task(self) -> Classification:
        """The task, for code that works on classes only."""
        return self.task.with_classes("this strategy or model")

    @property
    def head(self) -> Head:
        return head_for(self.task)

    @property
    def multi_label(self) -> bool:
        """For users' own strategies."""
        return self.task.multi_label

    @property
    def n_classes(self) -> int:
        return self.targets.shape[1]

    @property
    def classes(self) -> Ints:
        """Each row's class number, where a row has one class."""
        return self.targets.argmax(axis=1) if len(self) else np.empty(0, dtype=np.intp)

    @property
    def informative(self) -> bool:
        """Whether any two answers differ. Until then there is nothing to learn."""
        return bool((self.targets != self.targets[:1]).any())

    @property
    def trusted_rows(self) -> Ints:
        """Indices of the labels to learn from: not those that are probably wrong, if the others will do."""
        if self.trusted is not None and self.subset(self.trusted).informative:
            return np.flatnonzero(self.trusted)
        return np.arange(len(self))

    def subset(self, index: Ints | Bools) -> Labels:
        """`index` counts among these labels, not among the pool's rows."""
        trusted = None if self.trusted is None else self.trusted[index]
        return replace(self, positions=self.positions[index], targets=self.targets[index], trusted=trusted)

    def same_as(self, other: Labels) -> bool:
        return (
            (self.task.name, self.priors, self.names) == (other.task.name, other.priors, other.names)
            and np.array_equal(self.positions, other.positions)
            and np.array_equal(self.targets, other.targets)
            and np.array_equal(self.trusted_rows, other.trusted_rows)
        )
