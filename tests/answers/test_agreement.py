from itertools import permutations

import numpy as np
import pytest

from fewlabels.answers import MULTI_LABEL, REGRESSION, SINGLE_LABEL
from fewlabels.answers.agreement import krippendorff_alpha

KINDS = {
    SINGLE_LABEL: (lambda rng: (int(rng.integers(3)),), lambda a, b: a != b),
    MULTI_LABEL: (lambda rng: tuple(np.flatnonzero(rng.random(3) < 0.4)), lambda a, b: len({*a} ^ {*b})),
    REGRESSION: (lambda rng: (rng.normal(1e6),), lambda a, b: (a[0] - b[0]) ** 2),
}


@pytest.mark.parametrize("task", KINDS, ids=lambda task: task.name)
def test_alpha_is_one_less_the_observed_over_the_expected_disagreement_of_all_pairs(task):
    (draw, distance), rng = KINDS[task], np.random.default_rng(0)
    rows = [[draw(rng)] * 2 + [draw(rng) for _ in range(rng.integers(3))] for _ in range(30)]
    everything = [answer for row in rows for answer in row]
    observed = sum(distance(*pair) / (len(row) - 1) for row in rows for pair in permutations(row, 2))
    expected = sum(distance(*pair) for pair in permutations(everything, 2)) / (len(everything) - 1)
    assert krippendorff_alpha(rows, task) == pytest.approx(1 - observed / expected)


def test_there_is_no_alpha_where_all_answers_are_the_same():
    assert krippendorff_alpha([[(0,), (0,)]] * 3, SINGLE_LABEL) is None
