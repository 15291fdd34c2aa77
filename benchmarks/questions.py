"""One project with several questions against a project for each, at the same number of rows read in all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score

from benchmarks.labels.embeddings import cached_in
from fewlabels import Project

TOGETHER, APART, BATCH, MOST_ROWS = 240, 360, 20, 3000


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seeds", default=10, type=click.IntRange(1))
@click.option(
    "--clause", "clauses", multiple=True, help="Use these clauses of the contracts, not the tweets."
)
@click.option("--encoder")
def main(data: Path, cache: Path, seeds: int, clauses: tuple[str, ...], encoder: str | None) -> None:
    """Print each question's score on the rows that no project asked. CACHE keeps the embeddings."""
    if clauses:
        rows = pd.read_csv(data / "documents" / "contracts.csv.gz")
        questions: dict[str, Any] = {name: {"classes": ["no", "yes"]} for name in clauses}
    else:
        rows = pd.read_csv(data / "questions" / "airline.csv.gz").sample(MOST_ROWS, random_state=0)
        questions = {"sentiment": {}, "reason": {"only_if": {"sentiment": "negative"}}}
        for name, declared in questions.items():
            declared["classes"] = sorted(rows[name].dropna().unique())
    scores = []
    with cached_in(cache):
        for seed in range(seeds):
            options = {"seed": seed, "encoder": encoder}
            guesses = {
                "together": together(rows, questions, options),
                "apart": apart(rows, questions, options),
            }
            for name in questions:
                both = pd.DataFrame({way: each[name] for way, each in guesses.items()}).dropna()
                truth = rows[name][both.index].dropna()
                for way, guessed in both.loc[truth.index].items():
                    figures = accuracy_score(truth, guessed), f1_score(truth, guessed, average="macro")
                    scores.append((name, way, *figures))
    table = pd.DataFrame(scores, columns=["question", "way", "accuracy", "macro-F1"])
    click.echo((100 * table.groupby(["question", "way"]).agg(["mean", "sem"])).round(1).to_string())


def together(rows: pd.DataFrame, questions: Mapping[str, Any], options: Any) -> dict[str, pd.Series]:
    project = Project.create(rows[["text"]], questions=questions, **options)
    for _ in range(TOGETHER // BATCH):
        project.tell(rows.loc[project.ask(BATCH).ids, list(questions)])
    unread = rows.index.difference(project.labels().index)
    return {name: project.question(name).guess(unread)["label"] for name in questions}


def apart(rows: pd.DataFrame, questions: Mapping[str, Any], options: Any) -> dict[str, pd.Series]:
    """A conditional question gets only the rows to which the finished earlier project says it applies."""
    labels: dict[str, pd.Series] = {}
    guesses = {}
    for name, declared in questions.items():
        asked = rows
        for earlier, wanted in declared.get("only_if", {}).items():
            asked = asked[labels[earlier][asked.index] == wanted]
        project = Project.create(asked[["text"]], classes=declared["classes"], **options)
        for _ in range(APART // len(questions) // BATCH):
            project.tell(rows.loc[project.ask(BATCH).ids, name].fillna("(skip)"))
        labels[name] = project.predict()["label"]
        guesses[name] = labels[name].drop(project.history()["id"])
    return guesses


if __name__ == "__main__":
    main()
