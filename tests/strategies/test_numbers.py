import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from fewlabels import InputError, Project
from fewlabels.answers import REGRESSION
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Pool
from fewlabels.strategies import STRATEGIES, choose

FOR_NUMBERS = ["auto", "random", "ted", "ded", "coreset", "typiclust", "max-herding"]
ROWS = np.random.default_rng(0).normal(size=(300, 130)).astype(np.float32)
POOLS = {
    "table": {"columns": ROWS[:, :4]},
    "text": {"embedding": ROWS, "words": sparse.csr_matrix(ROWS * (ROWS > 1))},
    "sparse": {"vectors": sparse.csr_matrix(ROWS * (ROWS > 1))},
}


def labels_of(rows, count):
    return Labels(np.arange(count), rows[:count, :1].astype(float) ** 2, REGRESSION)


@pytest.mark.parametrize("model", [None, Ridge()])
@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize("name", FOR_NUMBERS[:4])
def test_a_batch_is_full_with_any_number_of_answers(name, kind, model):
    learner = Learner(Pool(POOLS[kind]), model)
    for count in (0, 1, 2, 40):
        assert len(set(choose(name, learner, labels_of(ROWS, count), 8).ids) - set(range(count))) == 8


@pytest.mark.parametrize("count", [0, 20])
@pytest.mark.parametrize("name", STRATEGIES)
def test_a_rule_works_on_numbers_or_says_by_name_that_it_needs_classes(name, count):
    arguments = name, Learner(Pool(POOLS["table"])), labels_of(ROWS, count), 5
    if name in FOR_NUMBERS:
        assert len(choose(*arguments).ids) == 5
    else:
        with pytest.raises(InputError, match=f"strategy {name} needs classes"):
            choose(*arguments)


def test_probabilities_are_refused():
    with pytest.raises(InputError, match=r"probabilities.* needs classes"):
        choose("auto", Learner(Pool(POOLS["table"])), labels_of(ROWS, 5), 5, probabilities=np.ones((300, 2)))


def test_dask_gives_the_batch_that_memory_gives():
    rows = np.random.default_rng(0).normal(size=(60_000, 3)).astype(np.float32)
    in_memory, on_dask = (
        choose("auto", Learner(Pool({"vectors": source})), labels_of(rows, 30), 5).ids
        for source in (rows, da.from_array(rows, chunks=(25_000, 3)))
    )
    assert in_memory == on_dask


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_rule_works_when_hints_are_all_that_is_known(name):
    table = pd.DataFrame(ROWS[:, :3]).assign(hint=np.where(ROWS[:, 0] > 0, "yes", "no"))
    assert (
        len(Project.create(table, hint_column="hint", classes=["yes", "no"]).ask(4, strategy=name).ids) == 4
    )
    if name in FOR_NUMBERS:
        numbers = Project.create(table.assign(hint=ROWS[:, 0].round(1)), hint_column="hint", regression=True)
        assert len(numbers.ask(4, strategy=name).ids) == 4
