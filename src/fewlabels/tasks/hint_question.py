"""How each task is put to a language model."""

import json
from collections.abc import Sequence
from typing import Any

from fewlabels.errors import InputError, option
from fewlabels.tasks.classes import Class, ClassList
from fewlabels.tasks.regression import Regression


def question(classes: ClassList, shown: Sequence[Class], explained: bool) -> tuple[str, dict[str, Any]]:
    """What to ask of a row, and the JSON Schema of the answer.

    `explained` says whether the prompt has instructions or examples.
    """
    if classes.task.name == Regression.name:
        if not explained:
            raise InputError(
                f"the model must be told what number to give: say so with {option('instructions')}, or "
                "answer a batch first"
            )
        return "Give the row's label, which is a number.", {"type": "number"}
    if len(shown) < 2 - classes.allows_none:
        raise InputError("the model needs classes to choose from: add them first, with descriptions")
    lines = [
        f"- {json.dumps(str(each.name), ensure_ascii=False)}"
        + (f": {each.description}" * bool(each.description))
        for each in shown
    ]
    one = {"type": "string", "enum": [str(each.name) for each in shown]}
    if classes.allows_none:
        ask = "The label is the list of all of these classes that fit the row. It may be empty."
        return "\n".join([ask, *lines]), {"type": "array", "items": one}
    return "\n".join(["The label is the one of these classes that fits the row best.", *lines]), one


def as_replied(classes: ClassList, label: Any) -> Any:
    """A person's answer in the form of that schema."""
    if classes.task.name == Regression.name:
        return label
    return list(map(str, label)) if classes.allows_none else str(label)
