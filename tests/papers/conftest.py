import numpy as np
import pytest

from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Pool
from fewlabels.strategies import choose


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def pick():
    """Runs a strategy on a matrix, with answers as a mapping from position to class number."""

    def pick(strategy, rows, answers, n, model=None, **options):
        n_classes = max(answers.values(), default=0) + 1
        labels = Labels.from_answers(
            {row: [number] for row, number in answers.items()},
            SINGLE_LABEL,
            dict(enumerate(range(max(n_classes, 2)))),
        )
        return choose(strategy, Learner(Pool({"vectors": rows}), model), labels, n, **options)

    return pick


@pytest.fixture
def blobs(rng):
    """Rows in overlapping classes, which take turns, and their class numbers."""

    def blobs(n_rows, width, n_classes=2):
        classes = np.arange(n_rows) % n_classes
        return rng.normal(size=(n_rows, width)) + 0.6 * rng.normal(size=(n_classes, width))[classes], classes

    return blobs
