"""Each row has a number."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from fewlabels.errors import InputError, option
from fewlabels.tasks.metrics import NUMBER_METRICS
from fewlabels.tasks.spelling import folded, is_blank, is_skip

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.evaluation import Assessment
    from fewlabels.evaluation.audit import NumberAudit
    from fewlabels.learning import Intervals, Labels, Learner, NumberModel
    from fewlabels.pool import Floats, Rows
    from fewlabels.strategies.weighting import Weighting
    from fewlabels.tasks.classes import ClassList
    from fewlabels.tasks.task import Answer

LARGEST = 1e100  # its square, summed over any pool, is still finite
DEVIATIONS_IN_INTERVAL = 3.29  # of a normal distribution, in its central 90%
_SIGNS = "%$€£¥"
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


class Regression:
    name = "number"
    metrics: tuple[str, ...] = tuple(NUMBER_METRICS)
    largest_distance = math.inf

    def parse(self, label: Any, classes: ClassList, *, typed: bool, accept_new: bool | None) -> Answer:
        return (number_in(label),)

    def import_labels(
        self,
        typed: Mapping[int, Any],
        given: Mapping[int, Any],
        classes: ClassList,
        label_map: Mapping[Any, Any],
    ) -> tuple[dict[int, Answer], list[str]]:
        mapped = {folded(old): new for old, new in label_map.items()}
        labels = {at: mapped.get(folded(label), label) for at, label in sorted({**typed, **given}.items())}
        labels = {at: label for at, label in labels.items() if not (is_blank(label) or is_skip(label))}
        decimal = decimal_mark(list(labels.values()))
        answers: dict[int, Answer] = {}
        for position, label in labels.items():
            try:
                answers[position] = (number_in(label, decimal),)
            except InputError as error:
                if "*" not in label_map:
                    remedy = f"or drop such labels with {option('label_map', '--map-label')}"
                    raise InputError(f"row {position:,} (counting from 0): {error}, {remedy}") from error
        dropped = len(labels) - len(answers)
        return answers, [f"dropped {dropped:,} labels that are no numbers"] * bool(dropped)

    def label(self, answer: Answer, classes: ClassList) -> float:
        return answer[0]

    def classes_in(self, answer: Answer) -> tuple[int, ...]:
        return ()

    def targets(self, answers: Sequence[Answer], columns: Mapping[int, int]) -> Floats:
        return np.array(answers, dtype=np.float64).reshape(len(answers), 1)

    def fit(self, learner: Learner, labels: Labels) -> NumberModel:
        from fewlabels.learning.regression import RegressionEnsemble
        from fewlabels.learning.user_model import UserRegressor

        if not (len(labels) or learner.hinted):
            raise InputError("there is nothing to predict yet: answer a batch first")
        if learner.estimator is None:
            return RegressionEnsemble(learner, labels)
        return UserRegressor(learner.estimator, learner.pool.take(labels.positions), labels, learner.seed)

    def predict(self, model: NumberModel, rows: Rows) -> Intervals:
        return model.intervals(rows)

    def moments(self, model: NumberModel, rows: Rows) -> tuple[Floats, Floats]:
        intervals = model.intervals(rows)
        deviations = (intervals.high - intervals.low) / DEVIATIONS_IN_INTERVAL
        return intervals.values[:, None], deviations[:, None] ** 2

    def known(self, targets: Floats) -> Intervals:
        from fewlabels.learning import Intervals

        return Intervals(targets[:, 0], targets[:, 0], targets[:, 0])

    def frame(self, predictions: Intervals, names: Sequence[Any]) -> pd.DataFrame:
        import pandas as pd

        columns = {"label": predictions.values, "low": predictions.low, "high": predictions.high}
        return pd.DataFrame(columns, dtype=np.float64)

    def weighting(self) -> Weighting:
        from fewlabels.strategies.weighting import BySpread

        return BySpread()

    def assess(self, learner: Learner, labels: Labels) -> Assessment:
        from fewlabels.evaluation import assess_numbers

        return assess_numbers(learner, labels)

    def default_metric(self, truth: Floats) -> str:
        return "r2"

    def audit(self) -> type[NumberAudit]:
        from fewlabels.evaluation.audit import NumberAudit

        return NumberAudit

    def score(self, metric: str, truth: Floats, model: NumberModel, rows: Rows) -> float:
        return NUMBER_METRICS[metric](truth[:, 0], model.intervals(rows).values)

    def strata(self, targets: Floats) -> Floats:
        return targets[:, 0]

    def with_classes(self, feature: str) -> NoReturn:
        raise InputError(f"{feature} needs classes, and these answers are numbers")


def number_in(label: Any, decimal: str | None = None) -> float:
    """A number as people type it: `3,5`, `1 234.5`, `€12`, or `12%`, which is 12.

    `decimal` is the decimal mark, where other cells have shown it. Without it `1.234` is read as Python
    reads it, and `1,234` is refused.
    """
    number = math.nan
    if isinstance(label, str):
        text = _bare(label)
        if decimal is None and (found := _TWO_WAYS.fullmatch(text)) and found[1] == ",":
            raise InputError(
                f"{label!r} can be read two ways: write {text.replace(',', '')} or {text.replace(',', '.')}"
            )
        readings = [_read(text, mark) for mark in sorted(".,", key=lambda mark: mark != (decimal or "."))]
        number = next((reading for reading in readings if reading is not None), math.nan)
    elif isinstance(label, Real) or hasattr(label, "as_integer_ratio"):
        number = math.nan if isinstance(label, bool) else float(label)
    if not abs(number) <= LARGEST:
        raise InputError(f"{label!r:.80} is not a number: write one such as 3.5")
    return number + 0.0  # or -0.0 would be another answer than 0.0


def decimal_mark(labels: Sequence[Any]) -> str | None:
    """The mark that the cells which can be read only one way all use."""
    texts = {_bare(label) for label in labels if isinstance(label, str)}
    fitting = ([mark for mark in ".," if _read(text, mark) is not None] for text in texts)
    marks = {fits[0] for fits in fitting if len(fits) == 1}
    return marks.pop() if len(marks) == 1 else None


def _bare(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
    return re.sub(f"^([+-]?)[{_SIGNS}] ?| ?[{_SIGNS}]$", r"\1", text)


def _read(text: str, decimal: str) -> float | None:
    group = "[,' ’]" if decimal == "." else "[.' ’]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    point = re.escape(decimal)
    if not re.fullmatch(rf"[+-]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?", text):
        return None
    return float(re.sub(group, "", text).replace(decimal, "."))
