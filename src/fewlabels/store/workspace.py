"""An open project's store and blobs, and its present state as read from them."""

from __future__ import annotations

import getpass
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fewlabels.data import positions_of
from fewlabels.errors import InputError
from fewlabels.store import settings
from fewlabels.store.batches import lent_position
from fewlabels.store.blobs import BlobStore, Folder
from fewlabels.store.classes import read_classes
from fewlabels.store.contents import Contents
from fewlabels.store.database import Database, Store
from fewlabels.store.files import fingerprint
from fewlabels.store.ledger import Ledger, Snapshot
from fewlabels.store.log import known_person
from fewlabels.store.questions import ONLY_QUESTION, StoredQuestion, read_questions


class Workspace:
    """One question's view of a project. The rows, people and batches are the same for every question."""

    def __init__(
        self,
        db: Database,
        store: Store,
        blobs: BlobStore,
        question: StoredQuestion,
        opened: dict[int, Workspace],
    ) -> None:
        """Use `open`. `opened` has the project's workspaces so far by number, and all of them share it."""
        self.number, self.name = question.number, question.name
        self.only_if = [(opened[number], classes) for number, classes in question.only_if.items()]
        """Each earlier question, with the classes of which its answer must name one."""
        self.store = store.about(self.number)
        self.blobs = blobs
        self.ledger = self._new_ledger()
        self.id = settings.ID.get(db)
        self.seed = settings.SEED.get(db)
        self.task = read_classes(db.about(self.number)).task
        self._opened = opened
        self._ids: dict[int, Any] = {}
        self._contents = Contents(blobs, [])

    @classmethod
    def open(cls, folder: Path) -> Workspace:
        return cls.first(Store.open(folder), Folder(folder))

    @classmethod
    def first(cls, store: Store, blobs: BlobStore) -> Workspace:
        """The project's first question."""
        return cls._open_all(store, blobs, {})[0]

    def questions(self) -> list[Workspace]:
        """All of the project's questions in order, those that another process has added too."""
        return self._open_all(self.store, self.blobs, self._opened)

    @classmethod
    def _open_all(cls, store: Store, blobs: BlobStore, opened: dict[int, Workspace]) -> list[Workspace]:
        with store.reading() as db:  # also keeps other threads out
            for question in read_questions(db):
                if question.number not in opened:
                    opened[question.number] = cls(db, store, blobs, question, opened)
                opened[question.number].name = question.name
            return list(opened.values())

    def one_transaction(self) -> AbstractContextManager[None]:
        def forget() -> None:
            """The ledgers may have read entries that are now rolled back."""
            for each in self._opened.values():
                each.ledger = each._new_ledger()

        return self.store.one_transaction(on_failure=forget)

    def _new_ledger(self) -> Ledger:
        return Ledger(self.number, [(each.ledger, classes) for each, classes in self.only_if])

    def snapshot(self) -> Snapshot:
        with self.store.reading() as db:
            return self.ledger.snapshot(db)

    def conditions(self, snapshot: Snapshot) -> dict[str, list[Any]]:
        """`only_if`, by the names that questions and classes have now."""
        return {
            earlier.name: [condition.earlier.class_list[number].name for number in sorted(condition.classes)]
            for (earlier, _), condition in zip(self.only_if, snapshot.conditions, strict=True)
        }

    def contents(self) -> Contents:
        """Rows are only ever added, so these cover any snapshot taken earlier."""
        first = self._opened[0]
        contents = first._contents  # another thread may put an older one in its place
        if (records := self.store.get(settings.PARTS)) != contents.records:
            first._contents = contents = Contents(self.blobs, records)
        return contents

    def person(self, by: str | None) -> str:
        with self.store.reading() as db:
            return known_person(db, person_named(by))

    def roles(self) -> dict[str, str]:
        """The role of each of the rows' own columns."""
        return {name: role for name, role, _ in self.store.get(settings.COLUMNS)}

    def has_source(self, path: Path) -> bool:
        return path.exists() and fingerprint(path) in {
            source["fingerprint"] for source in self.store.get(settings.SOURCES)
        }

    def ids_at(self, positions: list[int]) -> list[Any]:
        """Each id is read once, since the labelling page lists the same few rows again and again."""
        if unread := [position for position in positions if position not in self._ids]:
            self._ids.update(zip(unread, self.contents().ids_at(unread).tolist(), strict=True))
        return [self._ids[position] for position in positions]

    def positions_of(self, ids: Iterable[Any]) -> list[int]:
        """The ids of rows that were lent are in the store, so answering them never loads the whole pool's."""
        ids = list(ids)
        contents = self.contents()
        found = [None] * len(ids) if contents.counted else self.lent_positions(ids)
        missing = [id_ for id_, position in zip(ids, found, strict=True) if position is None]
        looked_up = iter(positions_of(contents.ids, missing).tolist() if missing else ())
        return [next(looked_up) if position is None else position for position in found]

    def lent_positions(self, ids: list[Any]) -> list[int | None]:
        with self.store.reading() as db:
            return [lent_position(db, id_) for id_ in ids]


def question_named(questions: Sequence[Workspace], name: str) -> Workspace:
    """Whatever the letter case."""
    for question in questions:
        if question.name.casefold() == str(name).strip().casefold():
            return question
    # Answers that were on their way as the only question got a name of its own still call it this.
    if name == ONLY_QUESTION and questions[0].store.get(settings.ANSWER_COLUMNS) is None:
        return questions[0]
    names = ", ".join(repr(each.name) for each in questions)
    raise InputError(f"there is no question {name!r:.80} here: choose from {names}")


def with_earlier(questions: Iterable[Workspace]) -> list[Workspace]:
    """These questions and those that their conditions rest on, in the project's order."""
    found = set(questions)
    for question in list(found):
        found.update(with_earlier(earlier for earlier, _ in question.only_if))
    return sorted(found, key=lambda each: each.number)


def person_named(by: str | None) -> str:
    """The login name, where none is given."""
    if by is None:
        try:
            return getpass.getuser()
        except (OSError, KeyError):  # a container's user may have no name
            return "user"
    if not isinstance(by, str) or not by.strip():
        raise InputError(f"a person's name must be text that is not blank, not {by!r}")
    return by.strip()
