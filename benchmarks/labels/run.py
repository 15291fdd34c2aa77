"""Runs one method on one task."""

from contextlib import nullcontext
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

from benchmarks.labels import peers
from benchmarks.labels.ablations import ABLATIONS
from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.tasks import RARE_ROWS_WANTED, Task
from fewlabels.evaluation.metrics import CLASS_METRICS

CALIBRATION_BINS = 10


class Product:
    """fewlabels as its users call it."""

    def __init__(self, task: Task, strategy: str, model: str) -> None:
        from fewlabels import Project

        model, _, encoder = model.partition("@")
        self._task, self._strategy = task, strategy
        self._classes = np.array(task.classes)
        self._project = Project.create(
            task.take(task.pool),
            classes=task.descriptions or task.classes,
            multi_label=task.multi_label,
            model=None if model in ("default", *ABLATIONS) else peers.make_model(model, task),
            encoder=encoder or None,
            seed=task.seed,
        )

    def ask(self, n: int) -> np.ndarray:
        return np.array(self._project.ask(n, strategy=self._strategy).ids)

    def tell(self, positions: np.ndarray) -> None:
        answers = {row: self._classes[self._task.answers[row]].tolist() for row in positions.tolist()}
        self._project.tell(
            {row: names if self._task.multi_label else names[0] for row, names in answers.items()}
        )

    def predict(self) -> tuple[np.ndarray, np.ndarray]:
        table = self._project.predict(self._task.take(self._task.test))
        answers = table["label"] if self._task.multi_label else ([label] for label in table["label"])
        mask = np.array([[name in answer for name in self._task.classes] for answer in answers])
        return mask, table["confidence"].to_numpy()


def run(task: Task, method: str, results: Path, score_first: bool = False) -> pd.DataFrame:
    """A row for each round. `score_first` adds a round 0, before the first answer."""
    rule, _, model = method.rpartition("+")
    with cached_in(results / "embeddings"), ABLATIONS.get(model, nullcontext)():
        player = peers.Peer(task, rule, model, results) if rule in peers.RULES else Product(task, rule, model)
        return _play(task, player, score_first) if task.rare_class is None else _search(task, player)


def _play(task: Task, player: Product | peers.Peer, score_first: bool) -> pd.DataFrame:
    rounds = []
    for number in range(0 if score_first else 1, task.rounds + 1):
        began = process_time()
        if number:
            player.tell(player.ask(task.batch_size))
        measures = _measures(task, *player.predict())
        rounds.append(
            {
                "round": number,
                "labels": number * task.batch_size,
                **measures,
                "seconds": process_time() - began,
            }
        )
    return pd.DataFrame(rounds)


def _measures(task: Task, answers: np.ndarray, confidence: np.ndarray) -> dict[str, float]:
    """The score, and the calibration of the confidence as the probability that the answer is right."""
    errors = confidence - (answers == task.test_truth).all(axis=1)
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return {
        "score": CLASS_METRICS[task.metric](task.test_truth, answers.astype(float), answers),
        "ece": np.abs(np.bincount(bins, errors)).sum() / len(errors),
        "brier": np.mean(errors**2),
    }


def _search(task: Task, player: Product | peers.Peer) -> pd.DataFrame:
    """The labels spent until enough rows of the rare class are found, and the mean for random rows."""
    is_rare = task.answers[:, task.rare_class]
    asked = np.empty(0, dtype=int)
    while is_rare[asked].sum() < RARE_ROWS_WANTED and len(asked) < task.rounds * task.batch_size:
        batch = player.ask(task.batch_size)
        player.tell(batch)
        asked = np.concatenate([asked, batch])
    hits = np.flatnonzero(is_rare[asked])[:RARE_ROWS_WANTED]
    labels = hits[-1] + 1 if len(hits) == RARE_ROWS_WANTED else len(asked)
    random_needs = RARE_ROWS_WANTED * (len(is_rare) + 1) / (is_rare.sum() + 1)
    return pd.DataFrame([{"labels": labels, "found": len(hits), "random_needs": random_needs}])
