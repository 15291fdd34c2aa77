"""Embedding texts, beside sentence-transformers with the same model and cores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.measuring import RATIO_HEADER, Clock, ratio
from fewlabels.encoders import Featurizer
from fewlabels.inputs import load

TEXTS_BY_SET = {"banking77": 2000, "sms_spam": 1000, "newsgroups4": 200}


def embedding(clock: Clock, data: Path) -> Iterator[tuple]:
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").encode
    for work in _embed, peer:
        work(["Load the model before the clock starts."])
    yield *RATIO_HEADER, "least cosine"
    for name, count in TEXTS_BY_SET.items():
        # Distinct texts, timed once, so that our cache earns nothing.
        distinct = pd.read_csv(data / "text" / f"{name}.csv.gz")["text"].str.strip().drop_duplicates()
        texts = distinct.sample(count, random_state=0).tolist()
        ours, theirs = (clock.seconds(partial(work, texts), tries=1) for work in (_embed, peer))
        cosines = (_embed(texts[:20]) * peer(texts[:20])).sum(axis=1)
        yield *ratio(f"{count:,} of {name}", ours, "sentence-transformers", theirs), f"{cosines.min():.6f}"


def _embed(texts: list[str]) -> np.ndarray:
    dataset = load(texts)
    return Featurizer.fit(dataset).transform(dataset.table, ["embedding"])["embedding"]
