"""Hints for the tasks with classes: how they are asked for, recognised and compared with answers."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabels.answers.spelling import NONE, folded, stemmed
from fewlabels.errors import InputError

if TYPE_CHECKING:
    from fewlabels.answers.classes import Class, ClassList
    from fewlabels.answers.task import Answer
    from fewlabels.evaluation import Estimate
    from fewlabels.learning import Labels, Learner, Predictions
    from fewlabels.pool import Bools, Floats, Ints
    from fewlabels.pool.hints import Hints


class ClassHints:
    start_classes = True

    def question(self, classes: ClassList, offered: Sequence[Class], explained: bool) -> tuple[str, Any]:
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
        return list(map(str, label)) if isinstance(label, list) else str(label)

    def plain_numbers(self, texts: list[str]) -> Floats:
        return np.full(len(texts), np.nan)

    def parser(self, classes: ClassList) -> Callable[[str], Answer | None]:
        by_stem: dict[str, Class | None] = {}  # None where two classes share one
        for each in classes:
            by_stem[stemmed(each.name)] = None if stemmed(each.name) in by_stem else each

        def parse(text: str) -> Answer | None:
            if found := classes.find(text, as_text=True) or by_stem.get(stemmed(text)):
                return (found.number,)
            return () if classes.allows_none and folded(text) in (NONE, "none", "[]") else None

        return parse

    def figures(self, learner: Learner, labels: Labels, source: str) -> tuple[Estimate | None, None]:
        from fewlabels.evaluation.hints import hint_accuracy

        return hint_accuracy(learner, labels, source) if labels.n_classes else None, None

    def confused(self, hints: Hints, targets: Bools) -> Bools:
        """A hint that names no class is taken to mean the answer that it most often goes with."""
        if not len(hints):
            return np.zeros(0, bool)
        meant = hints.targets[hints.codes]
        for code in np.unique(hints.codes[~hints.readable[hints.codes]]):
            answers, counts = np.unique(targets[hints.codes == code], axis=0, return_counts=True)
            meant[hints.codes == code] = answers[counts.argmax()]
        return (meant != targets).any(axis=1)

    def overruled(self, hinted: Predictions, codes: Ints, labels: Predictions) -> tuple[Bools, Floats]:
        return (hinted.classes[codes] != labels.classes).reshape(len(codes), -1).any(
            axis=1
        ), labels.confidence
