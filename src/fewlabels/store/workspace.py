"""An open project's store and blobs, and its present state as read from them."""

import getpass
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fewlabels.data import positions_of
from fewlabels.errors import InputError
from fewlabels.store import settings
from fewlabels.store.batches import lent_position
from fewlabels.store.blobs import BlobStore, Folder
from fewlabels.store.classes import read_classes
from fewlabels.store.contents import Contents
from fewlabels.store.database import Store
from fewlabels.store.files import fingerprint
from fewlabels.store.ledger import Ledger, Snapshot
from fewlabels.store.log import known_person


class Workspace:
    def __init__(self, store: Store, blobs: BlobStore) -> None:
        self.store = store
        self.blobs = blobs
        self.ledger = Ledger()
        self._ids: dict[int, Any] = {}
        with store.reading() as db:
            self.id = settings.ID.get(db)
            self.seed = settings.SEED.get(db)
            self.task = read_classes(db).task
            self._contents = Contents(blobs, settings.PARTS.get(db))

    @classmethod
    def open(cls, folder: Path) -> "Workspace":
        return cls(Store.open(folder), Folder(folder))

    def snapshot(self) -> Snapshot:
        with self.store.reading() as db:
            return self.ledger.snapshot(db)

    def contents(self) -> Contents:
        """Rows are only ever added, so these cover any snapshot taken earlier."""
        contents = self._contents  # another thread may put an older one in its place
        if (records := self.store.get(settings.PARTS)) != contents.records:
            self._contents = contents = Contents(self.blobs, records)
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
