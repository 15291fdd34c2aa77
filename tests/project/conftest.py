import csv

import numpy as np
import pandas as pd
import pytest

from fewlabels import Project

WORDS = {
    "bug": ["crash", "error", "broken", "freezes", "stack"],
    "billing": ["invoice", "refund", "charged", "payment", "receipt"],
    "other": ["hello", "thanks", "question", "office", "weather"],
}


def make_tickets(n=90, seed=0):
    rng = np.random.default_rng(seed)
    truth = [list(WORDS)[i % 3] for i in range(n)]
    texts = [f"ticket {i} says {' '.join(rng.choice(WORDS[kind], 5))} again" for i, kind in enumerate(truth)]
    return pd.DataFrame({"text": texts}), truth


class Sheet:
    """A CSV batch, as someone edits it."""

    def __init__(self, path):
        self.path = path
        self.rows = pd.read_csv(path, dtype=str, keep_default_na=False)

    def fill(self, labels):
        self.rows["label"] = labels
        return self.save()

    def save(self, path=None):
        self.rows.to_csv(path or self.path, index=False, quoting=csv.QUOTE_MINIMAL)
        return path or self.path


@pytest.fixture
def tickets():
    return make_tickets()[0]


@pytest.fixture
def truth():
    return make_tickets()[1]


@pytest.fixture(params=["memory", "disk"])
def make(request, tmp_path, tickets):
    """Makes projects of the tickets, in memory for one run of a test and on disk for another."""
    names = (tmp_path / f"project{i}" for i in range(100))

    def make(data=tickets, **options):
        path = next(names) if request.param == "disk" else None
        return Project.create(data, path, **{"encoder": "words"} | options)

    return make


@pytest.fixture
def project(make):
    return make(classes=list(WORDS))


@pytest.fixture
def on_disk(tmp_path, tickets):
    return Project.create(tickets, tmp_path / "tickets.fewlabels", classes=list(WORDS), encoder="words")


@pytest.fixture
def sheet(tmp_path):
    """Asks for a batch as a CSV file."""
    names = (tmp_path / f"batch{i}.csv" for i in range(100))

    def sheet(project, n=4, by="ana"):
        path = next(names)
        batch = project.ask(n, by, "random", out=path)
        result = Sheet(path)
        result.ids = batch.ids
        return result

    return sheet


@pytest.fixture
def opened():
    """Opens a CSV file that is there already."""
    return Sheet
