"""Where a project stands. The counts cost no fitting; the model is judged when first asked about."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fewlabels.project.store.contents import Contents
from fewlabels.project.store.ledger import Snapshot

if TYPE_CHECKING:
    from fewlabels.evaluation import Accuracy, Advice
    from fewlabels.project.assessment import Doubted, Judgement


@dataclass(frozen=True)
class Conflict:
    id: Any
    label: Any
    """The later answer, which stands."""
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
    _judge: Callable[[], Judgement] = field(repr=False, compare=False)

    @cached_property
    def _judgement(self) -> Judgement:
        return self._judge()

    @property
    def accuracy(self) -> Accuracy | None:
        """On the unanswered rows: `.estimate`, `.low`, `.high` and `.kind`. None with too few labels."""
        return self._judgement.accuracy

    @property
    def largest_share(self) -> float | None:
        """What always guessing the largest class would score."""
        return self._judgement.largest_share

    @property
    def advice(self) -> Advice:
        """Whether to go on: `.stop`, `.gain` and `.text`."""
        return self._judgement.advice

    @property
    def doubted(self) -> list[Doubted]:
        """The answers most worth a second look."""
        return self._judgement.doubted

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain data."""
        counts = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        nested = {
            "conflicts": [asdict(c) for c in self.conflicts],
            "agreement": self.agreement and asdict(self.agreement),
        }
        return counts | nested | asdict(self._judgement)


def status_of(snapshot: Snapshot, contents: Contents, judge: Callable[[], Judgement]) -> Status:
    label = snapshot.class_list.label
    answers = snapshot.answers.values()
    sizes = Counter(
        number for entry in answers for number in snapshot.class_list.task.classes_in(entry.classes or ())
    )
    shared = {at: row for at, row in snapshot.rows.items() if len(row.verdicts) > 1 and len(row.opinions) > 1}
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
            Counter(person for row in snapshot.rows.values() for person in row.opinions).most_common()
        ),
        pending_by=dict(Counter(str(loan.person) for loan in snapshot.loans).most_common()),
        conflicts=conflicts,
        agreement=Agreement(len(shared), 1 - len(disputed) / len(shared)) if shared else None,
        _judge=judge,
    )
