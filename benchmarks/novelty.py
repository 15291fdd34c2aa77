"""How often a file with rows of unseen classes is flagged, and how often a file like the pool is.

Each run hides an eighth of a set's classes (at least one), and labels 300 random rows of the others.
Run as `python -m benchmarks.novelty DATA [--embeddings FOLDER] [--runs 30] [SET ...]`.
"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.sets import read_set
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, make_pool
from fewlabels.learning.novelty import NoveltyDetector
from fewlabels.pool import Pool

# The method was chosen on the first group.
CHOSEN_ON = ("banking77", "trec6", "sib_eng", "satimage", "pendigits", "segment")
HELD_OUT = ("newsgroups4", "sib_deu", "tweet_emotion", "cifar10", "krkopt", "shuttle", "led24")
LABELS = 300


def features_of(data: Path, name: str) -> tuple[Pool, np.ndarray]:
    rows, truth, _ = read_set(data, name)
    dataset = load_dataset(rows)
    return make_pool(dataset, Featurizer.fit(dataset)), truth.argmax(axis=1)


def run(rows: Pool, classes: np.ndarray, seed: int) -> dict[str, float]:
    rng, size = np.random.default_rng(seed), 400 if len(classes) > 1500 else 200
    counts = np.bincount(classes)
    n_hidden = max(1, len(counts) // 8)
    # The hidden classes must fill a tenth of a file, and leave a pool.
    eligible = np.flatnonzero((counts * n_hidden >= size // 10) & (counts < len(classes) / 2))
    is_hidden = np.isin(classes, rng.choice(eligible, n_hidden, replace=False))
    seen, unseen = (rng.permutation(np.flatnonzero(mask)) for mask in (~is_hidden, is_hidden))
    pool = rows.subset(seen[size:])
    detector = NoveltyDetector.fit(pool, np.arange(min(LABELS, len(pool))), seed)
    like = detector.judge(rows.subset(seen[:size]))
    mixed = detector.judge(rows.subset(np.r_[unseen[: size // 10], seen[: size - size // 10]]))
    return {
        "flagged, a tenth unseen": mixed.differs,
        "flagged, like the pool": like.differs,
        "unseen rows marked": mixed.unfamiliar[: size // 10].mean(),
        "other rows marked": mixed.unfamiliar[size // 10 :].mean(),
        "rows marked, like the pool": like.unfamiliar.mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=[*CHOSEN_ON, *HELD_OUT])
    parser.add_argument("--embeddings", type=Path, help="a folder in which to keep embeddings")
    parser.add_argument("--runs", type=int, default=30)
    arguments = parser.parse_intermixed_args()
    results = {}
    for name in arguments.sets:
        with cached_in(arguments.embeddings) if arguments.embeddings else nullcontext():
            rows, classes = features_of(arguments.data, name)
        results[name] = pd.DataFrame(run(rows, classes, seed) for seed in range(arguments.runs)).mean()
        print(name, *results[name].round(3), file=sys.stderr, flush=True)
    print(pd.DataFrame(results).T.round(3).to_string())


if __name__ == "__main__":
    main()
