"""Batch active learning: label a few rows, and get a label for every row."""

from typing import TYPE_CHECKING

from fewlabels.errors import InputError
from fewlabels.lazy import lazy_exports

if TYPE_CHECKING:
    from fewlabels import strategies, testing
    from fewlabels.batch import Batch
    from fewlabels.estimators import Classifier, Regressor
    from fewlabels.project import Project
    from fewlabels.project.trained import load_model
    from fewlabels.selection import select
    from fewlabels.simulation import simulate

__all__ = [
    "Batch",
    "Classifier",
    "InputError",
    "Project",
    "Regressor",
    "load_model",
    "select",
    "simulate",
    "strategies",
    "testing",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Batch": "batch",
        "Classifier": "estimators",
        "Regressor": "estimators",
        "Project": "project",
        "load_model": "project.trained",
        "select": "selection",
        "simulate": "simulation",
        "strategies": "strategies",
        "testing": "testing",
    },
)


def __dir__() -> list[str]:
    return __all__
