"""Where a project stands. The counts cost no fitting; the model is assessed when first asked about."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fewlabels.answers import Task
from fewlabels.answers.agreement import krippendorff_alpha
from fewlabels.project.goal_checks import RunningCheck, running_check
from fewlabels.project.status_text import describe
from fewlabels.store.ledger import RowState, Snapshot
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.evaluation import Advice, Assessment, ClassFigures, Doubt, Estimate
    from fewlabels.goals import Progress
    from fewlabels.project.hint_review import HintSource
    from fewlabels.project.model_cache import ModelCache

WIDEST_TELLING = 0.6


@dataclass(frozen=True)
class Conflict:
    id: Any
    label: Any
    """The one that stands, which is the most probable."""
    answers: dict[str, Any]
    """Each person's."""
    confidence: float
    """The chance that `label` is right."""


@dataclass(frozen=True)
class Agreement:
    rows: int
    """Rows that two or more people have answered."""
    share: float
    """The share of those on which they all agree."""
    alpha: float | None
    """Krippendorff's alpha: 1 if they always agree, and 0 if only by chance. None if no answers differ."""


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
    set_aside: list[str]
    """The people whose answers do not count."""
    conflicts: list[Conflict]
    """Rows whose answers differ, and on which nobody has ruled. The least sure label comes first."""
    agreement: Agreement | None
    check: RunningCheck | None
    """A check that has rows left to answer: `.answered`, `.size` and `.by`."""
    _figures: _Figures | _JointFigures = field(repr=False, compare=False)
    questions: dict[str, Status] = field(default_factory=dict, repr=False)
    """Each question's own status, where there are several. The counts above are then of whole rows."""

    @property
    def accuracy(self) -> Estimate | None:
        """On the unanswered rows: `.estimate`, `.low`, `.high` and `.kind`. None with too few labels."""
        return self._figures.assessment.accuracy

    @property
    def per_class(self) -> list[ClassFigures]:
        """Each class's `.name`, `.precision` and `.recall` on the unanswered rows.

        Either is None until the labels say something of it.
        """
        return [
            replace(each, precision=_if_telling(each.precision), recall=_if_telling(each.recall))
            for each in self._figures.assessment.per_class
        ]

    @property
    def error(self) -> Estimate | None:
        """For numbers, the mean absolute error on the unanswered rows."""
        return self._figures.assessment.error

    @property
    def r2(self) -> Estimate | None:
        """For numbers, R² on the unanswered rows."""
        return self._figures.assessment.r2

    @property
    def checked_by_team(self) -> bool:
        """Whether those figures are from a team's check, which covers people's unsettled labels too."""
        return self._figures.assessment.by_team

    @property
    def largest_share(self) -> float | None:
        """What always guessing the largest class would score."""
        return self._figures.assessment.largest_share

    @property
    def advice(self) -> Advice:
        """Whether to go on: `.stop`, `.gain` and `.text`. With a goal, that decides."""
        advice = self._figures.assessment.advice
        return replace(advice, stop=self.goal.met, text=self.goal.text) if self.goal else advice

    @property
    def doubted(self) -> list[Doubt]:
        """The answers most worth a second look."""
        return self._figures.assessment.doubted

    @property
    def unreadable(self) -> list[Any]:
        """The ids of unanswered rows whose document or picture cannot be read, so that they have no label."""
        return self._figures.unreadable

    @property
    def goal(self) -> Progress | None:
        """How far the goal is: `.met`, `.text`, `.labels_left`, `.estimate`, `.low` and `.high`."""
        return self._figures.goal

    @property
    def judges_model(self) -> bool:
        """Whether the model's own estimates matter. Beside most goals they would be taken for the goal's."""
        return not self.goal or (self.goal.kind == "accuracy" and not self.goal.met)

    @property
    def hints(self) -> list[HintSource]:
        """For each source of hints: `.source`, `.rows`, `.accuracy` (for numbers `.error`), `.confusions`."""
        return self._figures.hints

    def __str__(self) -> str:
        """What `fewlabels status` prints."""
        return describe(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain data."""
        counts = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        nested = {
            "check": self.check and asdict(self.check),
            "goal": self.goal and asdict(self.goal),
            "advice": asdict(self.advice),
            "unreadable": self.unreadable,
            "per_class": [asdict(each) for each in self.per_class],
            "hints": [asdict(each) for each in self.hints],
            "conflicts": [asdict(c) for c in self.conflicts],
            "agreement": self.agreement and asdict(self.agreement),
        }
        if self.questions:
            nested["questions"] = {name: each.to_dict() for name, each in self.questions.items()}
        return counts | asdict(self._figures.assessment) | nested


@dataclass(frozen=True, eq=False)
class _Figures:
    """What needs a fitted model, and so SciPy. Each is worked out when it is first read."""

    workspace: Workspace
    models: Callable[[], ModelCache]
    snapshot: Snapshot

    @cached_property
    def assessment(self) -> Assessment:
        from fewlabels.project.assessment import assess_project

        return assess_project(self.workspace, self.models().about(self.workspace), self.snapshot)

    @cached_property
    def unreadable(self) -> list[Any]:
        if not {"document", "picture"} & set(self.workspace.roles().values()):
            return []
        found, now = self.models().features().unreadable().nonzero()[0].tolist(), self.snapshot
        return self.workspace.ids_at(
            [at for at in found if at not in now.answers and at not in now.inapplicable]
        )

    @cached_property
    def hints(self) -> list[HintSource]:
        from fewlabels.project.hint_review import assess_sources

        return assess_sources(self.workspace, self.models().about(self.workspace), self.snapshot)

    @cached_property
    def goal(self) -> Progress | None:
        from fewlabels.project.goal import progress

        return progress(self.workspace, self.models().about(self.workspace), self.snapshot)


@dataclass(frozen=True, eq=False)
class _JointFigures:
    """Whether several questions are all done. Each has figures of its own."""

    questions: dict[str, Status]
    hints: list[HintSource] = field(default_factory=list)

    @property
    def unreadable(self) -> list[Any]:
        return list(dict.fromkeys(id_ for each in self.questions.values() for id_ in each.unreadable))

    @property
    def assessment(self) -> Assessment:
        from fewlabels.evaluation import Advice, Assessment

        if going_on := [name for name, each in self.questions.items() if not each.advice.stop]:
            return Assessment(Advice(False, None, f"Go on, for the sake of {', '.join(going_on)}."))
        return Assessment(Advice(True, None, "You can stop: no question needs more labels."))

    @property
    def goal(self) -> Progress | None:
        """The first goal that is not met, so that `met` says whether they all are."""
        goals = [(name, each.goal) for name, each in self.questions.items() if each.goal]
        if not goals:
            return None
        name, goal = next(((name, goal) for name, goal in goals if not goal.met), goals[0])
        return replace(goal, text="Every goal is met." if goal.met else f"The goal of {name} is not met yet.")


def _if_telling(figure: Estimate | None) -> Estimate | None:
    return figure if figure and figure.high - figure.low <= WIDEST_TELLING else None


def status_of(questions: Sequence[Workspace], models: Callable[[], ModelCache]) -> Status:
    """Counts only. It neither fits nor writes anything."""
    with questions[0].store.reading() as db:
        snapshots = [each.ledger.snapshot(db) for each in questions]
    own = {each.name: _counted(each, models, now) for each, now in zip(questions, snapshots, strict=True)}
    return _joined(own, snapshots) if len(own) > 1 else own[questions[0].name]


def _joined(questions: dict[str, Status], snapshots: Sequence[Snapshot]) -> Status:
    """A row is labelled once it has an answer to every question that applies to it."""
    first = next(iter(questions.values()))
    labelled = set.intersection(*({*each.answers, *each.inapplicable} for each in snapshots))
    pending = set().union(*(each.pending for each in snapshots))
    read = {(person, at) for each in snapshots for at, row in each.rows.items() for person in row.answered_by}
    held = {(str(loan.person), loan.position) for each in snapshots for loan in each.loans}
    return Status(
        rows=first.rows,
        labelled=len(labelled),
        pending=len(pending),
        skipped=len(set().union(*(each.skipped for each in snapshots)) - pending),
        imported=len(labelled - {at for _, at in read}),
        classes={},
        people=dict(Counter(person for person, _ in sorted(read)).most_common()),
        pending_by=dict(Counter(person for person, _ in sorted(held)).most_common()),
        set_aside=first.set_aside,
        conflicts=[],
        agreement=None,
        check=next((each.check for each in questions.values() if each.check), None),
        _figures=_JointFigures(questions),
        questions=questions,
    )


def _counted(workspace: Workspace, models: Callable[[], ModelCache], snapshot: Snapshot) -> Status:
    contents = workspace.contents()
    label = snapshot.class_list.label
    answers = snapshot.answers.values()
    sizes = Counter(
        number for entry in answers for number in snapshot.class_list.task.classes_in(entry.classes or ())
    )
    shared = {at: row for at, row in snapshot.rows.items() if len(row.opinions) > 1}
    chances = {
        at: snapshot.consensus.chance(snapshot.answers[at]) for at, row in shared.items() if row.disputed
    }
    disputed = sorted(chances, key=chances.__getitem__)
    conflicts = [
        Conflict(
            id_,
            label(snapshot.answers[position].classes),
            {person: label(entry.classes) for person, entry in shared[position].opinions.items()},
            chances[position],
        )
        for position, id_ in zip(disputed, contents.ids_at(disputed).tolist(), strict=True)
    ]
    return Status(
        rows=len(contents) - len(snapshot.inapplicable),
        labelled=len(answers),
        pending=len(snapshot.pending),
        skipped=len(snapshot.skipped),
        imported=sum(entry.person is None for entry in answers),
        classes={each.name: sizes[each.number] for each in snapshot.classes},
        people=dict(
            Counter(person for row in snapshot.rows.values() for person in row.answered_by).most_common()
        ),
        pending_by=dict(Counter(str(loan.person) for loan in snapshot.loans).most_common()),
        set_aside=sorted(snapshot.consensus.set_aside),
        conflicts=conflicts,
        agreement=_agreement(list(shared.values()), workspace.task) if shared else None,
        check=running_check(workspace, snapshot),
        _figures=_Figures(workspace, models, snapshot),
    )


def _agreement(shared: list[RowState], task: Task) -> Agreement:
    answers = [[entry.classes or () for entry in row.opinions.values()] for row in shared]
    share = sum(row.agreed for row in shared) / len(shared)
    return Agreement(len(shared), share, krippendorff_alpha(answers, task))
