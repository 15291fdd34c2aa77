import numpy as np
import pandas as pd
import pytest

from fewlabels import Project


def hinted_project(seed, goal):
    """Three rows in ten are of the class a, and the hints are 85% right."""
    rng = np.random.default_rng(seed)
    is_a = rng.random(500) < 0.3
    truth, hints = (np.where(each, "a", "b") for each in (is_a, is_a ^ (rng.random(500) < 0.15)))
    rows = pd.DataFrame(rng.normal(size=(500, 3)) + 2.5 * is_a[:, None], columns=list("xyz"))
    project = Project.create(rows, classes=["a", "b"], goal=goal, seed=seed)
    project.set_hints(hints.tolist())
    return project, truth.tolist(), np.mean(hints == truth)


def answer(project, truth, *sizes):
    for size in sizes:
        project.tell({row: truth[row] for row in project.ask(size).ids})


def holds(figure, true):
    return figure.low <= true <= figure.high


@pytest.mark.parametrize("goal", ["learn", "accuracy:at_least=0.95", "shares:within=0.03", "find:label=a"])
def test_the_interval_for_a_sources_accuracy_mostly_holds_under_each_goal(goal):
    held = 0
    for seed in range(10):
        project, truth, true = hinted_project(seed, goal)
        answer(project, truth, 30, 60)
        if goal.startswith("find"):
            project.set_goal("learn")
            assert project.status().hints[0].accuracy is None
            project.check(50)
            answer(project, truth, 50)
        held += holds(project.status().hints[0].accuracy, true)
    assert held >= 7  # a 90% interval does worse in one of 80 such counts


def test_known_rows_of_one_class_give_no_accuracy_for_the_hints():
    project, truth, _ = hinted_project(0, "learn")
    project.tell({row: "a" for row in range(200) if truth[row] == "a"} | {truth.index("b"): "b"})
    (source,) = project.status().hints
    assert source.answered > 50 and source.accuracy is None
    assert "too one-sided" in str(source)


def test_the_interval_for_a_sources_error_mostly_holds_after_a_search_for_the_best_row():
    held = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame(rng.normal(size=(200, 2)), columns=list("xy"))
        truth = (rows["x"] + rows["y"] + 0.3 * rng.normal(size=200)).to_numpy()
        hints = truth / 2 + 0.3 * rng.normal(size=200)  # furthest off on the best rows
        project = Project.create(rows, regression=True, goal="best", seed=seed)
        project.set_hints(hints)
        answer(project, truth, 10, 30)
        assert project.status().hints[0].error is None
        project.tell({row: truth[row] for row in range(50)})
        held += holds(project.status().hints[0].error, np.abs(hints - truth).mean())
    assert held >= 7
