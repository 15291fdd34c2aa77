"""What differs between hints of classes and hints of numbers: how they are asked for, read and judged."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from fewlabels.answers.spelling import NONE, as_number, folded, spaced, stemmed
from fewlabels.errors import InputError, option

if TYPE_CHECKING:
    from fewlabels.answers import Answer, Task
    from fewlabels.answers.classes import Class, ClassList
    from fewlabels.evaluation import Estimate
    from fewlabels.learning import Labels, Learner
    from fewlabels.pool import Bools, Floats, Ints
    from fewlabels.pool.rows import Hints

Names: TypeAlias = Mapping[str, int | None]
"""The class number that each name stands for. None is a class that was removed."""

_PLAIN_NUMBER = r"-?\d{1,30}(?:\.\d+)?(?:e-\d+)?"


def kind_of(task: Task) -> ClassHints | NumberHints:
    return NumberHints() if task.name == "number" else ClassHints()


class ClassHints:
    start_classes = True
    """Whether hints start classes where none were declared."""

    def question(self, classes: ClassList, offered: Sequence[Class], explained: bool) -> tuple[str, Any]:
        """What to ask a language model of a row, and the JSON Schema of its answer.

        `explained` says whether the prompt has instructions or examples.
        """
        if len(offered) < (1 if classes.allows_none else 2):
            raise InputError(
                "the language model needs classes to choose from: add them first, with descriptions"
            )
        lines = [
            f"- {json.dumps(str(each.name), ensure_ascii=False)}"
            + (f": {each.description}" * bool(each.description))
            for each in offered
        ]
        one = {"type": "string", "enum": [str(each.name) for each in offered]}
        if classes.allows_none:
            ask = "The label is the list of all of these classes that fit the row. It may be empty."
            return "\n".join([ask, *lines]), {"type": "array", "items": one}
        return "\n".join(["The label is the one of these classes that fits the row best.", *lines]), one

    def as_reply(self, label: Any) -> Any:
        """A person's label in the form of that schema."""
        return list(map(str, label)) if isinstance(label, list) else str(label)

    def plain_numbers(self, texts: list[str]) -> Floats:
        return np.full(len(texts), np.nan)

    def parser(self, classes: ClassList, names: Names) -> Callable[[str], Answer | None]:
        """Gives the answer that a whole text is. For any other, it gives None or raises an InputError."""
        # Ever looser ways to compare. Where any label may start a class, `01` is not `1`.
        forms: list[Callable[[str], object]] = [str, spaced, folded, *[as_number] * classes.closed, stemmed]
        numbers = defaultdict(set)
        for name, number in names.items():
            for form in forms:
                numbers[form, form(name)].add(number)

        def parse(text: str) -> Answer | None:
            if fits := next(filter(None, (numbers.get((form, form(text))) for form in forms)), None):
                return tuple(fits) if len(fits) == 1 and None not in fits else None
            return () if classes.allows_none and folded(text) in (NONE, "none", "[]") else None

        return parse

    def figures(
        self, learner: Learner, labels: Labels, source: str, searched: Bools
    ) -> tuple[Estimate | None, None]:
        """The source's accuracy, and in second place the error that numbers have."""
        from fewlabels.hints.accuracy import hint_accuracy

        return hint_accuracy(learner, labels, source, searched) if labels.n_classes else None, None

    def confused(self, hints: Hints, targets: Bools) -> Bools:
        """Which hints differ from their rows' answers. One that names no class means its commonest answer."""
        if not len(hints):
            return np.zeros(0, bool)
        meant = hints.targets[hints.codes]
        for code in np.unique(hints.codes[~hints.readable[hints.codes]]):
            answers, counts = np.unique(targets[hints.codes == code], axis=0, return_counts=True)
            meant[hints.codes == code] = answers[counts.argmax()]
        return (meant != targets).any(axis=1)

    def overruled(self, hinted: Any, codes: Ints, labels: Any) -> tuple[Bools, Floats]:
        """Whether each row's label overrules its hint, and how surely.

        `hinted` holds the distinct hints, which `codes` index. It and `labels` are predictions.
        """
        differs = hinted.classes[codes] != labels.classes
        return differs.reshape(len(codes), -1).any(axis=1), labels.confidence


class NumberHints:
    start_classes = False

    def question(self, classes: ClassList, offered: Sequence[Class], explained: bool) -> tuple[str, Any]:
        if not explained:
            raise InputError(
                f"the language model must be told what number to give: say so with {option('instructions')}, "
                "or answer a batch first"
            )
        return "Give the row's label, which is a number.", {"type": "number"}

    def as_reply(self, label: Any) -> Any:
        return label

    def plain_numbers(self, texts: list[str]) -> Floats:
        """The hints that are numbers as they stand, else NaN. A million are slow to parse one by one."""
        column = pd.Series(texts, dtype="string[pyarrow]")
        plain = column.where(column.str.fullmatch(_PLAIN_NUMBER))
        return plain.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan, copy=True)

    def parser(self, classes: ClassList, names: Names) -> Callable[[str], Answer | None]:
        return classes.parse

    def figures(
        self, learner: Learner, labels: Labels, source: str, searched: Bools
    ) -> tuple[None, Estimate | None]:
        from fewlabels.hints.accuracy import hint_error

        return None, hint_error(learner, labels, source, searched)

    def confused(self, hints: Hints, targets: Floats) -> Bools:
        """Numbers have an error, and no confusions."""
        return np.zeros(len(hints), bool)

    def overruled(self, hinted: Any, codes: Ints, labels: Any) -> tuple[Bools, Floats]:
        """A hint is overruled where it lies outside the label's interval."""
        values = hinted.values[codes]
        outside = np.maximum(labels.low - values, values - labels.high)
        return outside > 0, outside
