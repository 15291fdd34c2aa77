"""Embedding, beside sentence-transformers and transformers with the same models and cores."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import pandas as pd

from benchmarks.labels.peer_encoders import embed_pictures, embed_texts
from benchmarks.labels.sets import read_set
from benchmarks.speed.measuring import RATIO_HEADER, Clock, ratio, shown
from fewlabels import Project
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer
from fewlabels.features import embedding as recent

TEXTS_BY_SET = {"banking77": 500, "sms_spam": 250, "newsgroups4": 40}
PICTURES = 32


def embedding(clock: Clock, data: Path) -> Iterator[tuple]:
    yield RATIO_HEADER
    recent.CACHE_BYTES = 0  # so that a second try earns nothing
    for name, count in TEXTS_BY_SET.items():
        rows = read_set(data, name)[0].drop_duplicates().sample(count, random_state=0)
        case, both = f"{count} of {name}", _ours(clock, rows, "english")
        for peer, seconds in zip(("minilm", "e5"), both, strict=True):
            yield ratio(f"{case}, {peer}", seconds, "sentence-transformers", _theirs(clock, rows, peer))
        yield ratio(f"{case}, english", sum(both), "--encoder minilm", *_ours(clock, rows, "minilm"))
    rows = read_set(data, "sib_deu")[0].head(200)
    ours, theirs = *_ours(clock, rows, "multilingual"), _theirs(clock, rows, "multilingual")
    yield ratio("200 of sib_deu, multilingual", ours, "sentence-transformers", theirs)
    rows = read_set(data, "signs")[0].head(PICTURES)
    yield ratio(
        f"{PICTURES} of signs", *_ours(clock, rows, None), "transformers", _theirs(clock, rows, "dinov2")
    )


def _ours(clock: Clock, rows: pd.DataFrame, name: str | None) -> list[float]:
    """The seconds of each pretrained model, once it is loaded."""
    featurizer = Featurizer.fit(load_dataset(rows), name)
    featurizer.transform(rows[:1])
    return [
        clock.seconds(partial(each.transform, rows), tries=2) for each in featurizer.encoders if each.cost
    ]


def _theirs(clock: Clock, rows: pd.DataFrame, name: str) -> float:
    embed, cells = embed_pictures if name == "dinov2" else embed_texts, rows.iloc[:, 0].tolist()
    embed(cells[:2], name)
    return clock.seconds(partial(embed, cells, name), tries=1)


def first_batch(clock: Clock, data: Path) -> Iterator[tuple]:
    """From a file or folder to the first batch, while the other rows are embedded in the background."""
    yield "case", "to the first batch"
    texts = read_set(data, "banking77")[0]["text"].sample(100_000, replace=True, random_state=0)
    pd.DataFrame({"text": [f"{text} (case {i})" for i, text in enumerate(texts)]}).to_csv(
        "texts.csv", index=False
    )
    Path("photos").mkdir()
    for i, source in enumerate(islice(cycle(read_set(data, "cifar10")[0]["image"]), 50_000)):
        shutil.copyfile(source, f"photos/{i}.jpg")
    for case, source in {"100,000 texts": "texts.csv", "50,000 pictures": "photos"}.items():
        with ExitStack() as background:
            seconds = clock.seconds(partial(_start, source, background), tries=1)
        yield case, shown(seconds)


def _start(source: str, background: ExitStack) -> None:
    project = Project.create(source, f"{source}.project", ["yes", "no"], prepare=False)
    background.enter_context(project.preparing_in_background())
    project.ask(10)
