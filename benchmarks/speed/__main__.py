"""Print the tables of docs/large-pools.md. Large files go to the temporary folder, and are removed.

python -m benchmarks.speed DATA [TABLE]...

`embedding` needs the sentence-transformers extra. OMP_NUM_THREADS limits the threads of every side alike.
"""

import tempfile
from contextlib import chdir
from pathlib import Path

import click

from benchmarks.speed import cascade, choosing, cluster, commands, waiting
from benchmarks.speed.embedding import embedding, first_batch
from benchmarks.speed.features import features
from benchmarks.speed.measuring import Clock

TABLES = {
    "million": lambda clock, **_: choosing.million(clock),
    "rounds": lambda clock, **_: choosing.rounds(clock),
    "predicting": lambda clock, **_: waiting.predicting(clock),
    "commands": lambda clock, **_: waiting.commands(clock),
    "features": lambda clock, rows, **_: features(clock, rows or (10_000, 100_000)),
    "growth": lambda clock, **_: choosing.growth(clock),
    "strategies": lambda clock, **_: choosing.strategies(clock),
    "csv": lambda clock, rows, **_: commands.csv_file(clock, max(rows, default=1_000_000)),
    "embedding": lambda clock, data, **_: embedding(clock, data),
    "first-batch": lambda clock, data, **_: first_batch(clock, data),
    "everything": lambda clock, data, rows, **_: commands.everything(
        clock, data, rows or (1_000, 100_000, 1_000_000)
    ),
    "beyond-memory": lambda clock, rows, **_: commands.beyond_memory(clock, max(rows, default=10_000_000)),
    "cluster": lambda rows, **_: cluster.on_a_cluster(rows or (1_000_000, 6_000_000)),
    "saving": lambda data, seeds, **_: cascade.kept_saving(data, seeds),
    "rare": lambda seeds, **_: cascade.rare_class(seeds),
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("names", metavar="[TABLE]...", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--processor", is_flag=True, help="Processor time in place of wall time.")
@click.option(
    "--rows",
    type=int,
    multiple=True,
    help="Other sizes for `features`, `csv`, `everything`, `beyond-memory` and `cluster`.",
)
@click.option("--seeds", default=10, help="Runs in `saving` and `rare`.")
def main(names: tuple[str, ...], processor: bool, **settings: object) -> None:
    for name in names or TABLES:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            click.echo(f"\n{name}\n")
            for number, row in enumerate(TABLES[name](clock=Clock(processor), **settings)):
                click.echo(f"| {' | '.join(map(str, row))} |")
                if not number:
                    click.echo("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
