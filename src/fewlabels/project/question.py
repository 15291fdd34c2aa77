"""`Question`: the labelling loop for one question. Each method hands its work to the file that does it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from fewlabels.answers import Task
from fewlabels.answers.classes import Class, ClassList, class_name
from fewlabels.answers.spelling import SKIP
from fewlabels.data import DataOptions
from fewlabels.errors import InputError, option, require_whole_number
from fewlabels.project import answers as answer_log
from fewlabels.project import assignments, goal_checks, passages
from fewlabels.project import hints as hint_store
from fewlabels.project.assignments import LentBatch
from fewlabels.project.exchange import adding
from fewlabels.project.passages import Passage
from fewlabels.project.status import Status, status_of
from fewlabels.store import settings
from fewlabels.store.database import REVISION
from fewlabels.store.goals import GOAL
from fewlabels.store.workspace import Workspace, person_named, with_earlier

if TYPE_CHECKING:
    from fewlabels.project.hint_llm import Asked, Plan
    from fewlabels.project.model_cache import ModelCache
    from fewlabels.project.themes import Theme
    from fewlabels.project.trained import TrainedModel
    from fewlabels.strategies import Strategy

AnyPath: TypeAlias = str | PathLike[str]


class Question:
    """One question that is asked of a project's rows, with its classes, answers, hints, model and goal.

    Get one from `project.question(name)`. `by` names a person, and defaults to the login name.
    """

    def __init__(self, workspace: Workspace, models: Callable[[], ModelCache]) -> None:
        """`models` is called only when a model is needed, so that storing an answer never waits for SciPy."""
        self._shared = workspace
        self._shared_models = models

    @property
    def _scope(self) -> list[Workspace]:
        """The questions that a method about whole rows works on. A project has them all here."""
        return [self._shared]

    @property
    def _workspace(self) -> Workspace:
        """The question, for a method that has a meaning for one only."""
        first, *others = scope = self._scope
        if others:
            choice = option("project.question(NAME)", "--question")
            names = ", ".join(repr(each.name) for each in scope)
            raise InputError(f"this project has several questions: choose one of {names} with {choice}")
        return first

    @property
    def _models(self) -> ModelCache:
        return self._shared_models().about(self._workspace)

    @property
    def name(self) -> str:
        """The question's name. In a project that was made without `questions`, it is "label"."""
        return self._workspace.name

    @property
    def task(self) -> Task:
        """What an answer is. Its `name` is "single", "multi" or "number"."""
        return self._workspace.task

    @property
    def multi_label(self) -> bool:
        return self.task.multi_label

    @property
    def only_if(self) -> dict[str, list[Any]]:
        """By earlier question, the classes of which its answer must name one for this one to be asked."""
        return self._workspace.conditions(self._workspace.snapshot())

    def __repr__(self) -> str:
        return f"<Question {self.name!r} of {len(self):,} rows in {self.path or 'memory'}>"

    # Rows

    @property
    def path(self) -> Path | None:
        return self._shared.blobs.folder

    @property
    def revision(self) -> int:
        """A number that grows with every write that could change a figure."""
        return self._shared.store.get(REVISION)

    @property
    def notes(self) -> list[str]:
        """Remarks on the rows or hints last read."""
        return self._shared.store.get(settings.NOTES)

    def __len__(self) -> int:
        return len(self._shared.contents())

    def rows(self, ids: Iterable[Any] | None = None, *, limit: int | None = None) -> pd.DataFrame:
        """The rows' own columns, by id: these, or all. With a `limit`, only the first so many."""
        contents = self._shared.contents()
        positions = range(len(contents)) if ids is None else self._shared.positions_of(as_list(ids))
        return contents.table(positions[:limit]).set_axis(contents.ids_at(positions[:limit]))

    def picture_paths(self, ids: Iterable[Any]) -> dict[str, list[Path | None]]:
        """For each column of pictures, the files of these rows."""
        positions = np.array(self._shared.positions_of(as_list(ids)), dtype=np.intp)
        paths = self._shared_models().features().picture_paths(positions)
        for name, folder in self.picture_folders.items():
            if name not in paths:  # the user's own features stand for these, but people still look at them
                cells = self._shared.contents().table(positions)[name].fillna("")
                paths[name] = [Path(folder, cell) if cell else None for cell in cells]
        return paths

    @property
    def picture_folders(self) -> dict[str, Path]:
        """For each column of pictures, the folder from which its paths started when it was first read."""
        from fewlabels.project.ingest import schema_of

        return dict(schema_of(self._shared).picture_folders)

    # Batches

    def ask(
        self,
        n: int = 20,
        by: str | None = None,
        strategy: str | Strategy = "auto",
        probabilities: Any = None,
        *,
        idle_seconds: float | None = None,
        out: AnyPath | None = None,
        overwrite: bool = False,
    ) -> LentBatch:
        """The rows most worth labelling next. They are this person's until answered or released.

        With a goal, the batch mixes rows that teach the model and random rows that measure it.

        Args:
            n: How many rows. A smaller batch comes back, with a note, when fewer are left.
            by: The person's name. By default, the login name.
            strategy: A name, `name:key=value`, or a callable `(context, n)`.
            probabilities: Rows × classes, from a model trained elsewhere. Then nothing is fitted.
            idle_seconds: The rows return to the pool after this long with no `tell` or `renew` by that
                person. By default they never do.
            out: A file to write the batch to, for `add` to take back.
            overwrite: Whether to replace a file that is neither a finished batch nor an untouched export.
        """
        person = person_named(by)
        paths = {} if out is None else {person: out}
        return self.ask_many(
            {person: n}, strategy, probabilities, idle_seconds=idle_seconds, out=paths, overwrite=overwrite
        )[person]

    def ask_many(
        self,
        sizes: Mapping[str, int],
        strategy: str | Strategy = "auto",
        probabilities: Any = None,
        *,
        idle_seconds: float | None = None,
        out: Mapping[str, AnyPath] | None = None,
        overwrite: bool = False,
    ) -> dict[str, LentBatch]:
        """`ask` for several people, at the cost of one fit.

        Args:
            sizes: How many rows each person gets, by name.
            strategy: A name, `name:key=value`, or a callable `(context, n)`.
            probabilities: Rows × classes, from a model trained elsewhere. Then nothing is fitted.
            idle_seconds: The rows return to the pool after this long with no `tell` or `renew` by that
                person. By default they never do.
            out: By name, the files to write the batches to, for `add` to take back.
            overwrite: Whether to replace a file that is neither a finished batch nor an untouched export.
        """
        from fewlabels.project import batches
        from fewlabels.project.exchange import exporting

        people = {person_named(by): self._shared.person(by) for by in sizes}
        if len({name.casefold() for name in people}) < len(sizes):
            raise InputError(f"name each person once, whatever the letter case: {', '.join(people)}")
        sizes = dict(zip(people.values(), sizes.values(), strict=True))
        paths = {self._shared.person(by): Path(path) for by, path in (out or {}).items()}
        if paths.keys() - sizes.keys() or len({path.resolve() for path in paths.values()}) < len(paths):
            raise InputError("out must name only people who get a batch, and give each a file of their own")
        questions = [self._shared_models().about(each) for each in self._scope]
        exporting.require_batch_paths(self._shared, paths.values(), overwrite, self.picture_paths)
        lent = batches.ask(questions, sizes, strategy, probabilities, idle_seconds)
        files = {path: lent[person] for person, path in paths.items()}
        models = self._shared_models()
        exporting.write_batches(
            self._shared, files, self.picture_paths, models, keep_guesses=probabilities is None
        )
        return {name: lent[person] for name, person in people.items()}

    def check(
        self,
        n: int = 100,
        by: str | None = None,
        *,
        idle_seconds: float | None = None,
        out: AnyPath | None = None,
        overwrite: bool = False,
    ) -> LentBatch:
        """A random batch that measures today's predictions. Answer it like any other, then see `status`.

        Every open row has the same chance. While a check is running, this gives its remaining rows.

        Args:
            n: How many rows.
            by: The person's name. By default, the login name.
            idle_seconds: The rows return to the pool after this long with no `tell` or `renew` by that
                person. By default they never do.
            out: A file to write the batch to, for `add` to take back.
            overwrite: Whether to replace a file that is neither a finished batch nor an untouched export.
        """
        from fewlabels.project import batches
        from fewlabels.project.exchange import exporting

        person, paths = self._shared.person(by), [] if out is None else [Path(out)]
        exporting.require_batch_paths(self._shared, paths, overwrite, self.picture_paths)
        batch = batches.check(self._models, person, n, idle_seconds)[person]
        exporting.write_batches(self._shared, dict.fromkeys(paths, batch), self.picture_paths, self._models)
        return batch

    def cancel_check(self) -> bool:
        """Give up the running check, and return whether there was one. Its answers stay."""
        cancelled = [goal_checks.cancel_check(each) for each in self._scope]
        return any(cancelled)

    def measuring(self, ids: Iterable[Any]) -> list[Any]:
        """Those of these rows that belong to a random sample, and should be shown with no guess or hint."""
        positions = self._shared.positions_of(as_list(ids))
        drawn = {at for each in self._shared.questions() for at in goal_checks.measuring(each, positions)}
        return self._shared.ids_at([position for position in positions if position in drawn])

    def pending(self, by: str | None = None, *, lapsing_only: bool = False) -> list[Any]:
        """The ids that this person holds, in order; with `lapsing_only`, those lent with `idle_seconds`."""
        return list(self.open_questions(by, lapsing_only=lapsing_only))

    def open_questions(self, by: str | None = None, *, lapsing_only: bool = False) -> dict[Any, list[str]]:
        """For each id in `pending`, the names of the questions that this person has yet to answer."""
        questions = {each.number: each for each in with_earlier(self._scope)}
        loans = assignments.loans_of(list(questions.values()), self._shared.person(by), lapsing_only)
        asked: dict[Any, list[str]] = {}
        for id_, loan in zip(self._shared.ids_at([loan.position for loan in loans]), loans, strict=True):
            asked.setdefault(id_, []).append(questions[loan.question].name)
        return asked

    def second_opinions(self, by: str | None = None) -> list[Any]:
        """The ids in `pending` that already have a label. Show them with no label, guess or hint."""
        person, snapshots = self._shared.person(by), [each.snapshot() for each in self._scope]
        loans = (each for now in snapshots for each in now.loans if each.position in now.labelled)
        return self._shared.ids_at(
            list(dict.fromkeys(each.position for each in loans if each.person == person))
        )

    def renew(self, by: str | None = None) -> None:
        """Restart the idle time of this person's batches."""
        assignments.renew_batches(self._shared, self._shared.person(by))

    def release(self, by: str | None = None, *, lapsing_only: bool = False) -> list[Any]:
        """Return this person's unanswered rows to the pool, and return their ids."""
        return self._shared.ids_at(
            assignments.release(self._shared, self._shared.person(by), lapsing_only=lapsing_only)
        )

    # Answers

    def tell(
        self,
        answers: Mapping[Any, Any] | pd.Series,
        by: str | None = None,
        *,
        evidence: Mapping[Any, Any] | None = None,
        new_classes: bool | None = None,
        origin: str = "python",
        given_at: float | None = None,
    ) -> int:
        """Store answers, all or none. They are on disk when this returns.

        An answer never replaces a ruling, even the same person's: it is kept, and a warning says so.

        Args:
            answers: A mapping or Series from id to label. "(skip)" skips a row, and a blank is left out.
                With several questions, a row's answers are a mapping from question to label.
            by: The person's name. By default, the login name.
            evidence: By id, the words of the row's text that decide its answer. The model learns from them.
                With several questions, a row's evidence is a mapping from question to words.
            new_classes: Whether a label may start a class. By default it may, unless classes were declared.
            origin: Where the answers came from, for `history`.
            given_at: When they were given, in Unix time, if that was earlier. An older answer never replaces
                a newer one.

        Returns:
            How many answers were new.

        Raises:
            InputError: An id is unknown, or a label does not fit. The message names the row.
        """
        person = self._shared.person(by)
        marks = passages.checked_evidence(self._scope, answers, evidence) if evidence is not None else []
        n_new = answer_log.tell(self._scope, answers, person, new_classes, origin, given_at=given_at)
        passages.store_evidence(marks, person)
        return n_new

    def settle(
        self,
        answers: Mapping[Any, Any] | pd.Series,
        by: str | None = None,
        *,
        new_classes: bool | None = None,
        origin: str = "python",
        given_at: float | None = None,
    ) -> int:
        """Store rulings. A ruling stands over every other answer to its row, and closes the conflict.

        Args:
            answers: A mapping or Series from id to label. "(skip)" skips a row, and a blank is left out.
            by: The person's name. By default, the login name.
            new_classes: Whether a label may start a class. By default it may, unless classes were declared.
            origin: Where the answers came from, for `history`.
            given_at: When they were given, in Unix time, if that was earlier. An older answer never replaces
                a newer one.
        """
        person = self._shared.person(by)
        return answer_log.tell(
            self._scope, answers, person, new_classes, origin, given_at=given_at, ruling=True
        )

    def confirm(self, ids: Any, by: str | None = None) -> int:
        """Say that these rows' labels are right, so that they are never doubted again."""
        return answer_log.confirm(self._workspace, as_list(ids), self._shared.person(by))

    def add(
        self,
        path: AnyPath,
        by: str | None = None,
        *,
        new_classes: bool | None = None,
        take: Literal["changed", "all"] | None = None,
        **reading: Any,
    ) -> adding.Added:
        """Store the answers and comments in a batch file, an export or a Label Studio export, all or none.

        An `InputWarning` names any changed label cells and added columns that were not stored.

        Args:
            path: The file.
            by: Whose answers they are. By default a batch's holder, and for an export the login name.
            new_classes: Whether a label may start a class. By default it may, unless classes were declared.
            take: "changed" also stores an export's changed label cells. "all" stores a list of answers that
                has no `row_key`, or a file that was held back.
            **reading: How to read an ambiguous file, as in `create`.

        Raises:
            InputError: The file is another project's, or a label does not fit. The message names the rows.
        """
        options = DataOptions.of(reading)
        choices = adding.Choices(by, new_classes, take, options.decimal)
        return adding.add(self._shared, Path(path), options, choices)

    def skip(
        self, ids: Any, by: str | None = None, *, origin: str = "python", given_at: float | None = None
    ) -> int:
        """Never ask for these rows again. The model still labels them."""
        return self.tell(dict.fromkeys(as_list(ids), SKIP), by, origin=origin, given_at=given_at)

    def unskip(self, ids: Any = None, by: str | None = None) -> int:
        """Bring skipped rows back: these, or all of them."""
        return answer_log.unskip(self._scope, None if ids is None else as_list(ids), self._shared.person(by))

    def undo(
        self,
        by: str | None = None,
        *,
        row: Any = None,
        given_at: float | None = None,
        idle_seconds: float | None = None,
    ) -> list[Any]:
        """Take back this person's last `tell`, `skip` or `add`, and return its ids.

        Args:
            by: The person's name. By default, the login name.
            row: Take back only their last answer to this row, and never one from a file.
            given_at: With `row`, take back only the answer that was given at this time.
            idle_seconds: With `row`, lend it to them again for this long.
        """
        person = self._shared.person(by)
        undone = answer_log.undo(self._scope, person, row, given_at=given_at, idle_seconds=idle_seconds)
        return self._shared.ids_at(undone)

    def labels(self) -> Any:
        """The answers that stand, as a Series by id. Several questions give a table with a column each."""
        labels = {each.name: answer_log.standing(each)["label"] for each in self._scope}
        return pd.DataFrame(labels, dtype=object) if len(labels) > 1 else next(iter(labels.values()))

    def standing(self, ids: Any = None) -> pd.DataFrame:
        """By id, the `label` that stands, who it is `by`, and whether it is a `ruling`. By default, all."""
        return answer_log.standing(self._workspace, None if ids is None else as_list(ids))

    def answers_to(self, row: Any) -> pd.DataFrame:
        """Each person's latest answer to one row, and then any ruling: `by`, `label` and `ruling`."""
        return answer_log.answers_to(self._workspace, row)

    def history(self) -> pd.DataFrame:
        """Every answer and skip in order, with who gave it, what chose the row, and whether it stands."""
        tables = {each.name: answer_log.history(each) for each in self._scope}
        if len(tables) == 1:
            return next(iter(tables.values()))
        named = pd.concat(table.assign(question=name) for name, table in tables.items())
        return named.sort_values("time", kind="stable", ignore_index=True)

    # Classes

    @property
    def classes(self) -> list[Any]:
        return list(self.descriptions)

    @property
    def descriptions(self) -> dict[Any, str]:
        return {each.name: each.description for each in self._workspace.snapshot().classes}

    @property
    def class_list(self) -> list[Class]:
        """Each class with its `number`, which never changes, its `name` and its `description`."""
        return self._workspace.snapshot().classes

    def class_name(self, number: int) -> Any:
        """The present name of the class that has or had this number in `class_list`."""
        return self._workspace.snapshot().class_list.name_of(number)

    def editing_classes(self) -> AbstractContextManager[ClassList]:
        """A block in which several changes to the classes are made together, or not at all."""
        return answer_log.editing_classes(self._workspace)

    def add_class(self, name: Any, description: str = "") -> None:
        """Add a class, or describe one that is there already."""
        with self.editing_classes() as classes:
            classes.add_distinct(class_name(name), description)

    def describe_class(self, name: Any, description: str) -> None:
        """Replace a class's description. An empty one clears it."""
        with self.editing_classes() as classes:
            classes.describe(class_name(name), description)

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class. Every answer follows, and batch files that use the old name still come back."""
        with self.editing_classes() as classes:
            classes.rename(class_name(old), class_name(new))

    def merge_classes(self, old: Any, into: Any) -> None:
        """Make every answer of the class `old` an answer of the class `into`."""
        with self.editing_classes() as classes:
            classes.merge(class_name(old), class_name(into))

    def remove_class(self, name: Any) -> None:
        """Remove a class. The rows that had it are asked again."""
        with self.editing_classes() as classes:
            classes.remove(class_name(name))

    def split_class(self, name: Any, into: Iterable[Any] | Mapping[Any, str]) -> None:
        """Replace a class by several. Its rows are asked again, and meanwhile are guessed to be one of those.

        Args:
            name: The class.
            into: The names of the classes that take its place, or a mapping from name to description.
        """
        with self.editing_classes() as classes:
            classes.split(class_name(name), into)

    def fix_classes(self) -> None:
        """Keep the classes in use, in their present order, whatever becomes of their answers."""
        with self.editing_classes():
            pass

    # Themes

    def themes(self, n: int | None = None, within: Any = None, *, new: bool = False) -> list[Theme]:
        """Groups of like rows, the largest first. Each has a `name`, `words`, `examples` and `ids`.

        Args:
            n: How many themes, at most. By default, as many as the rows suggest.
            within: Group only these rows: those of a class, by answer or by guess; of a theme; or some ids.
            new: Group only those rows of the last `append` that are unlike all earlier rows.
        """
        from fewlabels.project.themes import find_themes

        of_class = isinstance(within, str | int | float | np.generic)
        models = self._models if of_class else self._shared_models().about(self._shared)
        return find_themes(models, n, within, new)

    def accept_themes(
        self, themes: Theme | Iterable[Theme], name: Any = None, description: str | None = None
    ) -> None:
        """Make a class of one theme or several. It is the first guess for their rows, and never an answer.

        Args:
            themes: As `themes` gave them.
            name: The class, which may exist already. By default, the first theme's name.
            description: The class's description.
        """
        from fewlabels.project.themes import accept_themes

        chosen = list(themes) if isinstance(themes, Iterable) else [themes]
        accept_themes(self._workspace, chosen, name, description)

    def name_themes(
        self,
        themes: Iterable[Theme],
        url: str,
        model: str,
        *,
        confirm: Callable[[Plan], bool] | None = None,
        **options: Any,
    ) -> list[Theme]:
        """The same themes, named and described by a language model, which is sent their words and examples.

        Args:
            themes: As `themes` gave them.
            url: The server, as in `ask_llm`.
            model: The model's name on that server.
            confirm: Gets the plan before the first request, and returns whether to go on.
            **options: `instructions`, `columns`, `parallel`, `timeout`, `proxy` and `key`, as in `ask_llm`.
        """
        from fewlabels.project import hint_llm

        return hint_llm.name_themes(
            self._shared, list(themes), url, model, hint_llm.LLMOptions(**options), confirm
        )

    # Hints

    def set_hints(self, hints: Any, confidence: Any = None, source: str | None = None, **reading: Any) -> int:
        """Store labels that may be wrong, such as an LLM's. They guide the model, and are never answers.

        Args:
            hints: A mapping or a Series by id, or a list with an entry for every row. Each replaces that
                row's earlier hint from this source, and None removes it. Or the path of a file.
            confidence: Numbers in the same form, higher where the source is surer. Only their order counts.
            source: Names where the hints come from. Each source earns its own trust. By default "hints",
                or a file's name.
            **reading: For a file, `id_column`, `hint_column`, `hint_confidence`, and how to read it.

        Returns:
            How many hints were stored.
        """
        return hint_store.set_hints(self._workspace, hints, confidence, source, **reading)

    def ask_llm(
        self,
        url: str,
        model: str,
        n: int | None = None,
        *,
        source: str | None = None,
        instructions: str = "",
        columns: Sequence[str] = (),
        examples: int = 8,
        parallel: int = 8,
        timeout: float = 60.0,
        proxy: str | None = None,
        key: str | None = None,
        confirm: Callable[[Plan], bool] | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Asked:
        """Get hints from a language model. Each is stored as it arrives, so the same call resumes a run.

        Args:
            url: Any server with the OpenAI chat protocol, such as "http://localhost:11434/v1". A key is read
                from FEWLABELS_LLM_KEY; for OpenAI itself and for this machine, also from OPENAI_API_KEY.
            model: The model's name on that server.
            n: Stop once this many rows have its hints, choosing those that teach most. By default, all.
            source: Names these hints. By default, the model's name.
            instructions: Tells the model what the task is, beside the classes and their descriptions.
            columns: The columns to send. By default, the features.
            examples: How many answered rows the prompt shows. They get no hint.
            parallel: How many requests run at a time.
            timeout: The seconds to wait for one reply.
            proxy: A proxy's address. Proxy variables are ignored.
            key: The server's key, in place of one from the environment. It is never stored.
            confirm: Gets the plan (`.host`, `.rows`, `.tokens`) before the first request, and returns whether
                to go on. By default the plan is printed.
            progress: Gets the number of rows done and their total after each row. False stops the run.

        Returns:
            `.hints`, the number stored; `.cut`, the ids of overlong rows; and `.failed`, the reasons by id.

        Raises:
            InputError: The server cannot be reached, hangs, or refuses the key or the model.
        """
        from fewlabels.project import hint_llm

        options = hint_llm.LLMOptions(
            n, source, instructions, columns, examples, parallel, timeout, proxy, key, progress
        )
        return hint_llm.ask_llm(self._workspace, self._models, url, model, options, confirm)

    def remove_hints(self, source: str) -> None:
        """Forget every hint from this source."""
        hint_store.remove_hints(self._workspace, source)

    def hints(self, ids: Iterable[Any] | None = None) -> pd.DataFrame:
        """By id, a column for each source: the label that a hint names, or else its own text."""
        return hint_store.hint_table(self._workspace, None if ids is None else as_list(ids))

    @property
    def hint_sources(self) -> list[str]:
        return hint_store.sources(self._workspace)

    def overruled(self) -> pd.DataFrame:
        """By id, the hints that differ from their rows' labels, surest first: `source`, `hint`, `label`, …"""
        from fewlabels.project import hint_review

        return hint_review.overruled(self._workspace, self._models)

    # Results

    def status(self) -> Status:
        """Counts at once; accuracy and advice on first use, since they fit the model."""
        return status_of(self._scope, self._shared_models)

    def annotators(self) -> pd.DataFrame:
        """By person: `answers`, `accuracy`, its 90% interval from `low` to `high`, `confusions`, `set_aside`.

        Accuracy is judged from other people's answers, rulings and the model. A number counts as right within
        half a standard deviation of all the answers.
        """
        from fewlabels.project.annotators import annotators

        return annotators([self._shared_models().about(each) for each in self._scope])

    def accuracy_history(self) -> pd.DataFrame:
        """Each accuracy that `status` has given, by number of labels."""
        return answer_log.accuracy_history(self._workspace)

    def set_goal(self, spec: str | Mapping[str, Any] | None) -> None:
        """State what the labelling must prove. Go on with `ask` and `tell` until `status().goal.met`.

        Args:
            spec: "accuracy:at_least=0.97", "find:label=include,recall=0.95", "shares:within=0.02", or None
                for no goal. Each promise holds with 95% confidence.
        """
        from fewlabels.project import goal

        goal.set_goal(self._workspace, spec)

    @property
    def goal(self) -> str | None:
        """The goal, as `set_goal` takes it."""
        return self._workspace.store.get(GOAL)

    def shares(self, by: str | None = None, difference: Sequence[Any] | None = None) -> pd.DataFrame:
        """By class, its `share` of all rows with a 95% interval from `low` to `high`. For numbers, the mean.

        Args:
            by: Gives the shares of each group of rows, indexed by group and class. It is a column, a date's
                period as in "created:month" (or day, week or year), or "file" for each appended file.
            difference: Two of those groups. Gives the first's shares less the second's, as `difference`.

        Raises:
            InputError: Too few random rows are answered. They come from a `check` or a goal.
        """
        from fewlabels.project import shares

        return shares.share_table(self._workspace, self._models, by, difference)

    def report(self, path: AnyPath, *, overwrite: bool = False, by: str | None = None) -> None:
        """Write one HTML page to hand on: the data, the people, the goal, how it was tested, and the result.

        Args:
            path: The page's file.
            overwrite: Whether to replace a file that is not an earlier report.
            by: Also give the shares of these groups, as in `shares`. By default, those that the goal names.
        """
        from fewlabels.project import report

        questions = [self._shared_models().about(each) for each in self._scope]
        report.write_report(questions, self.status(), Path(path), overwrite, by)

    def predict(self, new_data: Any = None, features: Any = None, **reading: Any) -> pd.DataFrame:
        """By id: `label`, its `confidence` or for a number `low` and `high`, and `label_source`.

        With several questions the columns are `NAME`, `NAME_confidence`, `NAME_source` and so on. A row has
        no label for a question that does not apply to it.

        Args:
            new_data: Rows from outside the project. By default, the project's own, where people's answers
                stand.
            features: The new rows' features, if the project has your own.
            **reading: How to read an ambiguous file, as in `create`.
        """
        from fewlabels.project.predictions import LabelledRows, side_by_side

        if new_data is not None:
            return self.model().predict_frame(new_data, features, **reading)
        models = self._shared_models()
        frames = {}
        for each in self._scope:
            frames[each.name] = LabelledRows.of_project(each, models.about(each)).frame()
        frame = side_by_side(frames)
        return frame.set_axis(self._shared.contents().ids[: len(frame)])

    def passages(self, row: Any, n: int = 3) -> list[Passage]:
        """The n passages of a row's text that most likely decide its label, best first.

        Each has its `text`, its `start` and `end` in the row's cell, a `score` from 0 to 1 and, in a PDF, its
        `page`. Words that a person marked as evidence come first.

        Args:
            row: The row's id.
            n: How many passages.
        """
        require_whole_number("number of passages", n)
        return passages.best_passages(self._models, self._shared.positions_of([row]), n)[0]

    def highlights(self, row: Any) -> list[Passage]:
        """Every question's best passages, to show to a person. A row of a random sample has none."""
        return passages.to_read(self._shared_models(), self._shared.positions_of([row]))[0]

    def guess(self, ids: Iterable[Any]) -> pd.DataFrame:
        """The model's own `label` and `confidence` for a few of the project's rows, answered or not."""
        from fewlabels.project import predictions

        positions = self._shared.positions_of(as_list(ids))
        return predictions.guess(self._workspace, self._models, positions).set_axis(
            self._shared.ids_at(positions)
        )

    def export(
        self,
        path: AnyPath | None = None,
        new_data: Any = None,
        features: Any = None,
        *,
        probabilities: bool = False,
        overwrite: bool = False,
        **reading: Any,
    ) -> pd.DataFrame | None:
        """Each row's own columns with its label, written to a file or else returned.

        Args:
            path: The file. Its ending decides the format: .csv, .tsv, .xlsx, .parquet, .jsonl or .ris.
            new_data: Rows from outside the project, in place of its own.
            features: The new rows' features, if the project has your own.
            probabilities: Whether to add a column `probability_CLASS` for each class.
            overwrite: Whether to replace an edited export, or a file that is not ours. The data itself, and
                answers that were not added, are never replaced.
            **reading: How to read an ambiguous file, as in `create`.
        """
        from fewlabels.project.exchange import exporting, overwriting

        out = None if path is None else Path(path)
        if out:
            overwriting.require_writable(self._shared, out, reading=new_data, overwrite=overwrite)
        if new_data is None:
            questions = [self._shared_models().about(each) for each in self._scope]
            return exporting.export_project(questions, out, probabilities)
        model = self.model()
        dataset = model.read(new_data, features, **reading)
        labelled = model.outcomes(dataset, probabilities=probabilities)
        return exporting.export_new_rows(self._shared, labelled, dataset, out)

    def model(self) -> TrainedModel:
        """The model fitted to every answer so far, with `classes_`, `predict`, `predict_proba` and `save`."""
        from fewlabels.project.trained import TrainedModel

        return TrainedModel.fit(self._scope, self._shared_models())


def as_list(ids: Any) -> list[Any]:
    return [ids] if isinstance(ids, str | Integral) else list(ids)
