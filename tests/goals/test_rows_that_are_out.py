import numpy as np

from fewlabels import Project


def test_a_goal_names_the_random_rows_that_hold_it_back():
    rows = np.random.default_rng(0).normal(size=(1500, 6))
    project = Project.create(rows, goal="accuracy:at_least=0.95")
    while not (goal := project.status().goal).draws:
        project.tell({row: bool(rows[row, 0] > 0) for row in project.ask(20)})
    assert "is waiting" not in goal.text
    held = project.measuring(project.ask(20, "ana").ids)
    assert f"The test is waiting for {len(held)} random rows" in project.status().goal.text
