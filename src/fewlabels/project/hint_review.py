"""How right each source of hints is, and where the labels overrule it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewlabels.evaluation import Estimate
from fewlabels.goals.rounds import searched_rows
from fewlabels.hints.kinds import kind_of
from fewlabels.pool import Bools
from fewlabels.project import hints
from fewlabels.project.goal import rounds_of
from fewlabels.project.model_cache import ModelCache, TrainingSet
from fewlabels.project.predictions import LabelledRows
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace
from fewlabels.wording import counted, percent

MOST_CONFUSIONS = 10


class Confusion(NamedTuple):
    hint: Any
    label: Any
    rows: int
    """Answered rows with that hint and that label."""


@dataclass(frozen=True)
class HintSource:
    source: str
    rows: int
    """Rows with a hint."""
    unreadable: int
    """Those whose hint names no answer, such as refusals. `accuracy` and `error` leave them out."""
    answered: int
    """Rows with both a hint and an answer."""
    accuracy: Estimate | None
    """The share of right hints among all of the source's, with a 90% interval. None with too few answers."""
    error: Estimate | None
    """For numbers, the mean absolute error in its place."""
    confusions: list[Confusion]
    """The commonest first."""

    def __str__(self) -> str:
        text = f"{self.source}: {counted(self.rows, 'hint')}"
        if self.unreadable:
            text += f" ({self.unreadable:,} naming no label)"
        scope = f"of the other {self.rows - self.unreadable:,}, " * bool(self.unreadable)
        if share := self.accuracy:
            interval = f" ({percent(share.low)} to {percent(share.high)})" * (share.low < share.high)
            text += f"; {scope}{percent(share.estimate)} right{interval}"
        elif error := self.error:
            text += f"; {scope}off by {error.estimate:.3g} on average ({error.low:.3g} to {error.high:.3g})"
        elif self.unreadable < self.rows:
            text += "; the answers are too few or too one-sided to say how good they are"
        mistakes = (
            f"{each.hint!r:.40} instead of {each.label!r} ({each.rows:,})" for each in self.confusions[:3]
        )
        return text + (f". On answered rows it said {', '.join(mistakes)}." if self.confusions else ".")


def assess_sources(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> list[HintSource]:
    if not hints.sources(workspace):
        return []
    with models.training_set(snapshot, needs_model=False) as training_set:
        picked = training_set.in_pool(searched_rows(rounds_of(workspace)))
        searched = np.isin(training_set.labels.positions, list(picked))
        sources = training_set.learner.pool.hints
        return [_assess(workspace, snapshot, training_set, source, searched) for source in sources]


def _assess(
    workspace: Workspace, snapshot: Snapshot, training_set: TrainingSet, source: str, searched: Bools
) -> HintSource:
    learner, labels = training_set.learner, training_set.labels
    given, rules = learner.pool.hints[source], kind_of(workspace.task)
    codes = given.codes[labels.positions]
    mistaken = (codes > 0) & rules.confused(given[labels.positions], labels.targets)
    positions = training_set.in_project(labels.positions[mistaken].tolist())
    pairs = [
        (hint, snapshot.class_list.label(snapshot.answers[at].classes))
        for hint, at in zip(hints.hints_at(workspace, positions).get(source, ()), positions, strict=False)
    ]
    by_text = {repr(pair): pair for pair in pairs}  # a list of classes cannot be counted as it is
    commonest = Counter(map(repr, pairs)).most_common(MOST_CONFUSIONS)
    accuracy, error = rules.figures(learner, labels, source, searched)
    return HintSource(
        source,
        *hints.count(workspace, source),
        answered=int(np.count_nonzero(codes)),
        accuracy=accuracy,
        error=error,
        confusions=[Confusion(*by_text[text], rows) for text, rows in commonest],
    )


def overruled(workspace: Workspace, models: ModelCache) -> pd.DataFrame:
    """A line for each hint that names another answer than the row's label, the surest first."""
    task = workspace.task
    if not hints.sources(workspace):
        no_labels = task.frame(task.known(np.zeros((0, 1))), [""])
        return pd.DataFrame(columns=["source", "hint", *no_labels, "label_source"])
    outcome = LabelledRows.of_project(workspace, models)
    frame = outcome.frame()
    with models.training_set(workspace.snapshot(), whole=True) as training_set:
        by_source = training_set.learner.pool.hints
    pieces = [frame.iloc[:0].assign(source="", hint=None, certainty=0.0)]
    for source, given in by_source.items():
        codes = given.codes[: len(frame)]
        differs, certainty = kind_of(task).overruled(task.known(given.targets), codes, outcome.predictions)
        positions = np.flatnonzero(differs & given.readable[codes])
        shown = hints.hints_at(workspace, positions)[source].to_numpy()
        pieces.append(frame.iloc[positions].assign(source=source, hint=shown, certainty=certainty[positions]))
    lines = pd.concat(pieces).sort_values("certainty", ascending=False, kind="stable")
    return lines[["source", "hint", *frame]].set_axis(workspace.contents().ids_at(lines.index.to_numpy()))
