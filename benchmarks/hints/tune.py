"""python -m benchmarks.hints.tune DATA CACHE: halves and doubles each constant of the hints' prior.

The constants were rounded from a search of this kind. Each trial refits the model to the rows that the
defaults asked for, which makes the comparison paired and cheap.
"""

from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import pandas as pd

from benchmarks.hints.sets import REAL, TUNED, read_hinted
from benchmarks.labels.embeddings import cached_in
from fewlabels.answers import SINGLE_LABEL
from fewlabels.answers.classes import ClassList
from fewlabels.data import load_dataset
from fewlabels.hints import prior, trust
from fewlabels.learning import Labels, Learner, priors
from fewlabels.selection import encoded
from fewlabels.strategies import choose

CONSTANTS = {
    trust: ("CLASS_WEIGHTS", "OVERALL_SD", "SPLIT_SD", "TERM_SDS", "HINT_CONFUSION", "PREDICTED_CONFUSION"),
    prior: ("SMOOTH_VARIANCE", "FORESEEN_WEIGHT"),
    priors: ("FIRST_STEP", "LAST_STEP", "ANSWERS_HALFWAY", "STEP_PULL", "SELF_TRAINING_KEPT"),
}
ROUNDS_SCORED, BATCH = (1, 3, 6), 20


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("embeddings", type=click.Path(file_okay=False, path_type=Path))
@click.option("-d", "--set", "sets", multiple=True, default=(*REAL[:3], *TUNED))
@click.option("--seeds", default=3, type=click.IntRange(1))
def main(data: Path, embeddings: Path, sets: tuple[str, ...], seeds: int) -> None:
    """Print the change in points of accuracy on each set."""
    gains = {}
    for name in sets:
        task = read_hinted(data, name)
        classes = ClassList.declared(SINGLE_LABEL, sorted(set(task.truth)))
        stated = np.nan if task.confidence is None else task.confidence
        table = task.rows.assign(hint=task.hints, sure=stated)
        answers = dict(enumerate(map(classes.parse, task.truth)))
        with cached_in(embeddings):
            pool, truth, _ = encoded(
                load_dataset(table, hint_column="hint", hint_confidence="sure"), answers, classes, None, 0
            )
        gains[name] = pd.DataFrame([_gains(Learner(pool, seed=seed), truth) for seed in range(seeds)]).mean()
    click.echo((100 * pd.DataFrame(gains)).round(1).to_string())


def _gains(learner: Learner, truth: Labels) -> dict[str, float]:
    rounds = [truth.subset(np.arange(0))]
    for _ in range(max(ROUNDS_SCORED)):
        asked = choose("auto", learner, rounds[-1], BATCH).ids
        rounds.append(truth.subset(np.union1d(rounds[-1].positions, asked)))
    rows = learner.pool.take(truth.positions)

    def score() -> float:
        right = []
        for labels in (rounds[number] for number in ROUNDS_SCORED):
            right.append(learner.fit_aside(labels).scores(rows).argmax(axis=1) == truth.classes)
            right[-1][labels.positions] = True
        return float(np.mean(right))

    usual, gains = score(), {}
    for module, names in CONSTANTS.items():
        for name in names:
            for factor in (0.5, 2):
                with patch.object(module, name, np.multiply(getattr(module, name), factor)):
                    gains[f"{name} × {factor}"] = score() - usual
    return gains


if __name__ == "__main__":
    main()
