from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fewlabels import Project

WORDS = {
    "billing": "invoice charge refund payment receipt price",
    "crash": "crash freeze error restart screen update",
    "delivery": "parcel courier late tracking address door",
    "garden": "roses shovel compost seeds lawn hedge",
}
FILLERS = "please today the my again with really thanks"


def tickets_of(topics, rows_each=40, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.array(rng.permutation(np.repeat(topics, rows_each)).tolist(), dtype=object)
    words = ([*rng.choice(WORDS[each].split(), 4), *rng.choice(FILLERS.split(), 4)] for each in truth)
    return pd.DataFrame({"text": [" ".join(rng.permutation(each)) for each in words]}), truth


@pytest.fixture
def tickets(tmp_path):
    """Three topics, and a project with no classes."""
    table, truth = tickets_of(["billing", "crash", "delivery"])
    project = Project.create(table, tmp_path / "p", encoder="words")
    return SimpleNamespace(table=table, truth=truth, project=project)
