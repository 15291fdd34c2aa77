"""Labels that may be wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from fewlabels.project import hints as hint_store
from fewlabels.project.api.base import ProjectBase, as_list

if TYPE_CHECKING:
    from fewlabels.project.hint_llm import Asked, Plan


class HintMethods(ProjectBase):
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
        return hint_store.hint_table(self._workspace, None if ids is None else as_list(ids))

    @property
    def hint_sources(self) -> list[str]:
        return hint_store.sources(self._workspace)

    def overruled(self) -> pd.DataFrame:
        """By id, the hints that differ from their rows' labels, surest first: `source`, `hint`, `label`, …"""
        from fewlabels.project import hint_review

        return hint_review.overruled(self._workspace, self._models)
