"""python -m benchmarks.themes quality|labels|new|speed|names DATA EMBEDDINGS

Compares themes with k-means and BERTopic, so all but `labels` and `new` need `pip install bertopic`.
The peers get the same sentence embeddings as the product.
"""

import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.sets import read_set
from fewlabels import Project
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer
from fewlabels.project.themes import Theme
from fewlabels.simulation import labels_saved

TUNED = ("sib_eng", "sib_deu", "trec6", "banking77")
HELD_OUT = ("newsgroups4", "airline", "sib_zho", "sib_arb")
BUDGET, BATCH, MOST_THEMES_READ, EXAMPLES_READ = 200, 20, 20, 3
APPENDED, NEW_ROWS = 160, 40
LARGE_ROWS = (10_000, 1_000_000)


@click.command()
@click.argument("part", type=click.Choice(["quality", "labels", "new", "speed", "names"]))
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("embeddings", type=click.Path(file_okay=False, path_type=Path))
@click.option("-d", "--set", "sets", multiple=True, default=TUNED + HELD_OUT)
@click.option("--seeds", default=3, type=click.IntRange(1))
def main(part: str, data: Path, embeddings: Path, sets: tuple[str, ...], seeds: int) -> None:
    runs = [(name, *_read(data, name), seed) for name in sets for seed in range(seeds)]
    with cached_in(embeddings):
        if part == "quality":
            kept = Memory(embeddings / "peer-clusters", verbose=0)
            table = pd.DataFrame([_quality(*run, kept) for run in runs]).groupby("set", sort=False).mean()
            table["gain"] = table["fewlabels"] - table[["k-means", "BERTopic, k-means"]].max(axis=1)
            table["gain, no number"] = table["fewlabels, no number"] - table["BERTopic"]
            click.echo(pd.concat([table, table.mean().to_frame("mean").T]).round(1).to_string())
        elif part == "labels":
            _report_labels(pd.DataFrame([point for run in runs for point in _curves(*run)]))
        elif part == "new":
            table = pd.DataFrame([_new_class(*run) for run in runs]).groupby("set", sort=False).mean()
            click.echo(pd.concat([table, table.mean().to_frame("mean").T]).round(2).to_string())
        elif part == "speed":
            _speed(data)
        else:
            for run in runs[::seeds]:
                _names(*run)


def _read(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    if name == "airline":
        table = pd.read_csv(data / "questions" / "airline.csv.gz").dropna(subset="reason").head(3000)
        return table[["text"]].reset_index(drop=True), table["reason"].to_numpy(object)
    rows, mask, names = read_set(data, name)
    return rows, np.array(names, object)[mask.argmax(axis=1)]


def _embedding(rows: pd.DataFrame) -> np.ndarray:
    return Featurizer.fit(load_dataset(rows)).transform(rows, ["embedding"])["embedding"]


def _bertopic(seed: int | None, **parts: Any) -> Any:
    """Its defaults, but seeded, and keeping the letters of every language."""
    from bertopic import BERTopic
    from umap import UMAP

    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
    return BERTopic(language="multilingual", umap_model=reducer, **parts)


def _assignment(themes: list[Theme], n_rows: int) -> np.ndarray:
    numbers = np.empty(n_rows, int)
    for number, theme in enumerate(themes):
        numbers[theme.ids] = number
    return numbers


def _peer_clusters(texts: list[str], embedding: np.ndarray, n: int, seed: int) -> dict[str, np.ndarray]:
    peer, k_means = _bertopic(seed), KMeans(n, n_init=10, random_state=seed)
    topics, _ = peer.fit_transform(texts, embedding)
    if -1 in topics:
        topics = peer.reduce_outliers(texts, topics, strategy="embeddings", embeddings=embedding)
    return {
        "k-means": k_means.fit_predict(embedding),
        # The same as giving BERTopic this k-means as its cluster model, without running UMAP twice.
        "BERTopic, k-means": k_means.fit_predict(peer.umap_model.embedding_),
        "BERTopic": np.array(topics),
    }


def _quality(name: str, rows: pd.DataFrame, truth: np.ndarray, seed: int, kept: Memory) -> dict[str, Any]:
    """Adjusted mutual information with the true classes, in points."""
    n, project = len(set(truth)), Project.create(rows, seed=seed)
    found = kept.cache(_peer_clusters)(rows["text"].tolist(), _embedding(rows), n, seed) | {
        "fewlabels": _assignment(project.themes(n), len(rows)),
        "fewlabels, no number": _assignment(project.themes(), len(rows)),
    }
    scores = {method: 100 * adjusted_mutual_info_score(truth, each) for method, each in found.items()}
    return {"set": name, **scores, "themes": len(project.themes())}


def _curves(name: str, rows: pd.DataFrame, truth: np.ndarray, seed: int) -> Iterator[dict[str, Any]]:
    """Every simulated user starts with no classes. The score is the share of right labels in the export."""
    for method in ("no themes", "themes", "one misnamed"):
        project = Project.create(rows, seed=seed)
        if method != "no themes":
            _name_themes(project, truth, seed if method == "one misnamed" else None)
        for labels in range(BATCH, BUDGET + 1, BATCH):
            if (missing := labels - len(project.labels())) < 0:
                score = 0.0  # still reading examples
            else:
                project.tell({row: truth[row] for row in project.ask(missing).ids})
                score = float((project.predict()["label"] == truth).mean())
            yield {"dataset": name, "strategy": method, "repeat": seed, "labels": labels, "score": score}


def _name_themes(project: Project, truth: np.ndarray, misnamed: int | None) -> None:
    """Each theme gets the commonest class of the examples read, and each of those is an answer."""
    themes = project.themes()
    themes = themes if len(themes) <= MOST_THEMES_READ else project.themes(MOST_THEMES_READ)
    names = [Counter(truth[each.examples[:EXAMPLES_READ]]).most_common(1)[0][0] for each in themes]
    if misnamed is not None:
        rng = np.random.default_rng(misnamed)
        wrong = rng.integers(len(themes))
        names[wrong] = rng.choice(sorted(set(truth) - {names[wrong]}))
    for theme, name in zip(themes, names, strict=True):
        project.accept_themes(theme, name)
    project.tell(
        {row: truth[row] for each in themes for row in each.examples[:EXAMPLES_READ]}, new_classes=True
    )


def _report_labels(curves: pd.DataFrame) -> None:
    table = 100 * curves.pivot_table("score", "dataset", ["labels", "strategy"], sort=False)[[40, 100, 200]]
    click.echo(pd.concat([table, table.mean().to_frame("mean").T]).round(1).to_string())
    for name, some in (*curves.groupby("dataset", sort=False), ("all", curves)):
        click.echo(f"{name}: saving {labels_saved(some, 'no themes').loc['themes'].round(2).tolist()}")


def _new_class(name: str, rows: pd.DataFrame, truth: np.ndarray, seed: int) -> dict[str, Any]:
    """One class is missing from the first rows. Like rows are appended, and then more with that class."""
    rng = np.random.default_rng(seed)
    held_out = rng.choice(sorted(each for each, size in Counter(truth).items() if size >= NEW_ROWS))
    like, later, first = np.split(
        rng.permutation(np.flatnonzero(truth != held_out)), [APPENDED, 2 * APPENDED]
    )
    project = Project.create(rows.iloc[first].reset_index(drop=True), seed=seed)
    project.append(rows.iloc[like].reset_index(drop=True))
    false_alarm = bool(project.themes(new=True))
    novel = rng.permutation(np.flatnonzero(truth == held_out))[:NEW_ROWS]
    ids = project.append(rows.iloc[[*later, *novel]].reset_index(drop=True))
    offered = [id_ for theme in project.themes(new=True) for id_ in theme.ids]
    right = np.isin(offered, ids[APPENDED:])
    precision = right.mean() if offered else np.nan
    found = {"offered": bool(offered), "recall": right.sum() / NEW_ROWS, "precision": precision}
    return {"set": name, "false alarm": false_alarm, **found}


def _speed(data: Path) -> None:
    """CPU seconds on embedded rows. The million are the 10,000 repeated, with noise."""
    texts = pd.read_csv(data / "text" / "banking77.csv.gz")[["text"]].head(LARGE_ROWS[0])
    embedding, rng = _embedding(texts), np.random.default_rng(0)
    many = np.tile(embedding, (LARGE_ROWS[1] // len(texts), 1))
    for start in range(0, len(many), len(texts)):
        many[start : start + len(texts)] += 0.01 * rng.standard_normal(embedding.shape, np.float32)
    _bertopic(None).fit(texts["text"].tolist()[:5000], embedding[:5000])  # so that it is compiled

    def timed(what: str, work: Any, *arguments: Any) -> None:
        start = time.process_time()
        work(*arguments)
        click.echo(f"{what}: {time.process_time() - start:.2f} s")

    timed("BERTopic, 10,000 texts", _bertopic(None).fit, texts["text"].tolist(), embedding)
    for what, rows in ("10,000 texts", texts), ("a million embeddings", many):
        (project := Project.create(rows)).prepare()
        timed(f"themes, {what}", project.themes)
        timed("  again with another number", project.themes, 12)


def _names(name: str, rows: pd.DataFrame, truth: np.ndarray, seed: int) -> None:
    """For a judge: both namings of the same themes, in an order that only the last line of a set gives."""
    from bertopic.cluster import BaseCluster
    from bertopic.dimensionality import BaseDimensionalityReduction
    from bertopic.vectorizers import ClassTfidfTransformer
    from sklearn.feature_extraction.text import CountVectorizer

    themes = Project.create(rows, seed=seed).themes(8)
    peer = _bertopic(
        seed,
        hdbscan_model=BaseCluster(),
        vectorizer_model=CountVectorizer(stop_words="english", ngram_range=(1, 2)),  # as its manual advises
        ctfidf_model=ClassTfidfTransformer(reduce_frequent_words=True),
    )
    peer.umap_model = BaseDimensionalityReduction()
    topics, _ = peer.fit_transform(rows["text"].tolist(), _embedding(rows), y=_assignment(themes, len(rows)))
    ours_first = np.random.default_rng().integers(2, size=len(themes)).tolist()
    for theme, first in zip(themes, ours_first, strict=True):
        theirs = ", ".join(word for word, _ in peer.get_topic(topics[theme.ids[0]])[:3])
        a, b = (theme.name, theirs) if first else (theirs, theme.name)
        classes = dict(Counter(truth[theme.ids]).most_common(2))
        click.echo(json.dumps({"set": name, "classes": classes, "A": a, "B": b}, ensure_ascii=False))
    click.echo(f"{name}: ours is {''.join('BA'[first] for first in ours_first)}", err=True)


if __name__ == "__main__":
    main()
