"""`Project`: the labelling loop with its state. Each method hands its work to the file that does that job."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property, partial
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from fewlabels import inputs
from fewlabels.errors import InputError
from fewlabels.project import answers as answer_log
from fewlabels.project import assignments, goal_checks
from fewlabels.project import hints as hint_store
from fewlabels.project.assignments import LentBatch
from fewlabels.project.exchange import returned
from fewlabels.project.status import Status, status_of
from fewlabels.project.store import settings
from fewlabels.project.store.database import REVISION
from fewlabels.project.store.goals import GOAL
from fewlabels.project.store.workspace import Workspace, person_named
from fewlabels.tasks import MULTI_LABEL
from fewlabels.tasks.classes import Class, class_name
from fewlabels.tasks.spelling import SKIP

if TYPE_CHECKING:
    from fewlabels.project.hint_llm import Asked, Plan
    from fewlabels.project.model_cache import ModelCache
    from fewlabels.project.trained import TrainedModel
    from fewlabels.strategies import Strategy
    from fewlabels.tasks import Task

# Whatever needs SciPy or a model is imported where it is used, so that taking answers starts at once.

AnyPath: TypeAlias = str | PathLike[str]


class Project:
    """Rows, answers and batches, in a folder or in memory. Threads and processes may share one.

    `by` names a person, and defaults to the login name. A project needs no closing; a `with` block keeps its
    store open, which suits a server's many small writes.
    """

    def __init__(self, workspace: Workspace, model: Any = None) -> None:
        """Use `Project.create` or `Project.open`."""
        self._workspace = workspace
        self._estimator = model
        self._held_open = ExitStack()

    @classmethod
    def create(
        cls,
        data: Any,
        path: AnyPath | None = None,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        labels: Any = None,
        label_column: str | None = None,
        id_column: str | None = None,
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        features: Any = None,
        encoder: str | None = None,
        multi_label: bool = False,
        model: Any = None,
        seed: int = 0,
        *,
        regression: bool = False,
        goal: str | Mapping[str, Any] | None = None,
        roles: Mapping[str, str] | None = None,
        hint_column: str | Sequence[str] | None = None,
        hint_confidence: str | Sequence[str | None] | None = None,
        label_map: Mapping[Any, Any] | None = None,
        overlap: float = 0.0,
        prepare: bool = True,
        **reading: Any,
    ) -> Self:
        """Make a project.

        Args:
            data: A file, a folder of pictures, a DataFrame, a list of texts, or a dense, sparse or Dask
                array.
            path: The project's folder, which must be new or empty. With None it stays in memory.
            classes: The only labels allowed: a list, or a mapping from name to description. By default any
                label starts a class.
            labels: Labels known so far: by id, or as long as `data` with None where unknown.
            label_column: The column of labels known so far. By default, `label`.
            id_column: The column of ids. By default, the DataFrame's index, or else the position from 0.
            use: Columns that are features, whatever they look like.
            ignore: Columns to leave out.
            features: Your own matrix, a path to one, or the name of a column of embeddings.
            encoder: For texts: "auto" (the default), "english", "multilingual", "minilm", "words", or a
                sentence-transformers model.
            multi_label: Whether an answer is a list of classes, where `[]` means none of them.
            model: Your own scikit-learn estimator. It is never stored, so pass it to `open` again.
            seed: The same data, labels and seed give the same batch.
            regression: Whether an answer is a number.
            goal: What the labelling must prove, as `set_goal` takes it.
            roles: Says how to read a column: "text", "number", "date", "category" or "picture".
            hint_column: One or several columns of labels that may be wrong, such as an LLM's.
            hint_confidence: The column of confidences for each hint column.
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

        columns: dict[str, Any] = {
            "label_column": label_column,
            "id_column": id_column,
            "use": use,
            "ignore": ignore,
        }
        columns |= {"roles": roles, "hint_column": hint_column, "hint_confidence": hint_confidence}
        config = ingest.ProjectConfig(
            classes=classes,
            encoder=encoder,
            multi_label=bool(multi_label),
            regression=bool(regression),
            goal=goal,
            own_model=None if model is None else type(model).__name__,
            seed=seed,
            label_map=label_map or {},
            overlap=_share(overlap),
            reading=inputs.DataOptions.of({**reading, **columns, "features": features}),
        )
        workspace = ingest.create(None if path is None else Path(path).absolute(), data, labels, config)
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
        return cls(Workspace.open(Path(path).absolute()), model)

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

        people = {person_named(by): self._workspace.person(by) for by in sizes}
        if len({name.casefold() for name in people}) < len(sizes):
            raise InputError(f"name each person once, whatever the letter case: {', '.join(people)}")
        sizes = dict(zip(people.values(), sizes.values(), strict=True))
        paths = {self._workspace.person(by): Path(path) for by, path in (out or {}).items()}
        choose = partial(
            batches.ask, self._workspace, self._models, sizes, strategy, probabilities, idle_seconds
        )
        lent = exporting.send_out(self._workspace, choose, paths, overwrite, self.picture_paths)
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

        person = self._workspace.person(by)
        paths = {} if out is None else {person: Path(out)}
        choose = partial(batches.check, self._workspace, self._models, person, n, idle_seconds)
        return exporting.send_out(self._workspace, choose, paths, overwrite, self.picture_paths)[person]

    def tell(
        self,
        answers: Mapping[Any, Any] | pd.Series,
        by: str | None = None,
        *,
        new_classes: bool | None = None,
        origin: str = "python",
        given_at: float | None = None,
    ) -> int:
        """Store answers, all or none. They are on disk when this returns.

        Args:
            answers: A mapping or Series from id to label. "(skip)" skips a row, and a blank is left out.
            by: The person's name. By default, the login name.
            new_classes: Whether a label may start a class. By default it may, unless classes were declared.
            origin: Where the answers came from, for `history`.
            given_at: When they were given, in Unix time, if that was earlier. An older answer never replaces
                a newer one.

        Returns:
            How many answers were new.

        Raises:
            InputError: An id is unknown, or a label does not fit. The message names the row.
        """
        person = self._workspace.person(by)
        return answer_log.tell(self._workspace, answers, person, new_classes, origin, given_at=given_at)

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
        person = self._workspace.person(by)
        return answer_log.tell(
            self._workspace, answers, person, new_classes, origin, given_at=given_at, ruling=True
        )

    def confirm(self, ids: Any, by: str | None = None) -> int:
        """Say that these rows' labels are right, so that they are never doubted again."""
        return answer_log.confirm(self._workspace, _listed(ids), self._workspace.person(by))

    def add(
        self,
        path: AnyPath,
        by: str | None = None,
        *,
        new_classes: bool | None = None,
        take: Literal["changed", "all"] | None = None,
        **reading: Any,
    ) -> returned.Added:
        """Store the answers in a batch file, a corrected export or a Label Studio export, all or none.

        Args:
            path: The file.
            by: Whose answers they are. By default a batch's holder, and for an export the login name.
            new_classes: Whether a label may start a class. By default it may, unless classes were declared.
            take: For a file that has lost its `row_key` and may be an export: only the labels that were
                "changed", or "all" of them.
            **reading: How to read an ambiguous file, as in `create`.

        Raises:
            InputError: The file is another project's, or a label does not fit. The message names the rows.
        """
        options = inputs.DataOptions.of(reading)
        return returned.add(self._workspace, Path(path), by, new_classes, options, take, options.decimal)

    def skip(
        self, ids: Any, by: str | None = None, *, origin: str = "python", given_at: float | None = None
    ) -> int:
        """Never ask for these rows again. The model still labels them."""
        return self.tell(dict.fromkeys(_listed(ids), SKIP), by, origin=origin, given_at=given_at)

    def unskip(self, ids: Any = None, by: str | None = None) -> int:
        """Bring skipped rows back: these, or all of them."""
        return answer_log.unskip(
            self._workspace, None if ids is None else _listed(ids), self._workspace.person(by)
        )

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
        person = self._workspace.person(by)
        undone = answer_log.undo(self._workspace, person, row, given_at=given_at, idle_seconds=idle_seconds)
        return self._workspace.ids_at(undone)

    def release(self, by: str | None = None, *, lapsing_only: bool = False) -> list[Any]:
        """Return this person's unanswered rows to the pool, and return their ids."""
        return self._workspace.ids_at(
            assignments.release(self._workspace, self._workspace.person(by), lapsing_only=lapsing_only)
        )

    def pending(self, by: str | None = None, *, lapsing_only: bool = False) -> list[Any]:
        """The ids that this person holds, in order; with `lapsing_only`, those lent with `idle_seconds`."""
        return self._workspace.ids_at(
            assignments.held_by(self._workspace, self._workspace.person(by), lapsing_only)
        )

    def renew(self, by: str | None = None) -> None:
        """Restart the idle time of this person's batches."""
        assignments.renew_batches(self._workspace, self._workspace.person(by))

    def status(self) -> Status:
        """Counts at once; accuracy and advice on first use, since they fit the model."""
        return status_of(self._workspace, lambda: self._models)

    def predict(self, new_data: Any = None, features: Any = None, **reading: Any) -> pd.DataFrame:
        """By id: `label`, its `confidence` or for a number `low` and `high`, and `label_source`.

        Args:
            new_data: Rows from outside the project. By default, the project's own, where people's answers
                stand.
            features: The new rows' features, if the project has your own.
            **reading: How to read an ambiguous file, as in `create`.
        """
        from fewlabels.project.predictions import LabelledRows

        if new_data is not None:
            return self.model().predict_frame(new_data, features, **reading)
        outcome = LabelledRows.of_project(self._workspace, self._models)
        return outcome.frame().set_axis(self._workspace.contents().ids[: len(outcome)])

    def guess(self, ids: Iterable[Any]) -> pd.DataFrame:
        """The model's own `label` and `confidence` for a few of the project's rows, answered or not."""
        from fewlabels.project import predictions

        positions = self._workspace.positions_of(_listed(ids))
        return predictions.guess(self._workspace, self._models, positions).set_axis(
            self._workspace.ids_at(positions)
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
            overwriting.require_writable(self._workspace, out, reading=new_data, overwrite=overwrite)
        if new_data is None:
            return exporting.export_project(self._workspace, self._models, out, probabilities)
        model = self.model()
        dataset = model.read(new_data, features, **reading)
        return exporting.export_new_rows(self._workspace, model, dataset, out, probabilities)

    def model(self) -> TrainedModel:
        """The model fitted to every answer so far, with `classes_`, `predict`, `predict_proba` and `save`."""
        from fewlabels.project.ingest import schema_of
        from fewlabels.project.trained import TrainedModel

        workspace = self._workspace
        with self._models.training_set(workspace.snapshot(), whole=True) as training_set:
            names, model = list(training_set.labels.names), training_set.fit()
        featurizer = self._models.features().encoder
        return TrainedModel(
            self.task, names, model, featurizer, schema_of(workspace), workspace.store.get(settings.GIVEN)
        )

    def append(
        self,
        data: Any,
        labels: Any = None,
        features: Any = None,
        *,
        id_column: str | None = None,
        label_column: str | None = None,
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
            **reading: `hint_column`, `hint_confidence`, and how to read an ambiguous file, as in `create`.

        Raises:
            InputError: A column is missing or has changed its meaning, or an id is taken. Nothing is added.
        """
        from fewlabels.project import ingest

        named = {"features": features, "id_column": id_column, "label_column": label_column}
        options = inputs.DataOptions.of(reading | named)
        dataset = inputs.load(data, options, like=ingest.schema_of(self._workspace))
        intake = ingest.Intake(dataset, labels, label_map or {}, (data, features))
        return ingest.append(self._workspace, self._models, intake, again).tolist()

    def set_features(self, features: Any) -> None:
        """Use these features from now on, such as a tuned network's: one row for each, in order."""
        from fewlabels.project import ingest

        ingest.set_features(self._workspace, self._models, features)

    def set_encoder(self, name: str) -> None:
        """Embed the texts with another encoder from now on. Every answer stays.

        Args:
            name: An encoder, as `create` takes it.
        """
        from fewlabels.project import encoder_changes

        encoder_changes.set_encoder(self._workspace, self._models, name)
        self.prepare()

    def set_picture_folder(self, folder: AnyPath) -> None:
        """Say where the pictures have moved to. Their features are kept."""
        from fewlabels.project import encoder_changes

        encoder_changes.set_picture_folder(self._workspace, self._models, Path(folder))

    def picture_paths(self, ids: Iterable[Any]) -> dict[str, list[Path | None]]:
        """For each column of pictures, the files of these rows."""
        positions = np.array(self._workspace.positions_of(_listed(ids)), dtype=np.intp)
        paths = self._models.features().picture_paths(positions)
        for name, folder in self.picture_folders.items():
            if name not in paths:  # the user's own features stand for these, but people still look at them
                cells = self._workspace.contents().table(positions)[name].fillna("")
                paths[name] = [Path(folder, cell) if cell else None for cell in cells]
        return paths

    def set_goal(self, spec: str | Mapping[str, Any] | None) -> None:
        """State what the labelling must prove. Go on with `ask` and `tell` until `status().goal.met`.

        Args:
            spec: "accuracy:at_least=0.97", "find:label=include,recall=0.95", "shares:within=0.02", or None
                for no goal. Each promise holds with 95% confidence.
        """
        from fewlabels.project import goal

        goal.set_goal(self._workspace, spec)

    def shares(self) -> pd.DataFrame:
        """By class, its `share` of all rows with a 95% interval from `low` to `high`. For numbers, the mean.

        Raises:
            InputError: Too few random rows are answered. They come from a `check` or a goal.
        """
        from fewlabels.project import goal

        return goal.shares(self._workspace, self._models)

    def measuring(self, ids: Iterable[Any]) -> list[Any]:
        """Those of these rows that belong to a random sample, and should be shown with no guess or hint."""
        positions = self._workspace.positions_of(_listed(ids))
        return self._workspace.ids_at(goal_checks.measuring(self._workspace, positions))

    def cancel_check(self) -> bool:
        """Give up the running check, and return whether there was one. Its answers stay."""
        return goal_checks.cancel_check(self._workspace)

    def report(self, path: AnyPath, *, overwrite: bool = False) -> None:
        """Write one HTML page to hand on: the data, the people, the goal, how it was tested, and the result.

        Args:
            path: The page's file.
            overwrite: Whether to replace a file that is not an earlier report.
        """
        from fewlabels.project import report

        report.write_report(self._workspace, self._models, self.status(), Path(path), overwrite)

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
        confirm: Callable[[Plan], bool] | None = None,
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
            confirm: Gets the plan (`.host`, `.rows`, `.tokens`) before the first request, and returns whether
                to go on. By default the plan is printed.

        Returns:
            `.hints`, the number stored; `.cut`, the ids of overlong rows; and `.failed`, the reasons by id.

        Raises:
            InputError: The server cannot be reached, hangs, or refuses the key or the model.
        """
        from fewlabels.project import hint_llm

        options = hint_llm.LLMOptions(n, source, instructions, columns, examples, parallel, timeout, proxy)
        return hint_llm.ask_llm(self._workspace, self._models, url, model, options, confirm)

    def remove_hints(self, source: str) -> None:
        """Forget every hint from this source."""
        hint_store.remove_hints(self._workspace, source)

    def hints(self, ids: Iterable[Any] | None = None) -> pd.DataFrame:
        """By id, a column for each source: the label that a hint names, or else its own text."""
        return hint_store.hint_table(self._workspace, None if ids is None else _listed(ids))

    @property
    def hint_sources(self) -> list[str]:
        return hint_store.sources(self._workspace)

    def overruled(self) -> pd.DataFrame:
        """By id, the hints that differ from their rows' labels, surest first: `source`, `hint`, `label`, …"""
        from fewlabels.project import hint_review

        return hint_review.overruled(self._workspace, self._models)

    def add_class(self, name: Any, description: str = "") -> None:
        """Add a class, or describe one that is there already."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.add_distinct(class_name(name), description)

    def describe_class(self, name: Any, description: str) -> None:
        """Replace a class's description. An empty one clears it."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.describe(class_name(name), description)

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class. Every answer follows, and batch files that use the old name still come back."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.rename(class_name(old), class_name(new))

    def merge_classes(self, old: Any, into: Any) -> None:
        """Make every answer of the class `old` an answer of the class `into`."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.merge(class_name(old), class_name(into))

    def remove_class(self, name: Any) -> None:
        """Remove a class. The rows that had it are asked again."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.remove(class_name(name))

    def fix_classes(self) -> None:
        """Keep the classes in use, in their present order, whatever becomes of their answers."""
        with answer_log.editing_classes(self._workspace):
            pass

    def class_name(self, number: int) -> Any:
        """The present name of the class that has or had this number in `class_list`."""
        return self._workspace.snapshot().class_list.name_of(number)

    def set_overlap(self, share: float) -> None:
        """From now on, give this share of rows to two people."""
        self._workspace.store.put(settings.OVERLAP, _share(share))

    def labels(self) -> pd.Series:
        """The answers that stand, by id."""
        return answer_log.standing_labels(self._workspace)

    def standing(self, ids: Any = None) -> pd.DataFrame:
        """The answers that stand, by id, with who gave each and when: for these rows, or for all."""
        return answer_log.standing(self._workspace, None if ids is None else _listed(ids))

    def history(self) -> pd.DataFrame:
        """Every answer and skip in order, with who gave it, what chose the row, and whether it stands."""
        return answer_log.history(self._workspace)

    def accuracy_history(self) -> pd.DataFrame:
        """Each accuracy that `status` has given, by number of labels."""
        return answer_log.accuracy_history(self._workspace)

    def rows(self, ids: Iterable[Any] | None = None) -> pd.DataFrame:
        """The rows' own columns, by id: these, or all."""
        contents = self._workspace.contents()
        positions = range(len(contents)) if ids is None else self._workspace.positions_of(_listed(ids))
        return contents.table(positions).set_axis(contents.ids_at(positions))

    def made_from(self, path: AnyPath) -> bool:
        """Whether that file, wherever it lies now, is one that the project's rows were read from."""
        return self._workspace.has_source(Path(path))

    def prepare(self) -> None:
        """Compute any features that are missing now, not when first needed. An interrupted run is resumed."""
        self._models.features().compute()

    def preparing_in_background(self) -> AbstractContextManager[None]:
        """In this block a thread embeds the texts, while `ask` and `status` use a random part of them."""
        return self._models.features().computing_in_background()

    def prepared(self) -> int:
        """How many rows have their text embedded."""
        return self._models.features().n_embedded()

    @property
    def path(self) -> Path | None:
        return self._workspace.blobs.folder

    @property
    def goal(self) -> str | None:
        """The goal, as `set_goal` takes it."""
        return self._workspace.store.get(GOAL)

    @property
    def encoder(self) -> str:
        """The name of the encoder of texts."""
        return self._models.features().encoder.name

    @property
    def picture_folders(self) -> dict[str, Path]:
        """For each column of pictures, the folder from which its paths started when it was first read."""
        from fewlabels.project.ingest import schema_of

        return dict(schema_of(self._workspace).picture_folders)

    @property
    def rows_to_start(self) -> int:
        """How many rows must be embedded before `ask` can work on a part of them."""
        return self._models.features().rows_to_start

    @property
    def task(self) -> Task:
        """What an answer is. Its `name` is "single", "multi" or "number"."""
        return self._workspace.task

    @property
    def multi_label(self) -> bool:
        return self.task is MULTI_LABEL

    @property
    def classes(self) -> list[Any]:
        return list(self.descriptions)

    @property
    def class_list(self) -> list[Class]:
        """Each class with its `number`, which never changes, its `name` and its `description`."""
        return self._workspace.snapshot().classes

    @property
    def revision(self) -> int:
        """A number that grows with every write that could change a figure."""
        return self._workspace.store.get(REVISION)

    @property
    def descriptions(self) -> dict[Any, str]:
        return {each.name: each.description for each in self._workspace.snapshot().classes}

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """How each column was read: its name, its role and the reason."""
        return [(name, role, reason) for name, role, reason in self._workspace.store.get(settings.COLUMNS)]

    @property
    def notes(self) -> list[str]:
        """Remarks on the rows last read."""
        return self._workspace.store.get(settings.NOTES)

    def __len__(self) -> int:
        return len(self._workspace.contents())

    def __repr__(self) -> str:
        return f"<Project of {len(self):,} rows in {self.path or 'memory'}>"

    def _repr_html_(self) -> str:
        """For notebooks. It fits no model."""
        status = self.status()
        counts = f"{status.labelled:,} labelled, {status.pending:,} pending, {status.skipped:,} skipped"
        columns = pd.DataFrame(self.columns, columns=["column", "read as", "why"])
        title = html.escape(repr(self).strip("<>"))
        return f"<p><b>{title}</b>: {counts}</p>{columns.to_html(index=False, max_rows=20, justify='left')}"

    def __enter__(self) -> Self:
        self._held_open.enter_context(self._workspace.store.kept_open())
        return self

    def __exit__(self, *_: object) -> None:
        self._held_open.close()

    @cached_property
    def _models(self) -> ModelCache:
        from fewlabels.project.model_cache import ModelCache

        return ModelCache(self._workspace, self._estimator)


def _listed(ids: Any) -> list[Any]:
    return [ids] if isinstance(ids, str | Integral) else list(ids)


def _share(overlap: Any) -> float:
    if not isinstance(overlap, Real) or not 0 <= float(overlap) <= 1:
        raise InputError(f"overlap is a share of the rows, from 0 to 1, not {overlap!r}")
    return float(overlap)
