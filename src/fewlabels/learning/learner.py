"""Fits models to one pool, and keeps what does not depend on the labels between rounds."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Self, cast

from fewlabels.errors import InputError, require_whole_number
from fewlabels.learning.ensemble import Ensemble
from fewlabels.learning.labels import Labels
from fewlabels.learning.members import Members, default_members
from fewlabels.learning.model import AnyModel, Model, NumberModel
from fewlabels.learning.regression import RegressionEnsemble
from fewlabels.learning.user_model import ClassShares, UserClassifier, UserRegressor
from fewlabels.learning.views import ViewedPool, Views
from fewlabels.pool import Pool


class Learner(ViewedPool):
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
        super().__init__(pool, seed, fit_views)
        self.estimator = estimator
        self.members = members
        self._last: tuple[Labels, AnyModel] | None = None

    def without_hints(self) -> Self:
        """A learner of the same rows that sees none of their hints, but keeps what was learnt from them."""
        other = copy(self)
        other.pool, other.hinted, other._last = self.pool.with_hints({}), self.hinted, None
        return other

    @cached_property
    def hinted(self) -> bool:
        """Whether hints give a model before any answer. A user's estimator does not learn from them."""
        return self.estimator is None and any(hints.informative for hints in self.pool.hints.values())

    def fit(self, labels: Labels) -> AnyModel:
        """The default model, or the user's estimator. It costs nothing while the labels stay the same."""
        last = self._last
        if last is None or not last[0].same_as(labels):
            self._last = last = (labels, self.fit_aside(labels))
        return last[1]

    def classifier(self, labels: Labels) -> Model:
        """`fit`, for labels that are known to be classes."""
        return cast(Model, self.fit(labels))

    def regressor(self, labels: Labels) -> NumberModel:
        """`fit`, for labels that are known to be numbers."""
        return cast(NumberModel, self.fit(labels))

    def fit_aside(self, labels: Labels) -> AnyModel:
        """A new model, which does not replace the one that `fit` keeps."""
        rows = labels.trusted_rows
        fit = self._fit_classes if labels.task.has_classes else self._fit_numbers
        model = fit(labels.subset(rows))
        if isinstance(model, Ensemble | RegressionEnsemble | UserRegressor):
            model.held_out_rows = rows[model.held_out_rows]
        return model

    def _fit_classes(self, labels: Labels) -> Model:
        if not labels.n_classes:
            raise InputError("there is nothing to predict yet: answer a batch first, or add some classes")
        guessable = self.hinted or (labels.priors and labels.n_classes > 1)
        if self.estimator is None and (labels.informative or guessable):
            return Ensemble(self, labels, self.members)
        if not labels.informative:
            return ClassShares.of(labels)
        return UserClassifier(self.estimator, self.pool.take(labels.positions), labels, self.seed)

    def _fit_numbers(self, labels: Labels) -> NumberModel:
        if not (len(labels) or self.hinted):
            raise InputError("there is nothing to predict yet: answer a batch first")
        if self.estimator is None:
            return RegressionEnsemble(self, labels, self.members)
        return UserRegressor(self.estimator, self.pool.take(labels.positions), labels, self.seed)
