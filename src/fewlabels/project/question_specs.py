"""Questions as users declare them: checking and storing one, and importing its labels and hints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from fewlabels.answers import task_for
from fewlabels.answers.classes import ClassList, class_name
from fewlabels.data import Dataset
from fewlabels.data.files.names import match_name
from fewlabels.data.labels import read_answers
from fewlabels.data.loading import answers_in
from fewlabels.errors import InputError, unknown_argument
from fewlabels.project import hints
from fewlabels.project.goal import Spec, checked_spec
from fewlabels.store import log, settings
from fewlabels.store.classes import read_classes, save_classes
from fewlabels.store.database import Database
from fewlabels.store.goals import GOAL
from fewlabels.store.questions import ONLY_QUESTION, StoredQuestion, read_questions, save_question

MAX_QUESTIONS, MAX_NAME_LENGTH = 50, 100
_COLUMN_KEYS = ("label_column", "label_separator", "hint_column", "hint_confidence")
# Batch files and exports have these columns, and these endings after each question's name.
_RESERVED_NAMES = ("row_id", "row_key", "comment", "correction", "confidence", "low", "high")
_RESERVED_ENDINGS = ("_source", "_confidence", "_correction", "_low", "_high", "_original")


@dataclass(frozen=True)
class QuestionSpec:
    """The fields are the arguments of `Project.add_question`."""

    name: str
    classes: Any = None
    multi_label: bool = False
    regression: bool = False
    goal: Spec = None
    only_if: Mapping[str, Any] | None = None
    label_map: Mapping[Any, Any] | None = None
    labels: Any = field(default=None, repr=False)
    columns: Mapping[str, Any] | None = None
    """Its columns of labels and hints. None where they are those that the dataset was read with."""

    @classmethod
    def of(cls, name: str, given: Mapping[str, Any] | None) -> "QuestionSpec":
        if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
            raise InputError(f"a question is named by a short text, not by {name!r:.80}")
        if not isinstance(given := given or {}, Mapping):
            raise InputError(
                f"declare the question {name!r} by a mapping, such as {{'classes': ['yes', 'no']}}"
            )
        keys = [*(each.name for each in fields(cls) if each.name not in ("name", "columns")), *_COLUMN_KEYS]
        if unknown := [key for key in given if key not in keys]:
            raise InputError(f"the question {name!r}: {unknown_argument(str(unknown[0]), keys)}")
        columns = {key: given[key] for key in _COLUMN_KEYS if given.get(key)}
        return cls(
            name.strip(), **{key: given[key] for key in given if key not in _COLUMN_KEYS}, columns=columns
        )

    def class_list(self) -> ClassList:
        return ClassList.declared(task_for(self.multi_label, self.regression), self.classes)

    @property
    def label_columns(self) -> list[Any]:
        """The names that its labels may have in the data."""
        return [] if self.columns is None else _listed(self.columns.get("label_column", self.name))

    def read(self, dataset: Dataset) -> Dataset:
        """The rows, with this question's labels and hints."""
        return dataset if self.columns is None else answers_in(dataset, self.name, self.columns)


def specs_of(questions: Mapping[str, Mapping[str, Any] | None]) -> list[QuestionSpec]:
    if not isinstance(questions, Mapping) or not questions:
        raise InputError("questions is a mapping by name, such as {'topic': {'classes': ['billing', 'bug']}}")
    return [QuestionSpec.of(name, given) for name, given in questions.items()]


def declare(db: Database, spec: QuestionSpec, dataset: Dataset) -> list[str]:
    """Stores the question that `db` is about, with what `dataset` holds for it. Returns notes."""
    earlier = read_questions(db)[: db.question]
    _require_free_name(spec.name, [each.name for each in earlier])
    classes = spec.class_list()
    if dataset.class_names and not classes.closed:
        classes = ClassList.declared(classes.task, dataset.class_names)
    save_classes(db, classes)
    save_question(db, StoredQuestion(db.question, spec.name, _conditions(db, spec, earlier)))
    settings.LABEL_MAP.set(db, list((spec.label_map or {}).items()))
    settings.ANSWER_COLUMNS.set(db, spec.columns)
    notes = import_answers(db, dataset, 0, spec.labels, spec.label_map)
    GOAL.set(db, checked_spec(spec.goal, read_classes(db), [name for name, *_ in settings.COLUMNS.get(db)]))
    return notes


def name_only_question(db: Database, name: str, second: QuestionSpec) -> QuestionSpec:
    """Returns the second question, whose condition may use either name.

    No other question is ever renamed, since the files that are out have a column under its name.
    """
    only, *others = read_questions(db)
    if others or only.name != ONLY_QUESTION:
        raise InputError("the first question can be named only as the second is added: give it no name now")
    _require_free_name(name := QuestionSpec.of(name, None).name, [])
    save_question(db, only._replace(name=name))
    if not isinstance(second.only_if, Mapping):
        return second
    only_if = {name if key == ONLY_QUESTION else key: wanted for key, wanted in second.only_if.items()}
    return replace(second, only_if=only_if)


def import_answers(
    db: Database, dataset: Dataset, start: int, labels: Any, label_map: Mapping[Any, Any] | None
) -> list[str]:
    """The labels and hints of rows whose first position is `start`. Returns notes for the user."""
    classes = read_classes(db)
    answers, notes = read_answers(dataset, labels, classes, label_map, settings.LABEL_MAP.get(db))
    save_classes(db, classes)
    for person, said in answers.items():
        changes = [log.Change(start + at, "answer", None, answer) for at, answer in said.items()]
        log.append(db, "import", person and log.known_person(db, person), changes, log.IMPORT_ORIGIN)
    return notes + hints.record_columns(db, dataset, start)


def appended_answers(db: Database, name: str, dataset: Dataset) -> Dataset:
    """Later rows, with the labels and hints in those of the question's columns that they have."""
    if (columns := settings.ANSWER_COLUMNS.get(db)) is None:
        return dataset
    present = () if dataset.table is None else dataset.table.columns
    kept = {key: columns[key] for key in ("label_separator",) if key in columns}
    for keys in (["label_column"], ["hint_column", "hint_confidence"]):
        named = {key: columns[key] for key in keys if key in columns}
        if all(match_name(each, present) for names in named.values() for each in _listed(names) if each):
            kept |= named
    return answers_in(dataset, name, kept)


def _require_free_name(name: str, taken: Sequence[str]) -> None:
    if len(taken) >= MAX_QUESTIONS:
        raise InputError(f"a project holds at most {MAX_QUESTIONS} questions: make a second project")
    own, others = name.casefold(), [each.casefold() for each in taken]
    if own in others:
        raise InputError(f"there is a question {name!r} already: choose another name")
    clashes = (own == other + end or other == own + end for other in others for end in _RESERVED_ENDINGS)
    if own in _RESERVED_NAMES or any(clashes):
        raise InputError(f"a question named {name!r} would share a column of the export: choose another name")


def _conditions(db: Database, spec: QuestionSpec, earlier: Sequence[StoredQuestion]) -> dict[int, list[int]]:
    """By number, so that a condition follows a class that is renamed."""
    if not isinstance(only_if := spec.only_if or {}, Mapping):
        raise InputError(f"only_if of {spec.name!r} is a mapping, such as {{'sentiment': 'negative'}}")
    numbers = {each.name.casefold(): each.number for each in earlier}
    conditions = {}
    for name, wanted in only_if.items():
        if (number := numbers.get(str(name).casefold())) is None:
            raise InputError(
                f"only_if of {spec.name!r} names {name!r}, which is no earlier question: put that first"
            )
        classes = read_classes(db.about(number))
        classes.task.with_classes("only_if")
        try:
            conditions[number] = list(classes.answer(map(class_name, _listed(wanted)), accept_new=False))
        except InputError as error:
            raise InputError(f"only_if of {spec.name!r}: {error}") from error
        if not conditions[number]:
            raise InputError(f"only_if of {spec.name!r} names no class of {name!r}: give at least one")
    return conditions


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]
