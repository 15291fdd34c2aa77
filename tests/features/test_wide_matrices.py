import numpy as np
import pytest

from fewlabels import Classifier


@pytest.mark.parametrize("width", [100, 101, 400])
def test_a_class_that_one_column_decides_is_learnt_at_any_width(width):
    rows = np.random.default_rng(0).normal(size=(800, width))
    truth = np.where(rows[:, 0] > 0, "yes", "no")
    known = [label if i < 150 else None for i, label in enumerate(truth[:500])]
    assert (Classifier().fit(rows[:500], known).predict(rows[500:]) == truth[500:]).mean() > 0.95
