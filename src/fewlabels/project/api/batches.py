"""Handing rows out to people."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewlabels.errors import InputError
from fewlabels.project import assignments, goal_checks
from fewlabels.project.api.base import AnyPath, as_list
from fewlabels.project.api.rows import RowMethods
from fewlabels.project.assignments import LentBatch
from fewlabels.store import settings
from fewlabels.store.workspace import person_named

if TYPE_CHECKING:
    from fewlabels.strategies import Strategy


class BatchMethods(RowMethods):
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
        if paths.keys() - sizes.keys() or len({path.resolve() for path in paths.values()}) < len(paths):
            raise InputError("out must name only people who get a batch, and give each a file of their own")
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

    def cancel_check(self) -> bool:
        """Give up the running check, and return whether there was one. Its answers stay."""
        return goal_checks.cancel_check(self._workspace)

    def measuring(self, ids: Iterable[Any]) -> list[Any]:
        """Those of these rows that belong to a random sample, and should be shown with no guess or hint."""
        positions = self._workspace.positions_of(as_list(ids))
        return self._workspace.ids_at(goal_checks.measuring(self._workspace, positions))

    def pending(self, by: str | None = None, *, lapsing_only: bool = False) -> list[Any]:
        """The ids that this person holds, in order; with `lapsing_only`, those lent with `idle_seconds`."""
        return self._workspace.ids_at(
            assignments.held_by(self._workspace, self._workspace.person(by), lapsing_only)
        )

    def renew(self, by: str | None = None) -> None:
        """Restart the idle time of this person's batches."""
        assignments.renew_batches(self._workspace, self._workspace.person(by))

    def release(self, by: str | None = None, *, lapsing_only: bool = False) -> list[Any]:
        """Return this person's unanswered rows to the pool, and return their ids."""
        return self._workspace.ids_at(
            assignments.release(self._workspace, self._workspace.person(by), lapsing_only=lapsing_only)
        )

    def set_overlap(self, share: float) -> None:
        """From now on, give this share of rows to two people."""
        self._workspace.store.put(settings.OVERLAP, checked_overlap(share))


def checked_overlap(overlap: Any) -> float:
    if not isinstance(overlap, Real) or not 0 <= float(overlap) <= 1:
        raise InputError(f"overlap is a share of the rows, from 0 to 1, not {overlap!r}")
    return float(overlap)
