"""`fewlabels simulate`."""

from __future__ import annotations

import re
from math import isnan
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from fewlabels.cli import options
from fewlabels.cli.init import default_path
from fewlabels.cli.messages import echo_notes, echo_table
from fewlabels.errors import InputError
from fewlabels.wording import counted

if TYPE_CHECKING:
    from fewlabels.simulation import Result

PLOT_ENDINGS = (".png", ".pdf", ".svg")
COUNT = click.IntRange(min=1)


def _split_strategies(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> list[str]:
    """A comma that is followed by `key=` continues one strategy's settings."""
    return [name.strip() for value in values for name in re.split(r",(?!\s*[\w-]+=)", value) if name.strip()]


@click.command("simulate", context_settings={"show_default": True})
@click.argument("data", type=options.PATH)
@click.option(
    "-s",
    "--strategy",
    "--strategies",
    "strategies",
    metavar="A,B",
    multiple=True,
    default=["auto,margin"],
    callback=_split_strategies,
    help="Names, name:key=value, or module:name for your own.",
)
@click.option("--baseline", default="random", help="The strategy that savings are measured against.")
@click.option("--model", metavar="MODULE:NAME", help="A scikit-learn model, in place of the default learner.")
@click.option("-n", "--batch-size", type=COUNT, default=10, help="Labels in a round.")
@click.option("--rounds", type=COUNT, default=20, help="Rounds in a run.")
@click.option("--repeats", type=COUNT, default=20, help="Runs of each strategy, each on another split.")
@click.option("--initial", type=click.IntRange(min=0), default=0, help="Random labels to start with.")
@click.option("--per-class", is_flag=True, help="Count --initial for each class.")
@click.option("--test", type=float, default=1 / 3, show_default="1/3", help="The share of rows held out.")
@click.option("--metric", help="accuracy, macro-f1, micro-f1, auc, r2 or top-found.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same table.")
@click.option("-j", "--jobs", type=int, default=-1, help="Processes to use; -1 for one on each core.")
@click.option("--plot", type=options.PATH, help="A .png, .pdf or .svg file. By default, ./DATA-curves.png.")
@click.option("--out", type=options.PATH, help="Also write every round's score to this CSV file.")
@click.option("--overwrite", is_flag=True, help="Let --out replace a file.")
@click.option("--label-column", help="The column of true labels. By default, `label`.")
@options.task_options
@options.column_options
@options.data_options
def command(
    data: Path, model: str | None, plot: Path | None, out: Path | None, overwrite: bool, **settings: Any
) -> None:
    """Compare strategies on DATA, a file whose labels are known.

    Prints each strategy's score and how many times fewer labels it needs, and draws the learning curves.
    """
    plot = plot or Path(f"{default_path(data).stem}-curves.png")
    _check_outputs(data, plot, out, overwrite)
    options.import_from_here()

    from fewlabels.data.files.drafts import replacing
    from fewlabels.simulation import simulate

    result = simulate(data, model=model and _load_model(model), **settings)
    _echo_summary(result)
    echo_notes(_distinct_notes(result))
    if out:
        with replacing(out) as draft:
            result.curves.to_csv(draft, index=False)
        click.echo(f"Wrote every round's score to {out}.")
    plot.parent.mkdir(parents=True, exist_ok=True)
    result.plot(plot, title=data.name)
    click.echo(f"Next: open {plot} for the learning curves.")


def _check_outputs(data: Path, plot: Path, out: Path | None, overwrite: bool) -> None:
    """Before the long run, not after it."""
    if plot.suffix.lower() not in PLOT_ENDINGS:
        raise InputError(f"cannot draw to {plot}: end its name with one of {', '.join(PLOT_ENDINGS)}")
    if out is None:
        return
    if out.exists() and data.exists() and out.samefile(data):
        raise InputError(f"{out} is the data itself: give --out another name")
    if out.suffix.lower() != ".csv":
        raise InputError(
            f"--out writes CSV, so {out} needs a name that ends with .csv; the curves go to --plot"
        )
    if out.exists() and not overwrite:
        raise InputError(f"{out} is already there: give --out another name, or add --overwrite")


def _load_model(name: str) -> Any:
    try:
        found = resolve_name(name)
        model = found() if isinstance(found, type) else found
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"cannot load the model {name!r} ({error}): name it as module:name") from error
    if not hasattr(model, "fit"):
        raise InputError(f"{name!r} is no scikit-learn model: name one, such as sklearn.svm:LinearSVC")
    return model


def _echo_summary(result: Result) -> None:
    budget, repeats = result.curves["labels"].max(), result.curves["repeat"].nunique()
    if 1 < repeats < 10:
        click.echo("Note: with fewer than 10 repeats, the intervals are too narrow.", err=True)
    click.echo(f"Mean {result.metric} over {counted(repeats, 'repeat')}:")
    rows = [
        (name, f"{row['mean']:.1%}", f"{row['final']:.1%}", _in_words(*row[["saving", "low", "high"]]))
        for name, row in result.summary().iterrows()
    ]
    heading = (
        "strategy",
        "all rounds",
        f"at {budget:,} labels",
        f"saving over {result.baseline} (95% interval)",
    )
    echo_table([heading, *rows])


def _in_words(saving: float, low: float, high: float) -> str:
    interval = "" if isnan(low) else f" ({low:.2f} to {high:.2f})"
    return "" if isnan(saving) else f"{saving:.2f}x{interval}"


def _distinct_notes(result: Result) -> list[str]:
    """One of each kind, since a note that counts rows differs in every round."""
    notes = result.notes
    kinds = notes.groupby(
        [notes["strategy"].fillna(""), notes["note"].str.replace(r"\d[\d,]*", "", regex=True)], sort=False
    )
    return [
        f"{strategy}, in {counted(len(kind), 'round')}: {kind['note'].iloc[0]}"
        if strategy
        else kind["note"].iloc[0]
        for (strategy, _), kind in kinds
    ]
