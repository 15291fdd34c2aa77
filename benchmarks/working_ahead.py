"""How much of the plain loop's saving survives when the page chooses rows before the last are answered.

    python -m benchmarks.working_ahead DATA_FOLDER RESULTS_FOLDER [--sets NAME ...] [--seeds 10]

One person answers a row every 3 seconds, and choosing takes 2. The page's own rule says when to deal and
how many. The plain loop asks for a batch only when the last is answered. Both are measured against random
rows, on the splits and with the saving of `benchmarks.labels`. Curves are kept, so a run can be resumed.
"""

import argparse
import itertools
from collections import deque
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.sets import TABLES, TEXT
from benchmarks.labels.tasks import VARIANTS, make_task
from fewlabels import Project
from fewlabels.evaluation.metrics import CLASS_METRICS
from fewlabels.simulation import labels_saved
from fewlabels.web.prefetcher import Pace

ANSWER_SECONDS, DEAL_SECONDS = 3, 2


def in_batches(project, size, strategy):
    while True:
        yield from project.ask(size, strategy=strategy).ids


def working_ahead(project):
    """A deal starts right after an answer, and knows of none that follow."""
    pace, hand = Pace(), deque()
    for now in itertools.count(0, ANSWER_SECONDS):
        if len(hand) <= pace.reserve(DEAL_SECONDS):
            hand.extend(project.ask(pace.top_up(len(hand), DEAL_SECONDS)).ids)
        yield hand.popleft()
        pace.note_answer(now)


LOOPS = {
    "random": lambda project, size: in_batches(project, size, "random"),
    "plain": lambda project, size: in_batches(project, size, "auto"),
    "page": lambda project, _size: working_ahead(project),
}


def curve(task, loop):
    project = Project.create(task.take(task.pool), classes=task.classes, seed=task.seed)
    rows, test = LOOPS[loop](project, task.batch_size), task.take(task.test)
    for round_ in range(1, task.rounds + 1):
        for id_ in itertools.islice(rows, task.batch_size):
            project.tell({id_: task.classes[task.answers[id_].argmax()]})
        probabilities = project.model().predict_proba(test)
        score = CLASS_METRICS[task.metric](task.test_truth, probabilities, project.task.chosen(probabilities))
        yield task.name, loop, task.seed, round_ * task.batch_size, score


def curves_of(task, results):
    path = results / "working-ahead" / f"{task.name}-{task.seed}.csv"
    if not path.exists():
        with cached_in(results / "embeddings"):
            points = [point for loop in LOOPS for point in curve(task, loop)]
        path.parent.mkdir(parents=True, exist_ok=True)
        columns = ["dataset", "strategy", "repeat", "labels", "score"]
        pd.DataFrame(points, columns=columns).to_csv(path, index=False)
    return pd.read_csv(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--sets", nargs="+", choices=TEXT + TABLES, default=TEXT + TABLES)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    curves = pd.concat(
        curves_of(make_task(arguments.data, VARIANTS["standard"], name, seed), arguments.results)
        for seed in range(arguments.seeds)
        for name in arguments.sets
    )
    savings = labels_saved(curves, over="random")
    print(savings.round(2))
    page, plain = 1 - 1 / savings["saving"][["page", "plain"]]
    print(f"Labels saved: plain loop {plain:.1%}, page {page:.1%}: {page / plain:.0%} kept")
    direct = np.round(labels_saved(curves, over="plain").loc["page"].to_numpy(), 2)
    print("The page's saving over the plain loop: {} ({} to {})".format(*direct))


if __name__ == "__main__":
    main()
