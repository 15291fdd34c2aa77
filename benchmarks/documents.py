"""Finding clauses in contracts: labels saved, passages found, and time taken.

python -m benchmarks.documents DATA RESULTS labels
python -m benchmarks.documents DATA RESULTS speed

Each kind of clause is a yes-or-no task. A third of the contracts is never asked, and is scored by macro-F1
after each of ten rounds of 10. The peers embed every passage once, which takes about five minutes. Runs are
kept in RESULTS, and resume.
"""

import json
import resource
import tempfile
import time
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize, scale

from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.results import load, path_of, save
from fewlabels import Project
from fewlabels.answers import task_for
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, embedding, make_pool
from fewlabels.features.texts import passages
from fewlabels.learning import Labels, Learner
from fewlabels.learning.passages import PassageClues, PassageLearner
from fewlabels.pool.passages import Passages
from fewlabels.simulation import labels_saved
from fewlabels.strategies import choose

# Written before any result was seen.
DESCRIPTIONS = {
    "non_compete": "a party may not compete with the other party, or do business in a certain area or sector",
    "audit_rights": "a party has the right to audit or inspect the books, records or premises of the other "
    "party",
    "cap_on_liability": "a party's liability for damages is limited or capped at a maximum amount",
    "minimum_commitment": "a party must buy or order a minimum amount or number of units in each period",
    "covenant_not_to_sue": "a party agrees not to sue, or not to contest the validity of the other party's "
    "intellectual property",
    "ip_ownership_assignment": "intellectual property created by one party is assigned to the other party "
    "and becomes its property",
    "warranty_duration": "products or services are warranted against defects for a stated period of time",
    "revenue_profit_sharing": "a party must share revenue or profit with the other party, or pay it a "
    "percentage of sales",
}
TUNED_ON = ["non_compete", "minimum_commitment", "covenant_not_to_sue", "warranty_duration"]
ROUNDS, BATCH, SHOWN = 10, 10, 3
OURS = "fewlabels"
VARIANTS = {OURS: (True, False), "no description": (False, False), "with marks": (True, True)}
"""Whether there is a description, and whether the simulated person marks what the lawyers marked."""
PEERS = ["TF-IDF", "mean embedding", "best passage"]


class Product:
    """The product's own features, learner and strategy. The contracts are encoded once for all runs."""

    def __init__(self, contracts: pd.DataFrame) -> None:
        dataset = load_dataset(contracts["text"].tolist())
        featurizer = Featurizer.fit(dataset)
        self.contracts, self.encoder, self.pool = (
            contracts,
            featurizer.passages,
            make_pool(dataset, featurizer),
        )

    def run(self, clause: str, seed: int, variant: str) -> Iterator[dict]:
        has_description, has_marks = VARIANTS[variant]
        asked, tested = _split(len(self.contracts), seed)
        truth = (self.contracts[clause] == "yes").to_numpy()
        learner, test_rows = Learner(self.pool.subset(asked), seed=seed), self.pool.take(tested)
        descriptions = {1: self.encoder.features([DESCRIPTIONS[clause]])} if has_description else {}
        answers, marks = {}, {}

        def labels() -> Labels:
            clues = (PassageClues(descriptions, dict(marks)),)
            return Labels.from_answers(answers, task_for(False, False), {0: "no", 1: "yes"}, clues)

        known = labels()
        for _ in range(ROUNDS):
            for at in choose("auto", learner, known, BATCH).ids:
                answers[at] = (int(truth[asked[at]]),)
                if has_marks and (marked := self._marked(clause, asked[at])):
                    marks[at] = self.encoder.transform(pd.DataFrame({"text": marked[:1]}))["passages"]
            known = labels()
            guesses = learner.fit(known).probabilities(test_rows).argmax(axis=1)
            result = {"labels": len(answers), "score": f1_score(truth[tested], guesses, average="macro")}
            if len(answers) == ROUNDS * BATCH:
                scorer = learner.kept(PassageLearner).fit(known).view.scorer
                result["shown"] = np.mean([self._shows(scorer, clause, at) for at in tested[truth[tested]]])
            yield result

    def _marked(self, clause: str, row: int) -> list[str]:
        return json.loads(self.contracts[f"{clause}_evidence"][row])

    def _shows(self, scorer, clause: str, row: int) -> bool:
        """Whether one of the best passages overlaps what the lawyers marked."""
        text, spans, end = self.contracts["text"][row], [], 0
        for passage in self.encoder.split(text):
            start = text.index(passage, end)
            spans.append((start, end := start + len(passage)))
        scores = scorer(Passages.unpack(self.pool.take([row]).passages).features)[:, 0]
        marked = [(at, at + len(each)) for each in self._marked(clause, row) if (at := text.find(each)) >= 0]
        best = [spans[at] for at in np.argsort(-scores)[:SHOWN]]
        return any(start < stop and first < end for start, end in best for first, stop in marked)


class Peers:
    """Logistic regression with balanced classes and margin sampling, on three kinds of features."""

    def __init__(self, contracts: pd.DataFrame) -> None:
        self.contracts = contracts

    @cached_property
    def _words(self) -> sparse.csr_matrix:
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        return words.fit_transform(self.contracts["text"])

    @cached_property
    def _passages(self) -> tuple[np.ndarray, np.ndarray]:
        """Every passage's embedding, and where each contract's start."""
        by_row = [passages(text.strip(), 500) for text in self.contracts["text"]]
        vectors = np.vstack([embedding.embed(row, "minilm-int8") for row in by_row])
        return normalize(vectors), np.cumsum([0, *map(len, by_row[:-1])])

    def _features(self, clause: str, variant: str) -> np.ndarray | sparse.csr_matrix:
        if variant == "TF-IDF":
            return self._words
        vectors, starts = self._passages
        if variant == "mean embedding":
            return scale(normalize(np.add.reduceat(vectors, starts)).astype(float)) / 384**0.5
        likeness = vectors @ normalize(embedding.embed([DESCRIPTIONS[clause]], "minilm-int8")).T
        return scale(np.maximum.reduceat(likeness, starts).astype(float))

    def run(self, clause: str, seed: int, variant: str) -> Iterator[dict]:
        features = self._features(clause, variant)
        asked, tested = _split(len(self.contracts), seed)
        truth, known, model = (self.contracts[clause] == "yes").to_numpy(), asked[:0], None
        for _ in range(ROUNDS):
            left = asked[~np.isin(asked, known)]
            if model:
                left = left[np.argsort(np.abs(model.decision_function(features[left])))]
            known = np.append(known, left[:BATCH])
            guesses = np.full(len(tested), truth[known[0]])
            if len(set(truth[known])) > 1:
                model = LogisticRegression(C=10, class_weight="balanced", solver="liblinear")
                guesses = model.fit(features[known], truth[known]).predict(features[tested])
            yield {"labels": len(known), "score": f1_score(truth[tested], guesses, average="macro")}


def _split(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.random.default_rng(seed).permutation(n_rows)
    return order[n_rows // 3 :], order[: n_rows // 3]


@click.group(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.pass_context
def main(context: click.Context, data: Path, results: Path) -> None:
    context.obj = pd.read_csv(data / "documents" / "contracts.csv.gz"), results


@main.command()
@click.option("--seeds", default=10)
@click.option("--method", "methods", multiple=True, type=click.Choice([*VARIANTS, *PEERS]))
@click.pass_obj
def labels(given: tuple[pd.DataFrame, Path], seeds: int, methods: tuple[str, ...]) -> None:
    """Runs the methods, by default all, and prints every result that RESULTS holds."""
    contracts, results = given
    player = cache(lambda kind: kind(contracts))
    with cached_in(results / "embeddings"):
        for name, seed, clause in product(methods or [*VARIANTS, *PEERS], range(seeds), DESCRIPTIONS):
            if not (path := path_of(results, "contracts", clause, name, seed)).exists():
                save(pd.DataFrame(player(Peers if name in PEERS else Product).run(clause, seed, name)), path)
    curves = load(results, "contracts").rename(columns={"dataset": "clause"}).query("repeat < @seeds")
    for title, some in {
        "All clauses": curves,
        "Not tuned on": curves[~curves["clause"].isin(TUNED_ON)],
    }.items():
        means = some.groupby(["strategy", "repeat", "labels"], as_index=False)["score"].mean()
        click.echo(f"\n{title}\n{means.pivot_table('score', 'strategy', 'labels').round(3).to_string()}")
        for peer in means.groupby("strategy")["score"].mean().filter(PEERS).nlargest(len(PEERS)).index:
            click.echo(f"Labels saved over {peer}:\n{labels_saved(means, peer).round(2)}")
    for title, measure in {"Mean over the rounds": "score", "The clause is shown": "shown"}.items():
        table = curves.pivot_table(measure, "clause", "strategy", margins=True)
        click.echo(f"\n{title}\n{table.round(3).to_string()}")


@main.command()
@click.option("--copies", default=1, help="How many times over to take the contracts.")
@click.pass_obj
def speed(given: tuple[pd.DataFrame, Path], copies: int) -> None:
    """CPU-seconds from a folder of text files to the export, with no embeddings from an earlier run."""
    contracts, clause, truth = given[0], "audit_rights", {}
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name) / "contracts").mkdir()
        for copy in range(copies):
            for row, (text, label) in enumerate(zip(contracts["text"], contracts[clause], strict=True)):
                # Each copy starts elsewhere, so that its embeddings are not found in memory.
                (folder / f"{copy}-{row}.txt").write_text(text[7 * copy :], encoding="utf-8")
                truth[f"{copy}-{row}.txt"] = label
        times = [time.process_time()]
        project = Project.create(folder, Path(name) / "project", {"yes": DESCRIPTIONS[clause], "no": ""})
        for _ in range(ROUNDS + 1):
            batch = project.ask(BATCH)
            times.append(time.process_time())
            project.tell({row: truth[row] for row in batch.ids})
        project.export(Path(name) / "labels.csv")
        first, *rounds, export = np.diff([*times, time.process_time()])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(
        f"{len(truth):,} contracts: first batch {first:.1f} s, median round {np.median(rounds):.2f} s, "
        f"slowest round {max(rounds):.2f} s, export {export:.1f} s, peak memory {megabytes:,.0f} MB"
    )


if __name__ == "__main__":
    main()
