"""What an assessment holds. All of it is plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Estimate:
    estimate: float
    low: float
    high: float
    kind: Literal["estimated", "checked"] = "estimated"
    """Estimated, with a 90% interval; or checked on a random sample, with a 95% interval."""


@dataclass(frozen=True)
class Advice:
    stop: bool
    gain: float | None
    """The accuracy, or for numbers the R², that the next 100 labels are likely to add."""
    text: str


@dataclass(frozen=True)
class ClassFigures:
    name: Any
    precision: Estimate | None
    """The share of the rows guessed as this class that belong to it. None if no row is."""
    recall: Estimate | None
    """The share of this class's rows that are guessed as it. None with too few examples to tell."""


@dataclass(frozen=True)
class Doubt:
    id: Any
    """The row's id in a project, and its position in a bare pool."""
    label: Any
    suggestion: Any
    """What the other answers point to."""
    probability: float | None
    """The chance that the suggestion is right and the answer a slip. None for a number."""


@dataclass(frozen=True)
class Assessment:
    """The figures concern the model's guesses for the unanswered rows."""

    advice: Advice
    accuracy: Estimate | None = None
    largest_share: float | None = None
    """What always giving the most common answer would score."""
    per_class: list[ClassFigures] = field(default_factory=list)
    error: Estimate | None = None
    """For numbers, the mean absolute error."""
    r2: Estimate | None = None
    by_team: bool = False
    """Whether a team checked the figures. They then cover every label that it had not settled before."""
    doubted: list[Doubt] = field(default_factory=list)
    """The least likely answer first."""
