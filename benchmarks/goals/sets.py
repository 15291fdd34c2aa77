"""The sets and settings that fewlabels and its peers share. It imports neither."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

MOST_ROWS = 6_000
AT_LEAST, RECALL, WITHIN = 0.97, 0.95, 0.02
SETS = {
    "accuracy": ("pendigits", "spambase", "satimage", "trec6"),
    "find": (
        *("nsaids", "estrogens", "triptans", "adhd"),
        *("calcium_channel_blockers", "kitchenham", "bannach_brown", "skeletal_muscle_relaxants"),
    ),
    # The first three are those on which the model is about 85% right.
    "shares": ("phoneme", "satimage", "adult", "spambase", "pendigits"),
}


def read_set(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    folder = "screening" if name in SETS["find"] else "text" if name == "trec6" else "tabular"
    rows = pd.read_csv(data / folder / f"{name}.csv.gz", keep_default_na=False, dtype={"label": str})
    rows = rows.sample(min(len(rows), MOST_ROWS), random_state=0).reset_index(drop=True)
    return rows, rows.pop("label").to_numpy(dtype=object)


def first_pair(truth: np.ndarray, seed: int) -> list[int]:
    """One relevant row and one irrelevant one."""
    rng = np.random.default_rng(seed)
    return [int(rng.choice(np.flatnonzero(truth == label))) for label in ("include", "exclude")]


def rows_to_recall(found: np.ndarray, total: int) -> int:
    """How many rows of this order are read until `RECALL` of all are found."""
    return int(np.searchsorted(np.cumsum(found), np.ceil(RECALL * total - 1e-9))) + 1


def cached(results: Path, name: str, compute: Callable[[], dict] | None = None) -> dict | None:
    path = results / "goals" / f"{name}.json"
    if compute and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text()) if path.exists() else None
