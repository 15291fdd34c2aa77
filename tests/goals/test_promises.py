"""Counts broken promises on pools built to fool the model. The benchmark does the same with more runs."""

import numpy as np
import pytest

from benchmarks.goals.promises import Case, awkward_team, honest, run, with_pocket
from fewlabels.goals import betting

RUNS = 60


def fooling(kind):
    """A small pool whose pocket just breaks the promise, and a goal that is cheap to test on it."""
    rng = np.random.default_rng(0)
    if kind == "accuracy":
        return "accuracy:at_least=0.9", with_pocket(honest(rng, 600, 7, (0.5, 0.5)), 80)
    if kind == "find":
        easy = honest(rng, 500, 7, (0.9, 0.1))
        return "find:label=1,recall=0.8", with_pocket(easy, easy.truth.sum() // 4 + 2)
    return "shares:within=0.05", with_pocket(honest(rng, 800, 3, (0.5, 0.5)), 48)


@pytest.mark.parametrize("kind", ["accuracy", "find", "shares"])
def test_a_promise_is_seldom_broken_with_a_hidden_pocket_and_an_awkward_team(kind):
    spec, case = fooling(kind)
    case = awkward_team(case, np.random.default_rng(1))
    broken, labels = np.array([run(spec, case, seed, 30, to_the_end=False) for seed in range(RUNS)]).T
    assert broken.sum() <= 6  # 5% of the runs would give more than that once in thirty times
    assert labels.max() < len(case.truth)


@pytest.mark.parametrize("kind", ["accuracy", "find"])
def test_those_pools_do_fool_a_test_that_asks_for_too_little(kind, monkeypatch):
    monkeypatch.setattr(betting, "ALPHA", 0.9)
    spec, case = fooling(kind)
    assert sum(run(spec, case, seed, 4, to_the_end=False)[0] for seed in range(12)) >= 3


def test_a_model_that_knows_nothing_still_ends_with_a_kept_promise():
    truth = np.arange(300) % 2
    case = Case(truth, np.full((300, 2), 0.5))
    for spec in ("accuracy:at_least=0.9", "find:label=1,recall=0.9", "shares:within=0.05"):
        broken, labels = run(spec, case, 0)
        assert not broken
        assert 150 < labels <= 300
