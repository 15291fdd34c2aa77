"""The default goal: the best model for the labels spent. It promises nothing, and every row teaches."""

from dataclasses import dataclass
from typing import ClassVar

from fewlabels.goals.goal import Goal


@dataclass(frozen=True)
class Learn(Goal):
    kind: ClassVar[str] = "learn"
