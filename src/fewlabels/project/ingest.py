"""Making a project, and adding rows or other features to it."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.data import Column, DataOptions, Dataset, Schema, load_dataset
from fewlabels.data.files.drafts import draft_of, sync_folder
from fewlabels.data.later_rows import require_same_units, with_weights
from fewlabels.data.loading import reread
from fewlabels.data.options import FEATURE_ROLES
from fewlabels.data.vectors import as_vectors
from fewlabels.errors import InputError, option, require_whole_number
from fewlabels.features import Featurizer
from fewlabels.project.assignments import extend_loans
from fewlabels.project.exchange.keys import count_own_rows
from fewlabels.project.goal import checked_spec
from fewlabels.project.model_cache import ENCODER_VERSION, ModelCache
from fewlabels.project.question_specs import (
    QuestionSpec,
    appended_answers,
    declare,
    import_answers,
    name_only_question,
)
from fewlabels.store import settings
from fewlabels.store.blobs import BlobStore, Folder, Memory
from fewlabels.store.contents import GLANCED_COLUMNS, Contents, row_hashes, write_part
from fewlabels.store.database import FILE_NAME, Database, Store
from fewlabels.store.files import fingerprint
from fewlabels.store.questions import read_questions
from fewlabels.store.vectors import discard_vectors, write_vectors
from fewlabels.store.workspace import Workspace

FEWEST_REPEATED_ROWS = 5


@dataclass(frozen=True)
class ProjectConfig:
    """The choices that a project is made with, as `Project.create` describes them."""

    questions: Sequence[QuestionSpec]
    encoder: str | None
    own_model: str | None
    seed: Any
    overlap: float
    reading: DataOptions

    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode("utf-8")).hexdigest()


def create(path: Path | None, data: Any, config: ProjectConfig) -> Workspace:
    """The folder appears only when it is whole. Features are left for later, since they are only a cache."""
    require_whole_number("seed", config.seed)
    features, specs = config.reading.features, config.questions
    from_files = features is None and all(spec.labels is None for spec in specs)
    if path and from_files and (interrupted := _interrupted(path, data, config)):
        return interrupted
    _require_free(path)
    for spec in specs:
        checked_spec(spec.goal, spec.class_list())  # before the data is read, which may take long
    dataset, answered = read_rows(data, config.reading, specs)
    encoder = Featurizer.fit(dataset, config.encoder, int(config.seed))
    _encodable(dataset, encoder)  # a text model that cannot be had must leave no project behind
    with _building(path) as blobs:
        records = write_rows(blobs, 0, dataset, dataset.ids, encoder)
        store = Store.create(blobs.folder)
        with store.writing() as db:
            settings.ID.set(db, secrets.token_hex(4))
            settings.CONFIG.set(db, config.digest())
            settings.SEED.set(db, config.seed)
            settings.OVERLAP.set(db, config.overlap)
            settings.OWN_MODEL.set(db, config.own_model)
            settings.ENCODER.set(db, encoder.to_json())
            settings.GIVEN.set(db, dataset.given_form)
            settings.COLUMNS.set(db, [[each.name, each.role, each.reason] for each in dataset.columns])
            settings.SCHEMA.set(db, dataset.schema.to_plain())
            notes = [*dataset.notes, *encoder.notes]
            for number, (spec, own) in enumerate(zip(specs, answered, strict=True)):
                notes += declare(db.about(number), spec, own)
            _record_rows(db, records, (data, features), notes)
    return Workspace.open(path) if path else Workspace.first(store, blobs)


def read_rows(
    data: Any, reading: DataOptions, specs: Sequence[QuestionSpec]
) -> tuple[Dataset, list[Dataset]]:
    """The rows as a project reads them, and the same with each question's labels and hints."""
    classes = [each.name for spec in specs for each in spec.class_list()]
    dataset = load_dataset(
        data,
        reading,
        labels=specs[0].labels,
        classes=classes,
        label_map=specs[0].label_map,
        answer_columns=[name for spec in specs for name in spec.label_columns],
    )
    answered = [spec.read(dataset) for spec in specs]
    dataset = _with_answer_columns(dataset, answered)
    return dataset, answered


def _with_answer_columns(dataset: Dataset, answered: Sequence[Dataset]) -> Dataset:
    """No question's labels or hints are features, nor is a column that gives the first known labels away."""
    if all(own is dataset for own in answered):
        return dataset
    known = next((own.labels for own in answered if own.labels), {})
    dataset = dataset.settle(*(column for own in answered for column in own.settled.values()))
    return replace(dataset, given_labels=known | dataset.given_labels)


def add_question(workspace: Workspace, spec: QuestionSpec, first_name: str | None) -> None:
    """Its labels and hints may lie in the project's own columns, if those are no features."""
    with workspace.blobs.lock("rows"):
        contents, roles = workspace.contents(), workspace.roles()
        table = contents.table(np.arange(len(contents)))
        own = spec.read(Dataset(contents.ids, table=table if len(table.columns) else None))
        if used := [name for name in own.settled if roles.get(name) in FEATURE_ROLES]:
            raise InputError(
                f"the column {used[0]!r} is a feature, so it would give away the answers to {spec.name!r}: "
                "leave that column out first, or name the question otherwise"
            )
        with workspace.store.writing() as db:
            number = len(read_questions(db))
            if first_name is not None:
                spec = name_only_question(db, first_name, spec)
            settings.NOTES.set(db, declare(db.about(number), spec, own))
            _record_answer_columns(db, own.settled.values())
    extend_loans(workspace.questions()[number])


def _interrupted(path: Path, data: Any, config: ProjectConfig) -> Workspace | None:
    """The project at `path`, if this same call made it and stopped before its texts were all embedded."""
    if not (path / FILE_NAME).exists() or not isinstance(data, str | PathLike):
        return None
    workspace = Workspace.open(path)
    if workspace.store.get(settings.CONFIG) != config.digest() or not workspace.has_source(Path(data)):
        return None
    return (
        workspace if ModelCache(workspace, None).features().n_embedded() < len(workspace.contents()) else None
    )


def _require_free(path: Path | None) -> None:
    if path and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(
            f"{path} exists, and is never overwritten: use that project, delete it, or choose another path"
        )


@contextmanager
def _building(path: Path | None) -> Iterator[BlobStore]:
    if path is None:
        yield Memory()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path) as draft:
        draft.mkdir()
        yield Folder(draft)
        _require_free(path)
        if path.exists():  # an empty folder, perhaps the current one: fill it, with the store last
            for member in sorted(draft.iterdir(), key=lambda member: member.name == FILE_NAME):
                member.rename(path / member.name)
        else:
            draft.rename(path)
    sync_folder(path.parent)


@dataclass(frozen=True)
class Intake:
    """Rows on their way into a project."""

    dataset: Dataset
    labels: Any = None
    label_map: Mapping[Any, Any] = field(default_factory=dict)
    sources: tuple[Any, ...] = ()
    """Whatever the rows were read from. Files among them are never written over."""


def schema_of(workspace: Workspace) -> Schema:
    """How the first rows were read."""
    return Schema.from_plain(workspace.store.get(settings.SCHEMA))


def append(workspace: Workspace, models: ModelCache, intake: Intake, again: bool) -> pd.Index:
    dataset = with_weights(intake.dataset, schema_of(workspace))
    require_same_units(dataset)
    with workspace.blobs.lock("rows"):
        contents = workspace.contents()
        encoder = models.features().encoder
        if not again:
            _require_no_returned_file(workspace, dataset)
        dataset = _encodable(dataset, encoder)
        ids = _new_ids(contents, dataset)
        if not again:
            _require_unseen(workspace, dataset, intake.sources[0])
        records = write_rows(workspace.blobs, len(contents.parts), dataset, ids, encoder)
        questions = workspace.questions()
        if intake.labels is not None and questions[1:]:
            raise InputError("nothing was added: with several questions, give each one's labels as a column")
        with workspace.store.writing() as db:
            notes = list(dataset.notes)
            for question in questions:
                about = db.about(question.number)
                own = appended_answers(about, question.name, intake.dataset)
                notes += import_answers(about, own, len(contents), intake.labels, intake.label_map)
                _record_answer_columns(db, own.settled.values())
            _record_rows(db, records, intake.sources, notes)
    return ids


def set_features(workspace: Workspace, models: ModelCache, features: Any) -> None:
    dataset = load_dataset(features)
    if dataset.vectors is None and dataset.table is not None:
        dataset = load_dataset(as_vectors(dataset.table))
    with workspace.blobs.lock("rows"):
        n_rows = len(workspace.contents())
        if dataset.vectors is None or len(dataset) != n_rows:
            raise InputError(
                f"features must be a matrix with one row for each of the project's {n_rows:,}, in order"
            )
        old = workspace.store.get(settings.VECTORS)
        # The new vectors take the place of the user's old ones, or else of everything that we computed.
        encoder = replace(
            models.features().encoder if old else Featurizer(),
            vectors_width=dataset.vectors.shape[1],
        )
        record = write_vectors(workspace.blobs, dataset, encoder.vectors_width)
        sources = workspace.store.get(settings.SOURCES) + _source_records([features])
        schema = schema_of(workspace)
        if not old:
            unused = [each for each in schema.columns if each.role not in FEATURE_ROLES]
            schema = replace(schema, columns=unused)
        with workspace.store.writing() as db:
            settings.VECTORS.set(db, [record])
            settings.ENCODER.set(db, encoder.to_json())
            settings.SOURCES.set(db, sources)
            settings.SCHEMA.set(db, schema.to_plain())
        discard_vectors(workspace.blobs, old)


def set_columns(workspace: Workspace, models: ModelCache, changes: DataOptions) -> None:
    """Reads some columns in another way. Only the features that depend on them are computed again."""
    with workspace.blobs.lock("rows"):
        contents, old, schema = workspace.contents(), models.features(), schema_of(workspace)
        # Appended rows and later questions may have brought labels and hints, which the schema lacks.
        answers = [
            Column(name, role, reason)  # type: ignore[arg-type]
            for name, role, reason in workspace.store.get(settings.COLUMNS)
            if role in ("label", "hint")
        ]
        first = replace(schema, columns=[*schema.columns, *answers])
        dataset = reread(contents.table(np.arange(len(contents))), first, changes, old.encoder.vectors_width)
        new = old.encoder.with_columns(dataset, workspace.seed)
        _encodable(dataset, new)
        schema = replace(schema, columns=dataset.columns, folders=dataset.folders)
        with workspace.store.writing() as db:
            settings.COLUMNS.set(db, [[each.name, each.role, each.reason] for each in dataset.columns])
            settings.SCHEMA.set(db, schema.to_plain())
            settings.NOTES.set(db, [*(each.remark for each in dataset.columns if each.remark), *new.notes])
            _store_encoder(db, new)
        old.discard(kept=new)


def set_encoder(workspace: Workspace, models: ModelCache, name: str) -> None:
    """Switches the encoder of texts. A model that cannot be had changes nothing."""
    with workspace.blobs.lock("rows"):
        old = models.features()
        if not old.encoder.text_columns:
            raise InputError("the project learns from no column of text, so it has no text encoder to change")
        new = old.encoder.with_text_encoder(name, pd.concat(old.samples()))
        if new.name == old.encoder.name and new.parts == old.encoder.parts:
            return
        new.fetch_models()
        with workspace.store.writing() as db:
            _store_encoder(db, new)
        old.discard(kept=new)


def set_picture_folder(workspace: Workspace, models: ModelCache, folder: Path) -> None:
    """Records where the project's pictures have moved to. Their features are kept."""
    with workspace.blobs.lock("rows"):
        features = models.features()
        old = features.encoder.pictures
        if not old:
            raise InputError("the project has no column of pictures, so it has no folder to change")
        new = old.moved_to(folder.absolute(), features.samples())
        encoders = [new if each is old else each for each in features.encoder.encoders]
        with workspace.store.writing() as db:
            _store_encoder(db, replace(features.encoder, encoders=encoders))


def _store_encoder(db: Database, featurizer: Featurizer) -> None:
    settings.ENCODER.set(db, featurizer.to_json())
    ENCODER_VERSION.set(db, secrets.token_hex(4))


def _encodable(dataset: Dataset, encoder: Featurizer) -> Dataset:
    return replace(dataset, table=encoder.table_of(dataset)) if encoder.parts else dataset


def _require_no_returned_file(workspace: Workspace, dataset: Dataset) -> None:
    """A batch or an export has the project's columns, so it would pass for new rows."""
    if own := count_own_rows(dataset.table, workspace.id):
        raise InputError(
            f"nothing was added: this is one of the project's own batches or exports, so {own:,} of its rows "
            f"would be there twice. To store its answers, use {option('add', '`fewlabels add`')}"
        )


def _require_unseen(workspace: Workspace, dataset: Dataset, source: Any) -> None:
    """A file whose rows are in the project already, also after it was sorted, saved again or added to."""
    if not isinstance(source, str | PathLike):
        return
    if dataset.table is None or dataset.vectors is not None:
        seen = len(dataset) * workspace.has_source(Path(source))
    else:
        seen = _count_seen(workspace.contents(), dataset.table)
    if seen:
        rows = "the rows" if seen == len(dataset) else f"at least {seen:,} rows"
        raise InputError(
            f"nothing was added: {rows} of {Path(source).name} are in the project already. "
            f"Leave them out or, to have them twice, give {option('again')}"
        )


def _count_seen(contents: Contents, table: pd.DataFrame) -> int:
    """The size of an earlier part that the table starts or ends with, as a growing export does, or 0."""
    parts = {
        number: part
        for number, part in enumerate(contents.parts)
        if min(len(table), FEWEST_REPEATED_ROWS) <= part.rows <= len(table)
    }
    glanced = set(row_hashes(table, GLANCED_COLUMNS).tolist()) if parts else set()
    for number, part in reversed(parts.items()):
        if part.first_row is not None and part.first_row not in glanced:
            continue
        earlier = contents.table_of_part(number, np.arange(part.rows))
        if set(earlier.columns) == set(table.columns):
            hashes = np.sort(row_hashes(earlier))
            ends = table[: part.rows], table[-part.rows :]
            if any(np.array_equal(hashes, np.sort(row_hashes(end))) for end in ends):
                return part.rows
    return 0


def write_rows(
    blobs: BlobStore, number: int, dataset: Dataset, ids: pd.Index, encoder: Featurizer
) -> dict[str, list[Any]]:
    vectors = [write_vectors(blobs, dataset, encoder.vectors_width)] if encoder.vectors_width else []
    return {"parts": [write_part(blobs, number, ids, dataset.table)], "vectors": vectors}


def _record_rows(
    db: Database, records: dict[str, list[Any]], sources: Sequence[Any], notes: list[str]
) -> None:
    settings.PARTS.set(db, settings.PARTS.get(db) + records["parts"])
    settings.VECTORS.set(db, settings.VECTORS.get(db) + records["vectors"])
    settings.SOURCES.set(db, settings.SOURCES.get(db) + _source_records(sources))
    settings.NOTES.set(db, notes)


def _record_answer_columns(db: Database, read: Iterable[Column]) -> None:
    """Later rows may bring a column of labels or hints that the first lacked. No labeller should see it."""
    columns = {name: [name, role, reason] for name, role, reason in settings.COLUMNS.get(db)}
    for each in read:
        if each.role in ("label", "hint") and columns.get(each.name, [None, "left out"])[1] == "left out":
            columns[each.name] = [each.name, each.role, each.reason]
    settings.COLUMNS.set(db, list(columns.values()))


def _source_records(sources: Any) -> list[dict[str, str]]:
    paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    return [
        {"path": str(path.resolve()), "fingerprint": fingerprint(path)} for path in paths if path.exists()
    ]


def _new_ids(contents: Contents, dataset: Dataset) -> pd.Index:
    ids = dataset.ids
    if dataset.default_ids:
        first = int(contents.ids.max()) + 1 if contents.ids.dtype.kind in "iu" else len(contents)
        ids = pd.RangeIndex(first, first + len(dataset))
    old, new = contents.ids, ids
    if old.dtype.kind not in "iu" or new.dtype.kind not in "iu":
        old, new = old.astype(str), new.astype(str)  # in a file, 7 and "7" look the same
    # `isin` goes through its argument in Python where ids are text, so that must be the shorter side.
    if (clash := new.isin(old[old.isin(new)])).any():
        raise InputError(
            f"nothing was added: {clash.sum():,} of these ids are in the project already, such as "
            f"{ids[clash].tolist()[0]!r}. Leave those rows out, or give them ids of their own"
        )
    return ids
