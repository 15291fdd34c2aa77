"""Runs what the results folder does not hold yet, and prints the tables."""

from pathlib import Path

import click
import pandas as pd

from benchmarks.accuracy import report
from benchmarks.accuracy.runs import CASES, recorded

REPORTS = {
    "auto": (report.estimates, report.estimates_by_size, report.confidences, report.checks, report.stops),
    "random": (report.estimates, report.confidences),
    "noisy": (report.estimates, report.confidences),
    "logistic": (report.estimates,),
    "tree": (report.estimates,),
    "multi-label": (report.estimates, report.confidences),
    "flipped": (report.doubts,),
    "numbers": (report.numbers, lambda runs: report.stops(runs, "test_r2")),
    "slipped": (report.doubts,),
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seeds", default=3, help="Runs of each set.")
@click.option("--case", "cases", type=click.Choice(list(CASES)), multiple=True, help="By default, all.")
def main(data: Path, results: Path, seeds: int, cases: tuple[str, ...]) -> None:
    """Measure what `status` and `check` say on the sets in DATA. RESULTS may be that of benchmarks.labels."""
    for case in cases or CASES:
        runs = recorded(data, results, case, seeds)
        for make in REPORTS[case]:
            table = make(runs)
            click.echo(
                f"{case}\n{table.round(2).to_string() if isinstance(table, pd.DataFrame) else table}\n"
            )


if __name__ == "__main__":
    main()
