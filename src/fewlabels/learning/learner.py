"""Fits models to one pool, and keeps what does not depend on the labels between rounds."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Self, TypeVar

from fewlabels.errors import InputError, require_whole_number
from fewlabels.learning.labels import Labels
from fewlabels.learning.members import Members, default_members
from fewlabels.learning.views import Views
from fewlabels.pool import Pool

T = TypeVar("T")


class Learner:
    def __init__(
        self,
        pool: Pool,
        estimator: Any = None,
        seed: int = 0,
        members: Members = default_members,
        fit_views: Callable[[Pool, int], Views] = Views,
    ) -> None:
        """`estimator` is the user's scikit-learn model, or None for the default, which stacks `members`."""
        if estimator is not None and (isinstance(estimator, type) or not hasattr(estimator, "fit")):
            raise InputError(
                f"model must be a scikit-learn estimator such as LogisticRegression(), not {estimator!r}; "
                "for any other model, pass its output as probabilities"
            )
        require_whole_number("seed", seed)
        self.pool = pool
        self.estimator = estimator
        self.seed = seed
        self.members = members
        self._fit_views = fit_views
        self._kept: dict[Callable[..., object], Any] = {}
        self._last: tuple[Labels, Any] | None = None

    @cached_property
    def views(self) -> Views:
        return self._fit_views(self.pool, self.seed)

    def kept(self, make: Callable[[Self], T]) -> T:
        """`make(self)`, worked out once. It is for a prior's work that needs no answers."""
        if make not in self._kept:
            self._kept[make] = make(self)
        return self._kept[make]

    def without_hints(self) -> Self:
        """A learner of the same rows that sees none of their hints, but keeps what was learnt from them."""
        other = copy(self)
        other.pool, other.hinted, other._last = self.pool.with_hints({}), self.hinted, None
        return other

    @cached_property
    def hinted(self) -> bool:
        """Whether hints give a model before any answer. A user's estimator does not learn from them."""
        return self.estimator is None and any(hints.informative for hints in self.pool.hints.values())

    def fit(self, labels: Labels) -> Any:
        """A `Model` or a `NumberModel`, as the task has it. Costs nothing while the labels stay the same."""
        last = self._last
        if last is None or not last[0].same_as(labels):
            self._last = last = (labels, labels.task.fit(self, labels))
        return last[1]
