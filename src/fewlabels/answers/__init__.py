"""What an answer is: one class, several classes, or a number. `learning/` says how each is modelled."""

from fewlabels.answers.classification import MultiLabel, SingleLabel
from fewlabels.answers.regression import Regression
from fewlabels.answers.task import Answer, Task
from fewlabels.errors import InputError, option

SINGLE_LABEL, MULTI_LABEL, REGRESSION = SingleLabel(), MultiLabel(), Regression()
TASKS: dict[str, Task] = {task.name: task for task in (SINGLE_LABEL, MULTI_LABEL, REGRESSION)}

__all__ = ["MULTI_LABEL", "REGRESSION", "SINGLE_LABEL", "TASKS", "Answer", "Task", "task_for"]


def task_for(multi_label: bool = False, regression: bool = False) -> Task:
    """The task that the public arguments name."""
    if multi_label and regression:
        raise InputError(
            f"an answer is a list of classes or a number: give {option('multi_label')} or "
            f"{option('regression')}, not both"
        )
    return REGRESSION if regression else MULTI_LABEL if multi_label else SINGLE_LABEL
