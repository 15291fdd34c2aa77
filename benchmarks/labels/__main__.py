"""The benchmark's two commands."""

from functools import cache
from pathlib import Path

import click

from benchmarks.labels import peers
from benchmarks.labels.results import best_peer, finalists, load, pairings, path_of, save, with_rule
from benchmarks.labels.run import run
from benchmarks.labels.sets import kind_of
from benchmarks.labels.tasks import VARIANTS, make_task

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group()
def main() -> None:
    """Measure the labels that fewlabels saves over scikit-activeml."""


@main.command("run")
@click.argument("data", type=FOLDER)
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "-v", "--variant", "variants", multiple=True, type=click.Choice(list(VARIANTS)), help="Default: all."
)
@click.option("-d", "--set", "sets", multiple=True, help="A set, or text, tables, languages or pictures.")
@click.option("-m", "--method", "methods", multiple=True, help="Default: those that the variant compares.")
@click.option("--seeds", type=click.IntRange(1), help="Default: the variant's own number.")
@click.option("--again", is_flag=True, help="Replace the results that are already there.")
def run_command(
    data: Path,
    results: Path,
    variants: tuple[str, ...],
    sets: tuple[str, ...],
    methods: tuple[str, ...],
    seeds: int | None,
    again: bool,
) -> None:
    """Run what RESULTS does not hold yet, on the data sets in DATA.

    A method is RULE+MODEL: one of our strategies with default or logistic, or one of scikit-activeml's rules,
    such as sk-margin+extra-trees. An encoder may follow, as in auto+default@minilm or sk-clue+logistic@e5.
    These names stand for peers: pairings (all), finalists (the leading three), logistic-peers (on tables),
    best-peer, best-peer-random and best-peer-margin. Start with the two runs that decide the best peer:

    \b
        -v standard -m pairings --seeds 2
        -v standard -m finalists --seeds 10
    """
    for key in variants or VARIANTS:
        variant = VARIANTS[key]
        names = [name for name in variant.sets if not sets or {name, kind_of(name)} & set(sets)]
        for seed in range(seeds or variant.seeds):
            for name in names:
                task = make_task(data, variant, name, seed)
                for alias in methods or variant.methods:
                    for method in _expand(alias, kind_of(name), results):
                        path = path_of(results, key, name, method, seed)
                        if again or not path.exists():
                            click.echo(f"{key} {name} {method} seed {seed}", err=True)
                            save(run(task, method, results, score_first=variant.names != "numbered"), path)


@main.command("report")
@click.argument("results", type=FOLDER)
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Default: RESULTS.")
def report_command(results: Path, plots: Path | None) -> None:
    """Print the tables as Markdown, and draw each variant's curves."""
    from benchmarks.labels.report import report

    click.echo(report(results, plots or results))


@cache
def _expand(alias: str, kind: str, results: Path) -> list[str]:
    if alias == "pairings":
        return pairings(kind)
    if alias == "logistic-peers":
        return [f"{rule}+logistic" for rule in peers.RULES if kind == "tables"]
    if alias not in ("finalists", "best-peer", "best-peer-random", "best-peer-margin"):
        if "+" not in alias:
            raise click.UsageError(f"a method is RULE+MODEL, such as auto+default, not {alias!r}")
        return [alias]
    standard = load(results, "standard", "sk-*")
    best = best_peer(standard, kind)
    if best is None:
        raise click.UsageError("the best peer is not known yet: first run -v standard -m pairings --seeds 2")
    if alias == "finalists":
        return finalists(standard, kind)
    return [best if alias == "best-peer" else with_rule(best, alias.replace("best-peer", "sk"))]


if __name__ == "__main__":
    main()
