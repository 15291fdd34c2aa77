"""Storing answers, taking them back and listing them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from fewlabels.answers.spelling import SKIP
from fewlabels.data import DataOptions
from fewlabels.project import answers as answer_log
from fewlabels.project.api.base import AnyPath, ProjectBase, as_list
from fewlabels.project.exchange import returned


class AnswerMethods(ProjectBase):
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

        An answer never replaces a ruling, even the same person's: it is kept, and a warning says so.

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
        return answer_log.confirm(self._workspace, as_list(ids), self._workspace.person(by))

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
            take: For a file that was refused as ambiguous, such as an export with no `row_key`: only the
                labels that were "changed", or "all" of them.
            **reading: How to read an ambiguous file, as in `create`.

        Raises:
            InputError: The file is another project's, or a label does not fit. The message names the rows.
        """
        options = DataOptions.of(reading)
        return returned.add(self._workspace, Path(path), by, new_classes, options, take, options.decimal)

    def skip(
        self, ids: Any, by: str | None = None, *, origin: str = "python", given_at: float | None = None
    ) -> int:
        """Never ask for these rows again. The model still labels them."""
        return self.tell(dict.fromkeys(as_list(ids), SKIP), by, origin=origin, given_at=given_at)

    def unskip(self, ids: Any = None, by: str | None = None) -> int:
        """Bring skipped rows back: these, or all of them."""
        return answer_log.unskip(
            self._workspace, None if ids is None else as_list(ids), self._workspace.person(by)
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

    def labels(self) -> pd.Series:
        """The answers that stand, by id."""
        return self.standing()["label"]

    def standing(self, ids: Any = None) -> pd.DataFrame:
        """By id, the `label` that stands, who it is `by`, and whether it is a `ruling`. By default, all."""
        return answer_log.standing(self._workspace, None if ids is None else as_list(ids))

    def history(self) -> pd.DataFrame:
        """Every answer and skip in order, with who gave it, what chose the row, and whether it stands."""
        return answer_log.history(self._workspace)
