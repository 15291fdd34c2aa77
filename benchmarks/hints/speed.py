"""python -m benchmarks.hints.speed: CPU time of `fewlabels next` on a large pool, with and without hints."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from fewlabels import Project

CLASSES, ANSWERS, REPEATS = 10, 200, 3


@click.command()
@click.option("--rows", default=1_000_000)
@click.option("--width", default=128)
@click.option("--regression", is_flag=True)
def main(rows: int, width: int, regression: bool) -> None:
    rng = np.random.default_rng(0)
    truth = rng.integers(CLASSES, size=rows)
    features = rng.standard_normal((rows, width), np.float32)
    features += 0.3 * rng.standard_normal((CLASSES, width), np.float32)[truth]
    hints = np.where(rng.random(rows) < 0.8, truth, rng.integers(CLASSES, size=rows))
    if regression:
        hints = hints + rng.normal(size=rows)
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "rows.npy", features)
        del features
        labels = dict(enumerate(truth[:ANSWERS].tolist()))
        project = Project.create(
            folder / "rows.npy", folder / "project", labels=labels, regression=regression
        )
        without = _next(project, folder)
        began = time.process_time()
        project.set_hints(hints, rng.random(rows))
        click.echo(f"storing {rows:,} hints: {time.process_time() - began:.1f} s")
        hinted = _next(project, folder)
    click.echo(f"next: {without:.1f} s without hints, {hinted:.1f} s with them: {hinted / without:.2f} times")


def _next(project: Project, folder: Path) -> float:
    """The best of a few runs."""
    words = [
        sys.executable,
        "-m",
        "fewlabels",
        "next",
        "-p",
        str(project.path),
        "--out",
        str(folder / "batch.csv"),
    ]
    times = []
    for _ in range(REPEATS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        project.release()
        (folder / "batch.csv").unlink()
    return min(times)


if __name__ == "__main__":
    main()
