"""Goals and the report where each row has several questions, one of them with a condition."""

import numpy as np
import pytest

from fewlabels import Project

GOALS = {
    "accuracy": "accuracy:at_least=0.9",
    "shares": "shares:within=0.06",
    "find": "find:label=late,recall=0.8",
}


def tweets(goals, n=600, seed=0):
    rng = np.random.default_rng(0)
    negative, late = rng.random(n) < 0.5, rng.random(n) < 0.3
    points = rng.normal(size=(n, 2)) + 4 * np.column_stack([negative, late])
    truth = {
        "sentiment": np.where(negative, "negative", "positive"),
        "reason": np.where(negative, np.where(late, "late", "rude"), None),
    }
    questions = {
        "sentiment": {"classes": ["negative", "positive"], "goal": goals[0]},
        "reason": {"classes": ["late", "rude"], "only_if": {"sentiment": "negative"}, "goal": goals[1]},
    }
    return Project.create(points, questions=questions, seed=seed), truth


def finish(project, truth, people=("ana",)):
    while not project.status().goal.met:
        batches = project.ask_many(dict.fromkeys(people, 40 // len(people)))
        assert any(batches.values()), project.status()
        for person, batch in batches.items():
            answers = {at: {name: own[at] for name, own in truth.items() if own[at]} for at in batch}
            project.tell(answers, person)


@pytest.mark.parametrize("people", [["ana"], ["ana", "bo"]])
@pytest.mark.parametrize(
    ("first", "second"), [("shares", "accuracy"), ("accuracy", "shares"), ("accuracy", "find")]
)
def test_each_question_truly_meets_its_own_goal_from_shared_batches(first, second, people):
    project, truth = tweets([GOALS[first], GOALS[second]])
    finish(project, truth, people)
    assert project.status().labelled < 450
    for name, kind in zip(truth, (first, second), strict=True):
        question, true = project.question(name), truth[name]
        if kind == "accuracy":
            labels = question.predict()["label"]
            assert (labels == true)[labels.notna() & (true != None)].mean() >= 0.9  # noqa: E711
        elif kind == "find":
            assert (question.labels() == "late").sum() >= 0.8 * np.sum(true == "late")
        else:
            assert all(
                low <= np.mean(true == label) <= high
                for label, _, low, high in question.shares().itertuples()
            )


def test_one_report_covers_every_question_with_its_goal_and_its_labels(read_report):
    project, truth = tweets([GOALS["shares"], GOALS["accuracy"]])
    finish(project, truth)
    text, labels = read_report(project).text, project.predict()
    for name, status in project.status().questions.items():
        assert f"Question: {name}" in text and status.goal.text in text
    assert "applies only if sentiment is negative" in text
    assert f"late{(labels['reason'] == 'late').sum()}" in text
    assert "Question: sentiment" not in read_report(project.question("reason")).text
