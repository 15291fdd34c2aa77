"""`Project`: the rows and their features, and the questions that are asked of them."""

from __future__ import annotations

import html
import warnings
from collections.abc import Mapping, Sequence, Sized
from contextlib import AbstractContextManager, ExitStack
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fewlabels.data import DataOptions
from fewlabels.errors import InputError, InputWarning, option
from fewlabels.project import answers as answer_log
from fewlabels.project.question import AnyPath, Question, as_list
from fewlabels.store import settings
from fewlabels.store.questions import ONLY_QUESTION
from fewlabels.store.workspace import Workspace, question_named

if TYPE_CHECKING:
    from fewlabels.project.model_cache import ModelCache

LONGEST_GUIDELINES = 20_000
_OF_ONE_QUESTION = ("classes", "multi_label", "regression", "goal", "label_map", "labels")
_ONE_MODEL = "your own model serves one question: leave it out, or make a project for each question"


class Project(Question):
    """Rows, answers and batches, in a folder or in memory. Threads and processes may share one.

    A project with one question is that question. With several, `ask`, `tell`, `add`, `status`, `predict` and
    `export` cover them all, and `question(name)` has the methods for one.

    `by` names a person, and defaults to the login name. A project needs no closing; a `with` block keeps its
    store open, which suits a server's many small writes.
    """

    def __init__(self, workspace: Workspace, model: Any = None) -> None:
        """Use `Project.create` or `Project.open`."""
        super().__init__(workspace, self._load_models)
        self._estimator = model
        self._model_cache: ModelCache | None = None
        self._held_open = ExitStack()

    @property
    def _scope(self) -> list[Workspace]:
        return self._shared.questions()

    def _load_models(self) -> ModelCache:
        from fewlabels.project.model_cache import ModelCache

        if self._model_cache is None:
            self._model_cache = ModelCache(self._shared, self._estimator)
        return self._model_cache

    @classmethod
    def create(
        cls,
        data: Any,
        path: AnyPath | None = None,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        labels: Any = None,
        label_column: str | Sequence[str] | None = None,
        id_column: str | None = None,
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        features: Any = None,
        encoder: str | None = None,
        multi_label: bool = False,
        model: Any = None,
        seed: int = 0,
        *,
        questions: Mapping[str, Mapping[str, Any]] | None = None,
        regression: bool = False,
        goal: str | Mapping[str, Any] | None = None,
        roles: Mapping[str, str] | None = None,
        person_column: str | None = None,
        hint_column: str | Sequence[str] | None = None,
        hint_confidence: str | Sequence[str | None] | None = None,
        weight_column: str | None = None,
        label_map: Mapping[Any, Any] | None = None,
        overlap: float = 0.0,
        prepare: bool = True,
        **reading: Any,
    ) -> Self:
        """Make a project.

        Args:
            data: A file, a folder of pictures or documents, a DataFrame, a list of texts, or a dense,
                sparse or Dask array.
            path: The project's folder, which must be new or empty. With None it stays in memory.
            classes: The only labels allowed: a list, or a mapping from name to description. By default any
                label starts a class.
            labels: Labels known so far: by id, or as long as `data` with None where unknown.
            label_column: The column of labels known so far. By default, `label`. Several columns are the
                answers of the people that they are named after.
            id_column: The column of ids. By default, the DataFrame's index, or else the position from 0.
            use: Columns that are features, whatever they look like.
            ignore: Columns to leave out.
            features: Your own matrix, a path to one, or the name of a column of embeddings.
            encoder: For texts: "auto" (the default), "english", "multilingual", "minilm", "words", or a
                sentence-transformers model.
            multi_label: Whether an answer is a list of classes, where `[]` means none of them.
            model: Your own scikit-learn estimator. It is never stored, so pass it to `open` again.
            seed: The same data, labels and seed give the same batch.
            questions: Several questions for each row. Each name maps to the arguments of `add_question`.
            regression: Whether an answer is a number.
            goal: What the labelling must prove, as `set_goal` takes it.
            roles: Says how to read a column: "text", "number", "date", "category", "picture" or "document".
            person_column: Says who answered, where the data has one line for each answer.
            hint_column: One or several columns of labels that may be wrong, such as an LLM's.
            hint_confidence: The column of confidences for each hint column.
            weight_column: The column of survey weights. They count in `shares`, and are never a feature.
            label_map: Renames known labels, or with None drops them. The key "*" stands for all outside
                `classes`.
            overlap: The share of rows that go to two people.
            prepare: With False, features are computed when they are first needed.
            **reading: For an ambiguous file: `sheet`, `header_row`, `data_row`, `all_rows`, `separator`,
                `encoding`, `decimal`, `date_order`, `label_separator` and `picture_folder`.

        Raises:
            InputError: The data cannot be used, or can be read in two ways. Nothing is stored.

        Example:
            project = Project.create("tickets.csv", "tickets.fewlabels", classes=["billing", "bug"])
            project.tell({row: ask_someone(row) for row in project.ask(20)})
        """
        from fewlabels.project import ingest
        from fewlabels.project.question_specs import QuestionSpec, specs_of

        only = QuestionSpec(
            ONLY_QUESTION, classes, bool(multi_label), bool(regression), goal, None, label_map, labels
        )
        answers: dict[str, Any] = {
            "label_column": label_column,
            "hint_column": hint_column,
            "hint_confidence": hint_confidence,
        }
        if questions is not None:
            _require_none_given(answers | {key: getattr(only, key) for key in _OF_ONE_QUESTION})
        columns = {
            "id_column": id_column,
            "use": use,
            "ignore": ignore,
            "roles": roles,
            "person_column": person_column,
            "features": features,
        }
        columns["weight_column"] = weight_column
        config = ingest.ProjectConfig(
            questions=[only] if questions is None else specs_of(questions),
            encoder=encoder,
            own_model=None if model is None else type(model).__name__,
            seed=seed,
            overlap=_checked_overlap(overlap),
            reading=DataOptions.of(reading | columns | answers),
        )
        if model is not None and config.questions[1:]:
            raise InputError(_ONE_MODEL)
        workspace = ingest.create(None if path is None else Path(path).absolute(), data, config)
        project = cls(workspace, model)
        if prepare:
            project.prepare()
        return project

    @classmethod
    def open(cls, path: AnyPath, model: Any = None) -> Self:
        """Open a project. One that an earlier release made is upgraded in place.

        Args:
            path: Its folder.
            model: Your own estimator again, if it was made with one.
        """
        project = cls(Workspace.open(Path(path).absolute()), model)
        if model is not None and project.hint_sources:
            message = "only the default model learns from hints, so yours leaves them unused"
            warnings.warn(message, InputWarning, stacklevel=2)
        return project

    def __enter__(self) -> Self:
        self._held_open.enter_context(self._shared.store.kept_open())
        return self

    def __exit__(self, *_: object) -> None:
        self._held_open.close()

    def one_transaction(self) -> AbstractContextManager[None]:
        """A block whose answers reach the disk together when it ends, or not at all.

        Every other writer waits meanwhile, so do not choose rows or fit a model in it.
        """
        return self._shared.one_transaction()

    def __repr__(self) -> str:
        return f"<Project of {len(self):,} rows in {self.path or 'memory'}>"

    def _repr_html_(self) -> str:
        """For notebooks. It fits no model."""
        status = self.status()
        counts = f"{status.labelled:,} labelled, {status.pending:,} pending, {status.skipped:,} skipped"
        columns = pd.DataFrame(self.columns, columns=["column", "read as", "why"])
        title = html.escape(repr(self).strip("<>"))
        return f"<p><b>{title}</b>: {counts}</p>{columns.to_html(index=False, max_rows=20, justify='left')}"

    # Questions

    @property
    def questions(self) -> list[str]:
        """Their names, in the order in which they are asked."""
        return [each.name for each in self._scope]

    def question(self, name: str) -> Question:
        """One question, with the methods that a project of one question has."""
        return Question(question_named(self._scope, name), self._shared_models)

    def add_question(
        self,
        name: str,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        *,
        first_name: str | None = None,
        **declared: Any,
    ) -> Question:
        """Ask one more question of every row. Rows that were answered before are asked for this one alone.

        Args:
            name: Names its column in batch files and exports.
            classes: As in `create`.
            first_name: A name for the only question so far, which is otherwise called `label`.
            **declared: `only_if`, such as `{"sentiment": "negative"}`, asks it only of rows with that label
                for an earlier question; a list allows any of several. The rest are as in `create`:
                `multi_label`, `regression`, `goal`, `labels`, `label_map`, `label_separator`, `hint_column`,
                `hint_confidence`, and `label_column`, which by default is the one named like the question.
        """
        from fewlabels.project import ingest
        from fewlabels.project.question_specs import QuestionSpec

        if self._shared.store.get(settings.OWN_MODEL):
            raise InputError(_ONE_MODEL)
        ingest.add_question(self._shared, QuestionSpec.of(name, declared | {"classes": classes}), first_name)
        return self.question(name)

    # Comments

    def comment(self, row: Any, text: str, by: str | None = None, *, given_at: float | None = None) -> None:
        """Keep a remark on a row. It shows in Review and in the export, and the model never reads it."""
        answer_log.comment(self._shared, row, text, self._shared.person(by), given_at)

    def comments(self, ids: Any = None) -> pd.DataFrame:
        """The `row_id`, `person`, `time` and `text` of the comments on these rows or on all, oldest first."""
        return answer_log.comments(self._shared, None if ids is None else as_list(ids))

    # People

    def set_overlap(self, share: float) -> None:
        """From now on, give this share of rows to two people."""
        self._shared.store.put(settings.OVERLAP, _checked_overlap(share))

    def set_aside(self, person: str, aside: bool = True) -> None:
        """Stop counting this person's answers and rulings, or with False count them again.

        Rows that only they answered are asked again, and they get no more rows. A goal that rested on their
        answers is no longer met.
        """
        from fewlabels.project import annotators

        annotators.set_aside(self._shared, self._shared.person(person), bool(aside))

    def set_guidelines(self, text: str) -> None:
        """Say how to label. The text shows beside each row, in batch workbooks and in an LLM's prompt."""
        if not isinstance(text, str):
            raise InputError(f"guidelines are text, not {text!r:.80}")
        if len(text) > LONGEST_GUIDELINES:
            raise InputError(
                f"guidelines hold at most {LONGEST_GUIDELINES:,} characters, not {len(text):,}: shorten them"
            )
        with self._shared.store.writing(revises=False) as db:
            settings.GUIDELINES.set(db, "\n".join(text.strip().splitlines()))

    @property
    def guidelines(self) -> str:
        return self._shared.store.get(settings.GUIDELINES)

    # Rows and their features

    def append(
        self,
        data: Any,
        labels: Any = None,
        features: Any = None,
        *,
        id_column: str | None = None,
        label_column: str | Sequence[str] | None = None,
        label_map: Mapping[Any, Any] | None = None,
        again: bool = False,
        **reading: Any,
    ) -> list[Any]:
        """Add rows, and return their ids. They are read as the first rows were.

        Args:
            data: The rows, in any form that `create` takes.
            labels: Their known labels, by the ids that the rows have in `data`.
            features: Their features, if the project has your own.
            id_column: Their column of ids, if it differs from the project's.
            label_column: Their column of labels, if it differs from the project's.
            label_map: Adds to the map that the project was made with.
            again: Whether to add a file whose rows are in the project already.
            **reading: `person_column`, the hints' columns and how to read a file, as in `create`.

        Raises:
            InputError: A column is missing or has changed its meaning, or an id is taken. Nothing is added.
        """
        from fewlabels.data import load_dataset
        from fewlabels.project import ingest

        named = {"features": features, "id_column": id_column, "label_column": label_column}
        options = DataOptions.of(reading | named)
        dataset = load_dataset(data, options, like=ingest.schema_of(self._shared))
        intake = ingest.Intake(dataset, labels, label_map or {}, (data, features))
        return ingest.append(self._shared, self._shared_models(), intake, again).tolist()

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """How each column was read: its name, its role and the reason."""
        return [(name, role, reason) for name, role, reason in self._shared.store.get(settings.COLUMNS)]

    def set_columns(
        self,
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        roles: Mapping[str, str] | None = None,
        **reading: Any,
    ) -> None:
        """Change how some columns are read. The other columns and every answer stay as they are.

        Args:
            use: Columns that become features, whatever they look like.
            ignore: Columns to leave out.
            roles: Says how to read a column: "text", "number", "date", "category" or "picture".
            **reading: `decimal`, `date_order` and `picture_folder`, as in `create`.

        Raises:
            InputError: A column is unknown or holds ids, labels, hints or documents. Nothing changes.
        """
        from fewlabels.project import ingest

        changes = DataOptions.of(reading | {"use": use, "ignore": ignore, "roles": roles})
        ingest.set_columns(self._shared, self._shared_models(), changes)
        self.prepare()

    def made_from(self, path: AnyPath) -> bool:
        """Whether that file, wherever it lies now, is one that the project's rows were read from."""
        return self._shared.has_source(Path(path))

    def set_features(self, features: Any) -> None:
        """Use these features from now on, such as a tuned network's: one row for each, in order."""
        from fewlabels.project import ingest

        ingest.set_features(self._shared, self._shared_models(), features)

    def set_encoder(self, name: str) -> None:
        """Embed the texts with another encoder from now on. Every answer stays.

        Args:
            name: An encoder, as `create` takes it.
        """
        from fewlabels.project import ingest

        ingest.set_encoder(self._shared, self._shared_models(), name)
        self.prepare()

    @property
    def encoder(self) -> str:
        """The name of the encoder of texts."""
        return self._shared_models().features().encoder.name

    def set_picture_folder(self, folder: AnyPath) -> None:
        """Say where the pictures have moved to. Their features are kept."""
        from fewlabels.project import ingest

        ingest.set_picture_folder(self._shared, self._shared_models(), Path(folder))

    def prepare(self) -> None:
        """Compute any features that are missing now, not when first needed. An interrupted run is resumed."""
        self._shared_models().features().compute()

    def preparing_in_background(self) -> AbstractContextManager[None]:
        """In this block a thread embeds the texts, while `ask` and `status` use a random part of them."""
        return self._shared_models().features().computing_in_background()

    def prepared(self) -> int:
        """How many rows have their text embedded."""
        return self._shared_models().features().n_embedded()

    @property
    def rows_to_start(self) -> int:
        """How many rows must be embedded before `ask` can work on a part of them."""
        return self._shared_models().features().rows_to_start


def _checked_overlap(overlap: Any) -> float:
    if not isinstance(overlap, Real) or not 0 <= float(overlap) <= 1:
        raise InputError(f"overlap is a share of the rows, from 0 to 1, not {overlap!r}")
    return float(overlap)


def _require_none_given(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if value is not None and value is not False and not (isinstance(value, Sized) and not len(value)):
            raise InputError(
                f"with {option('questions')}, each question has its own {name}: declare it there"
            )
