import numpy as np
import pandas as pd
import pytest

from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, make_pool
from fewlabels.pool import dense


@pytest.fixture
def tickets():
    """Sixty rows with text, numbers, a date and categories."""
    random = np.random.default_rng(0)
    words = ["card", "refund", "login", "spät", "Größe", "café", "late,", "fee;", '"why"', "5 €"]
    return pd.DataFrame(
        {
            "body": [" ".join(random.choice(words, random.integers(4, 12))) for _ in range(60)],
            "amount": (random.random(60) * 5000).round(2),
            "items": random.integers(0, 30, 60),
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 60), "D"),
            "channel": random.choice(["mail", "phone", "web chat"], 60),
            "urgent": random.choice([True, False], 60),
        }
    )


@pytest.fixture
def features():
    """Every feature of the data, side by side, with no download."""

    def compute(data, encoder=None, **options):
        dataset = load_dataset(data, **options)
        pool = make_pool(dataset, encoder or Featurizer.fit(dataset, "words"))
        return np.hstack([dense(part) for part in pool.take(range(len(pool))).parts.values()])

    return compute


@pytest.fixture
def saved(tmp_path):
    def save(content, name="rows.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
