"""One HTML page that says what was labelled, by whom, and what can be vouched for. It holds no rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError, option
from fewlabels.goals.goal import amount
from fewlabels.project import answers, report_plots
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.shares import share_table
from fewlabels.project.status_text import (
    PROMISING_HEADER,
    promising_rows,
    ranged,
    worded_agreement,
    worded_figures,
)
from fewlabels.project.trained import novelty_detector
from fewlabels.store.settings import COLUMNS, OWN_MODEL, SOURCES
from fewlabels.store.workspace import Workspace
from fewlabels.wording import counted, percent, shown

if TYPE_CHECKING:
    from fewlabels.project.status import Status

MOST_COLUMNS = 60
MARK = '<meta name="generator" content="fewlabels report">'
_HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{MARK}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c2430 }}
body {{ max-width: 46rem; margin: 2rem auto; padding: 0 1rem }}
h1, td, p {{ overflow-wrap: anywhere }}
h2 {{ margin-top: 2.2rem; border-bottom: 1px solid #d5dae1; break-after: avoid }}
table {{ border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }}
th, td {{ text-align: left; padding: .2rem 1.4rem .2rem 0; vertical-align: top }}
th, figcaption, footer {{ color: #556070; font-size: .9rem }}
figure {{ margin: 1.2rem 0; break-inside: avoid }}
img {{ max-width: 100% }}
meter {{ width: 9rem }}
footer {{ margin-top: 3rem }}
.verdict {{ padding: .8rem 1rem; border-left: 4px solid #b26a00; background: #fff6e6 }}
.verdict.met {{ border-color: #1a7f4b; background: #eaf7f0 }}
</style>
"""


class _Html(str):
    """Markup made here. Any other text is escaped."""


def write_report(
    workspace: Workspace, models: ModelCache, status: Status, path: Path, overwrite: bool
) -> None:
    _require_writable(workspace, path, overwrite)
    folder = workspace.blobs.folder
    title = f"Labelling report: {folder.stem}" if folder else "Labelling report"
    sections = {
        "Result": _result(workspace, models, status),
        "How it was tested": _method(status),
        "Who labelled": _people(workspace, status),
        "Data": _data(workspace, status),
    }
    body = [_tag("title", title), _tag("h1", title), _verdict(status)]
    for heading, parts in sections.items():
        body += [_tag("h2", heading), *parts]
    made = f"Made by fewlabels {version('fewlabels')} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"
    body.append(_tag("footer", f"{made}, from project {workspace.id} with seed {workspace.seed}."))
    with replacing(path) as draft:
        draft.write_text(_HEAD + "\n".join(body) + "\n</html>\n", encoding="utf-8", errors="replace")


def _require_writable(workspace: Workspace, path: Path, overwrite: bool) -> None:
    """An earlier report may be replaced."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"a report is one HTML file: name one that ends in .html, not {path}")
    if workspace.has_source(path):
        raise InputError(f"{path} is the data itself, and is never overwritten: choose another name")
    if path.exists() and path.stat().st_size and not overwrite:
        with path.open("rb") as file:
            if MARK.encode() not in file.read(len(_HEAD)):
                raise InputError(
                    f"{path} exists, and is no report: choose another name, or give {option('overwrite')}"
                )


def _verdict(status: Status) -> _Html:
    if not (progress := status.goal):
        return _tag("p", "No goal was set, so this report makes no promise about the labels.", "verdict")
    if progress.met:
        return _tag("p", progress.text, "verdict met")
    if progress.best:  # the user ends that search
        return _tag("p", progress.text, "verdict")
    return _tag("p", f"Not met yet. {progress.text}", "verdict")


def _result(workspace: Workspace, models: ModelCache, status: Status) -> Iterator[_Html]:
    progress, task = status.goal, workspace.task
    if progress and progress.best:
        if progress.best.promising:
            yield _tag("p", "These are the most promising rows that have no result yet.")
            yield _table(PROMISING_HEADER, promising_rows(progress.best))
        return
    if progress and progress.curve:
        yield _figure(report_plots.found(progress.curve, status.rows), "Rows found, against rows read.")
    with suppress(InputError):  # there is no random sample
        table = share_table(workspace, models)
        yield _tag("p", "These figures for all rows are estimated from a random sample, with 95% intervals.")
        rows = ((name, *(amount(task, value) for value in values)) for name, *values in table.itertuples())
        yield _table(("", "estimate", "low", "high"), rows)
    # The `find` goal is about what people found. The model's figures for the unread rows would only confuse.
    if not (progress and progress.curve):
        yield from _model(workspace, status)
        yield from _unfamiliar(workspace, models)
    if status.classes:
        yield _tag(
            "p",
            "These are the labels by class. Their rows were not drawn at random, so they do not show how "
            "common each class is.",
        )
        most = max(*status.classes.values(), 1)
        bar = f'<meter value="{{}}" max="{most}"></meter>'
        counts = ((name, f"{n:,}", _Html(bar.format(n))) for name, n in status.classes.items())
        yield _table(("class", "labels", ""), counts)


def _model(workspace: Workspace, status: Status) -> Iterator[_Html]:
    if figures := " ".join(worded_figures(status)):
        yield _tag("p", figures)
    if len(history := answers.accuracy_history(workspace)) > 1:
        yield _figure(
            report_plots.learning(history), "How good the model was as the labels grew, with intervals."
        )
    if status.per_class:
        yield _tag("p", "The model's own estimates for each class follow. No goal's promise covers them.")
        rows = ((each.name, ranged(each.precision), ranged(each.recall)) for each in status.per_class)
        yield _table(("class", "precision", "recall"), rows)


def _unfamiliar(workspace: Workspace, models: ModelCache) -> Iterator[_Html]:
    if (share := novelty_detector([workspace], models).share_far_from_labels()) is None:
        return
    rows = f"About {percent(share)} of the rows are" if share else "In a random sample, no row was"
    yield _tag(
        "p",
        f"{rows} unlike any that was labelled. When the model labels new rows, it marks such rows as "
        "unfamiliar and lowers its confidence in them. None of this report's figures covers new rows.",
    )


def _method(status: Status) -> Iterator[_Html]:
    if (progress := status.goal) and progress.kind == "best":
        yield _tag("p", progress.method)
    elif progress:
        yield _table((), [("Goal", progress.spec), ("Random rows answered", f"{progress.draws:,}")])
        yield _tag("p", progress.method)
        yield _tag(
            "p", "The test assumes that people's answers are right. It covers only this project's rows."
        )
    elif any(figure and figure.kind == "checked" for figure in (status.accuracy, status.error)):
        yield _tag(
            "p", "A check drew unanswered rows at random, and compared the answers with the model's guesses."
        )
    else:
        yield _tag("p", "No random sample has tested the current model. Its own estimates can be wrong.")


def _people(workspace: Workspace, status: Status) -> Iterator[_Html]:
    rows = [(name, f"{n:,}") for name, n in status.people.items()]
    if status.imported:
        rows.append(("(came with the data)", f"{status.imported:,}"))
    rows.append(("(left to the model)", f"{status.rows - status.labelled:,}"))
    yield _table(("by", "rows"), rows)
    if agreement := status.agreement:
        unsettled = counted(len(status.conflicts), "conflict")
        yield _tag("p", f"{worded_agreement(agreement)} That leaves {unsettled} to settle.")
    else:
        yield _tag("p", "Agreement was not measured, since no row was answered by two people.")
    if len(times := [entry.time for entry in workspace.snapshot().answers.values() if entry.person]) > 1:
        yield _figure(report_plots.answered(times), "Answers over time.")


def _data(workspace: Workspace, status: Status) -> Iterator[_Html]:
    files = ", ".join(Path(source["path"]).name for source in workspace.store.get(SOURCES))
    counts = f"{status.rows:,} ({status.labelled:,} labelled, {status.skipped:,} skipped)"
    model = workspace.store.get(OWN_MODEL) or "the default of fewlabels"
    yield _table((), [("Source", files or "given in Python"), ("Rows", counts), ("Model", model)])
    columns = workspace.store.get(COLUMNS)
    yield _table(("column", "read as"), [(name, role) for name, role, _ in columns[:MOST_COLUMNS]])
    if len(columns) > MOST_COLUMNS:
        yield _tag("p", f"There are {len(columns) - MOST_COLUMNS:,} more columns.")


def _tag(name: str, content: object, style: str = "") -> _Html:
    inner = content if isinstance(content, _Html) else escape(shown(content))
    return _Html(f'<{name} class="{style}">{inner}</{name}>' if style else f"<{name}>{inner}</{name}>")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> _Html:
    lines = [[_tag("th", cell) for cell in header], *([_tag("td", cell) for cell in row] for row in rows)]
    return _tag("table", _Html("\n".join(f"<tr>{''.join(cells)}</tr>" for cells in lines if cells)))


def _figure(address: str, caption: str) -> _Html:
    return _tag(
        "figure", _Html(f'<img src="{address}" alt="{escape(caption)}">{_tag("figcaption", caption)}')
    )
