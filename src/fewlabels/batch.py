"""What `select` and `Project.ask` return."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Batch:
    """Rows to label next, most useful first."""

    ids: list[Any]
    scores: list[float]
    notes: list[str] = field(default_factory=list)
    """Anything done other than what was asked, such as a shortlist or a cold start."""
    state: Any = None
    """What the strategy wants back next time, as plain data."""

    def _repr_html_(self) -> str:
        """For notebooks."""
        import pandas as pd

        table = pd.DataFrame({"id": self.ids, "score": self.scores}).to_html(index=False, max_rows=20)
        notes = "".join(f"<p>Note: {html.escape(note)}</p>" for note in self.notes)
        return f"<p><b>Batch of {len(self):,} rows</b>, most useful first</p>{table}{notes}"

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.ids)
