"""Where a project stands. The counts cost no fitting; the model is assessed when first asked about."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fewlabels.project.status_text import describe
from fewlabels.project.store.contents import Contents
from fewlabels.project.store.ledger import Snapshot

if TYPE_CHECKING:
    from fewlabels.evaluation import Advice, Assessment, ClassFigures, Doubt, Estimate
    from fewlabels.project.hint_review import HintSource


@dataclass(frozen=True)
class Conflict:
    id: Any
    label: Any
    """The one that stands: the majority's, or else the latest."""
    answers: dict[str, Any]
    """Each person's."""


@dataclass(frozen=True)
class Agreement:
    rows: int
    """Rows that two or more people have answered."""
    share: float
    """The share of those on which they all agree."""


@dataclass(frozen=True)
class Status:
    rows: int
    labelled: int
    pending: int
    skipped: int
    imported: int
    """Labelled rows whose label came with the data."""
    classes: dict[Any, int]
    """Labelled rows of each class."""
    people: dict[str, int]
    """Rows that each person has answered."""
    pending_by: dict[str, int]
    conflicts: list[Conflict]
    agreement: Agreement | None
    _assess: Callable[[], Assessment] = field(repr=False, compare=False)
    _assess_hints: Callable[[], list[HintSource]] = field(repr=False, compare=False)

    @cached_property
    def _assessment(self) -> Assessment:
        return self._assess()

    @property
    def accuracy(self) -> Estimate | None:
        """On the unanswered rows: `.estimate`, `.low`, `.high` and `.kind`. None with too few labels."""
        return self._assessment.accuracy

    @property
    def per_class(self) -> list[ClassFigures]:
        """Each class's `.name`, `.precision` and `.recall` on the unanswered rows. Either may be None."""
        return self._assessment.per_class

    @property
    def error(self) -> Estimate | None:
        """For numbers, the mean absolute error on the unanswered rows."""
        return self._assessment.error

    @property
    def r2(self) -> Estimate | None:
        """For numbers, R² on the unanswered rows."""
        return self._assessment.r2

    @property
    def largest_share(self) -> float | None:
        """What always guessing the largest class would score."""
        return self._assessment.largest_share

    @property
    def advice(self) -> Advice:
        """Whether to go on: `.stop`, `.gain` and `.text`."""
        return self._assessment.advice

    @property
    def doubted(self) -> list[Doubt]:
        """The answers most worth a second look."""
        return self._assessment.doubted

    @cached_property
    def hints(self) -> list[HintSource]:
        """For each source of hints: `.source`, `.rows`, `.accuracy` (for numbers `.error`), `.confusions`."""
        return self._assess_hints()

    def __str__(self) -> str:
        """What `fewlabels status` prints."""
        return describe(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain data."""
        counts = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        nested = {
            "hints": [asdict(each) for each in self.hints],
            "conflicts": [asdict(c) for c in self.conflicts],
            "agreement": self.agreement and asdict(self.agreement),
        }
        return counts | nested | asdict(self._assessment)


def status_of(
    snapshot: Snapshot,
    contents: Contents,
    assess: Callable[[], Assessment],
    assess_hints: Callable[[], list[HintSource]],
) -> Status:
    label = snapshot.class_list.label
    answers = snapshot.answers.values()
    sizes = Counter(
        number for entry in answers for number in snapshot.class_list.task.classes_in(entry.classes or ())
    )
    shared = {at: row for at, row in snapshot.rows.items() if len(row.opinions) > 1}
    disputed = [position for position, row in shared.items() if row.disputed]
    conflicts = [
        Conflict(
            id_,
            label(snapshot.answers[position].classes),
            {person: label(entry.classes) for person, entry in shared[position].opinions.items()},
        )
        for position, id_ in zip(disputed, contents.ids_at(disputed).tolist(), strict=True)
    ]
    return Status(
        rows=len(contents),
        labelled=len(answers),
        pending=len(snapshot.pending),
        skipped=len(snapshot.skipped),
        imported=sum(entry.person is None for entry in answers),
        classes={each.name: sizes[each.number] for each in snapshot.classes},
        people=dict(
            Counter(person for row in snapshot.rows.values() for person in row.answered_by).most_common()
        ),
        pending_by=dict(Counter(str(loan.person) for loan in snapshot.loans).most_common()),
        conflicts=conflicts,
        agreement=Agreement(len(shared), sum(row.agreed for row in shared.values()) / len(shared))
        if shared
        else None,
        _assess=assess,
        _assess_hints=assess_hints,
    )
