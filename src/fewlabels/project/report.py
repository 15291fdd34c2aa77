"""One HTML page that says what was labelled, by whom, and what can be vouched for. It holds no rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError, option
from fewlabels.project import answers, goal_rows, report_plots
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.predictions import SOURCES, LabelledRows
from fewlabels.project.report_markup import HEAD, MARK, Html, bar, figure, interval_bar, table, tag
from fewlabels.project.shares import SAMPLING_COMES_ON_TOP, goal_grouping, share_table
from fewlabels.project.status_text import (
    CLASS_HEADER,
    PROMISING_HEADER,
    class_figures,
    promising_rows,
    worded_agreement,
    worded_figures,
)
from fewlabels.project.trained import novelty_detector
from fewlabels.store import settings
from fewlabels.store.workspace import Workspace
from fewlabels.wording import amount, counted, percent, shown

if TYPE_CHECKING:
    from fewlabels.project.status import Status

MOST_COLUMNS, MOST_SHARES = 60, 1_000


def write_report(
    questions: Sequence[ModelCache], status: Status, path: Path, overwrite: bool, by: str | None = None
) -> None:
    """`by` groups the shares. By default, they are grouped as each question's goal has them."""
    workspace = questions[0].workspace
    _require_writable(workspace, path, overwrite)
    if by is not None:
        goal_rows.groups(workspace, by)
    folder = workspace.blobs.folder
    title = f"Labelling report: {folder.stem}" if folder else "Labelling report"
    body = [tag("title", title), tag("h1", title)]
    if len(workspace.questions()) == 1:
        body += _question(questions[0], status, by, "h2")
    else:
        for models in questions:
            own = status.questions.get(models.workspace.name, status)
            body += [*_heading(models.workspace), *_question(models, own, by, "h3")]
    body += [tag("h2", "Data"), *_data(workspace), *_unfamiliar(questions, status)]
    made = f"Made by fewlabels {version('fewlabels')} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"
    body.append(tag("footer", f"{made}, from project {workspace.id} with seed {workspace.seed}."))
    with replacing(path) as draft:
        draft.write_text(HEAD + "\n".join(body) + "\n</html>\n", encoding="utf-8", errors="replace")


def _require_writable(workspace: Workspace, path: Path, overwrite: bool) -> None:
    """An earlier report may be replaced."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"a report is one HTML file: name one that ends in .html, not {path}")
    if workspace.has_source(path):
        raise InputError(f"{path} is the data itself, and is never overwritten: choose another name")
    if path.exists() and path.stat().st_size and not overwrite:
        with path.open("rb") as file:
            if MARK.encode() not in file.read(len(HEAD)):
                raise InputError(
                    f"{path} exists, and is no report: choose another name, or give {option('overwrite')}"
                )


def _heading(workspace: Workspace) -> Iterator[Html]:
    yield tag("h2", f"Question: {shown(workspace.name)}")
    conditions = workspace.conditions(workspace.snapshot()).items()
    if words := " and ".join(f"{name} is {' or '.join(map(shown, classes))}" for name, classes in conditions):
        yield tag("p", f"It applies only if {words}. Other rows have no label for it.")


def _question(models: ModelCache, status: Status, by: str | None, heading: str) -> Iterator[Html]:
    yield _verdict(status)
    sections = {
        "Result": [*_search(status), *_shares(models, by), *_delivered(models, status)],
        "The model": list(_model(models.workspace, status)),
        "How it was tested": list(_method(status)),
        "Who labelled": list(_people(models.workspace, status)),
    }
    for title, parts in sections.items():
        yield from [tag(heading, title), *parts] if parts else ()


def _verdict(status: Status) -> Html:
    if not (progress := status.goal):
        return tag("p", "No goal was set, so this report makes no promise about the labels.", "verdict")
    if progress.met:
        return tag("p", progress.text, "verdict met")
    if progress.best:  # the user ends that search
        return tag("p", progress.text, "verdict")
    return tag("p", f"Not met yet. {progress.text}", "verdict")


def _search(status: Status) -> Iterator[Html]:
    if (progress := status.goal) and progress.curve:
        yield figure(report_plots.found(progress.curve, status.rows), "Rows found, against rows read.")
    if progress and progress.best and progress.best.promising:
        yield tag("p", "These are the most promising rows that have no result yet.")
        yield table(PROMISING_HEADER, promising_rows(progress.best))


def _shares(models: ModelCache, by: str | None) -> Iterator[Html]:
    workspace = models.workspace
    try:
        overall = share_table(workspace, models)
    except InputError:  # there is no random sample
        if by is not None:
            yield tag("p", "Shares by group need a random sample, from a check or the goal shares.")
        return
    has_classes = workspace.task.has_classes
    what = "Each class's share of all rows" if has_classes else "The mean of all rows"
    weighted = "" if goal_rows.survey_weights(workspace) is None else " Each row counts by its survey weight."
    notes = f"{weighted} {SAMPLING_COMES_ON_TOP} {overall.attrs['note']}"
    yield tag("p", f"{what} follows, with a 95% interval.{notes}")
    yield _intervals(overall, has_classes)
    groupings = filter(None, [goal_grouping(workspace), by])
    for each in dict.fromkeys(goal_rows.Grouping.named(name, list(workspace.roles())) for name in groupings):
        yield from _by_group(models, overall, each)


def _by_group(models: ModelCache, overall: pd.DataFrame, grouping: goal_rows.Grouping) -> Iterator[Html]:
    workspace, by = models.workspace, str(grouping)
    has_classes = workspace.task.has_classes
    grouped = share_table(workspace, models, by)
    yield tag("p", f"These are the same figures for each group, by {shown(grouped.index.names[0])}.")
    by_class = np.argsort(overall.index.get_indexer(grouped.index.get_level_values(1)), kind="stable")
    yield _intervals(grouped.swaplevel().iloc[by_class[:MOST_SHARES]], has_classes)
    if len(grouped) > MOST_SHARES:
        yield tag(
            "p", f"There are {len(grouped) - MOST_SHARES:,} more lines, which `fewlabels shares` gives."
        )
    groups = [each for each in grouped.index.unique(0) if each != goal_rows.BLANK]
    if len(groups) == 2 or (groups[1:] and grouping.is_in_time):
        before, last = groups[-2:]
        yield tag(
            "p",
            f"This is the difference, {shown(last)} less {shown(before)}. Where an interval includes 0, the "
            "labels do not show that the two differ. If the rows are a sample of people, a difference may "
            "also be the chance of that sample, which these intervals leave out.",
        )
        yield _intervals(share_table(workspace, models, by, (last, before)), has_classes)


def _intervals(shares: pd.DataFrame, has_classes: bool) -> Html:
    """A table that is also a chart. Its lines share one scale."""
    finite = shares.to_numpy()[np.isfinite(shares.to_numpy())]
    finite = finite if finite.size else np.zeros(1)
    scale = (min(finite.min(), 0) if has_classes else finite.min(), finite.max())
    lines = []
    for names, values in zip(shares.index.to_frame().to_numpy(object), shares.to_numpy(), strict=True):
        value, low, high = values.tolist()
        ends = (
            f"{amount(low, has_classes)} to {amount(high, has_classes)}" if high - low < np.inf else "unknown"
        )
        bar = "" if np.isnan(value) else interval_bar(value, low, high, scale)
        lines.append((*names, amount(value, has_classes), ends, bar))
    return table(("", *map(str, shares.index.names[1:]), "estimate", "95% interval", ""), lines)


def _delivered(models: ModelCache, status: Status) -> Iterator[Html]:
    """What an export holds now."""
    if not status.classes or not status.labelled or models.missing_model():
        return
    rows = LabelledRows.of_project(models.workspace, models, quiet=True)
    is_guess, is_unread = (rows.sources == SOURCES.index(each) for each in ("model", "unreadable"))
    members = {name: rows.naming([name]) & ~is_unread for name in rows.names}
    counts = {
        name: (int((own & ~is_guess).sum()), int((own & is_guess).sum())) for name, own in members.items()
    }
    most = max(map(sum, counts.values()))
    yield tag(
        "p",
        "An export holds these labels. The model's mistakes need not cancel, so the counts are no estimate "
        "of how common each class is.",
    )
    lines = (
        (name, f"{given + guessed:,}", f"{given:,}", f"{guessed:,}", bar(given + guessed, most))
        for name, (given, guessed) in counts.items()
    )
    yield table(("class", "labels", "answered", "guessed by the model", ""), lines)
    classes = models.workspace.snapshot().classes
    if described := [(each.name, each.description) for each in classes if each.description]:
        yield table(("class", "what it means"), described)


def _model(workspace: Workspace, status: Status) -> Iterator[Html]:
    for source in status.hints:
        # A hint that names no class may quote its row, and the report holds no rows.
        yield tag("p", f"Hints from {shown(replace(source, confusions=[]) if source.unreadable else source)}")
    if figures := " ".join(worded_figures(status)):
        yield tag("p", figures)
    if not status.judges_model:
        return
    if len(history := answers.accuracy_history(workspace)) > 1:
        plot = report_plots.learning(history, "accuracy" if workspace.task.has_classes else "R²")
        yield figure(plot, "How good the model was as the labels grew, with intervals.")
    if lines := class_figures(status):
        yield tag("p", "The model's own estimates for each class follow. No goal's promise covers them.")
        yield table(CLASS_HEADER, lines)


def _method(status: Status) -> Iterator[Html]:
    if (progress := status.goal) and progress.kind == "best":
        yield tag("p", progress.method)
    elif progress:
        yield table((), [("Goal", progress.title), ("Random rows answered", f"{progress.draws:,}")])
        yield tag("p", f"{progress.method} The promise covers only this project's rows.")
    elif any(each and each.kind == "checked" for each in (status.accuracy, status.error)):
        yield tag("p", "A check drew rows at random, and compared people's answers with those rows' labels.")
    else:
        yield tag("p", "No random sample has tested the current model. Its own estimates can be wrong.")


def _people(workspace: Workspace, status: Status) -> Iterator[Html]:
    rows = [(name, f"{n:,}") for name, n in status.people.items()]
    if status.imported:
        rows.append(("(came with the data)", f"{status.imported:,}"))
    rows.append(("(not answered)", f"{status.rows - status.labelled:,}"))
    yield table(("by", "rows"), rows)
    if status.set_aside:
        people = ", ".join(map(shown, status.set_aside))
        yield tag("p", f"The answers of {people} were set aside, and count for nothing here.")
    if status.skipped:
        yield tag("p", f"People skipped {counted(status.skipped, 'row')}.")
    if agreement := status.agreement:
        yield tag(
            "p",
            f"{worded_agreement(agreement)} Nobody has ruled on {counted(len(status.conflicts), 'conflict')}."
            if status.conflicts
            else worded_agreement(agreement),
        )
    else:
        yield tag("p", "Agreement was not measured, since no row was answered by two people.")
    if len(times := [entry.time for entry in workspace.snapshot().answers.values() if entry.person]) > 1:
        yield figure(report_plots.answered(times), "Labelled rows, by when the answer that stands was given.")


def _data(workspace: Workspace) -> Iterator[Html]:
    store = workspace.store
    files = ", ".join(Path(source["path"]).name for source in store.get(settings.SOURCES))
    model = store.get(settings.OWN_MODEL) or "the default of fewlabels"
    rows = f"{len(workspace.contents()):,}"
    yield table((), [("Source", files or "given in Python"), ("Rows", rows), ("Model", model)])
    columns = store.get(settings.COLUMNS)
    yield table(("column", "read as"), [(name, role) for name, role, _ in columns[:MOST_COLUMNS]])
    if len(columns) > MOST_COLUMNS:
        yield tag("p", f"There are {len(columns) - MOST_COLUMNS:,} more columns.")


def _unfamiliar(questions: Sequence[ModelCache], status: Status) -> Iterator[Html]:
    own = status.questions.values() or [status]
    if all(
        each.goal and each.goal.kind in ("find", "best") for each in own
    ):  # the model labels nothing there
        return
    detector = novelty_detector([each.workspace for each in questions], questions[0])
    if (share := detector.share_far_from_labels()) is None:
        return
    rows = f"About {percent(share)} of the rows are" if share else "In a random sample, no row was"
    yield tag(
        "p",
        f"{rows} unlike any that was labelled. When the model labels new rows, it marks such rows as "
        "unfamiliar and lowers its confidence in them. None of this report's figures covers new rows.",
    )
