"""What the model makes of hints."""

import numpy as np
import pandas as pd
import pytest

from fewlabels import Project, load_model
from fewlabels.answers import SINGLE_LABEL
from fewlabels.answers.classes import ClassList
from fewlabels.hints.prior import HintPrior
from fewlabels.hints.reading import with_hints
from fewlabels.hints.trust import NOISE, Component, fit_trust
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Pool

pytestmark = pytest.mark.filterwarnings("ignore:no row has an answer")


def labelled(project, truth, rounds):
    for _ in range(rounds):
        project.tell({row: truth[row] for row in project.ask(20).ids})
    return project.predict()["label"].to_numpy()


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    terms, codes, points = rng.normal(size=(12, 3, 2)), rng.normal(size=(12, 4)), rng.normal(size=(12, 5))
    components = [
        Component(0.7, np.array([0.5, 0.2]), np.array([[0.2, 0.1], [0.1, 0.3]]), rng.random(4)),
        Component(0.3, np.zeros(2), np.zeros((2, 2)), np.zeros(4)),
    ]
    return components, terms, codes, points @ points.T, rng.normal(size=(12, 3))


def test_one_component_is_a_gaussian_process(problem):
    (component, _), terms, codes, kernel, targets = problem
    trust = fit_trust([component], terms, codes, kernel, targets)
    flat, same_output = terms.reshape(36, 2), np.eye(3)
    of_hints = flat @ component.covariance @ flat.T + NOISE * np.kron(
        (codes * component.variances) @ codes.T, same_output
    )
    whole = of_hints + NOISE * np.kron(kernel + np.eye(12), same_output)
    mean = flat @ component.weights

    def posterior(seen):
        solved = np.linalg.solve(whole[np.ix_(seen, seen)], (targets.ravel() - mean)[seen])
        return (mean + of_hints[:, seen] @ solved).reshape(12, 3)

    assert trust.predict(terms, codes) == pytest.approx(posterior(np.arange(36)))
    for row in range(12):
        assert trust.held_out[row] == pytest.approx(posterior(np.flatnonzero(np.arange(36) // 3 != row))[row])


def test_a_held_out_guess_is_that_of_the_other_answers(problem):
    components, terms, codes, kernel, targets = problem
    held_out = fit_trust(components, terms, codes, kernel, targets).held_out
    for row in range(12):
        rest = np.arange(12) != row
        trust = fit_trust(components, terms[rest], codes[rest], kernel[np.ix_(rest, rest)], targets[rest])
        assert held_out[row] == pytest.approx(trust.predict(terms, codes)[row])


def test_an_answer_does_not_leak_into_its_own_guess():
    """The features and the hints are noise, so held-out guesses must be no better for having hints."""
    gains, classes = [], ClassList.declared(SINGLE_LABEL, ["a", "b"])
    for seed in range(20):
        rng = np.random.default_rng(seed)
        hints = pd.DataFrame({"hint": rng.integers(40, size=150), "confidence": np.nan})
        pool = Pool({"vectors": rng.normal(size=(150, 3))})
        labels = Labels(
            np.arange(75), np.eye(2, dtype=bool)[rng.integers(2, size=75)], SINGLE_LABEL, (HintPrior(),)
        )
        models = (
            Learner(each).fit(labels) for each in (pool, with_hints(pool, {"old": hints}, classes, classes))
        )
        plain, hinted = (
            (each.held_out.argmax(axis=1) == labels.classes[each.held_out_rows]).mean() for each in models
        )
        gains.append(hinted - plain)
    assert np.mean(gains) < 0.03


def test_slips_are_mended_from_few_answers(blobs):
    project = Project.create(blobs.table.assign(gpt=blobs.hints), hint_column="gpt")
    assert (labelled(project, blobs.truth, 2) == blobs.truth).mean() > (
        blobs.hints == blobs.truth
    ).mean() + 0.12


@pytest.mark.parametrize("kind", ["random", "shifted"])
def test_bad_hints_cost_little(blobs, kind):
    hints = blobs.shifted if kind == "shifted" else blobs.rng.permutation(blobs.hints)
    projects = Project.create(blobs.table.assign(h=hints), hint_column="h"), Project.create(blobs.table)
    hinted, plain = ((labelled(project, blobs.truth, 3) == blobs.truth).mean() for project in projects)
    assert hinted > plain - 0.02


def test_the_meaning_of_an_old_category_is_learnt(blobs):
    old = pd.Series(blobs.truth).map({"billing": "FIN", "bug": "ENG", "other": "MISC"})
    table = pd.DataFrame({"x": blobs.rng.normal(size=400), "old": old})
    project = Project.create(table, classes=sorted(set(blobs.truth)), hint_column="old")
    assert (labelled(project, blobs.truth, 2) == blobs.truth).mean() > 0.98
    (source,) = project.status().hints
    assert (source.unreadable, source.confusions) == (400, [])
    assert any("name no label, such as" in note and "'FIN'" in note for note in project.notes)


def test_each_source_earns_its_own_trust(blobs):
    project = Project.create(
        pd.DataFrame({"x": blobs.rng.normal(size=400)}), classes=sorted(set(blobs.truth))
    )
    project.set_hints(blobs.truth, source="good")
    project.set_hints({0: blobs.truth[0], 1: blobs.truth[1]}, source="few")
    assert (labelled(project, blobs.truth, 0) == blobs.truth).all()
    project.set_hints(blobs.rng.permutation(blobs.truth), source="noise")
    assert (labelled(project, blobs.truth, 2) == blobs.truth).mean() > 0.98


def test_hints_for_some_rows_reach_the_others(blobs):
    project = Project.create(blobs.table)
    project.set_hints(pd.Series(blobs.hints[:150]))
    assert (labelled(project, blobs.truth, 0) == blobs.truth)[150:].mean() > 0.85


def test_several_classes(blobs):
    mask = blobs.table[list("abc")].to_numpy() > 1.2
    truth, hints = (
        pd.Series([[name for name, has in zip("xyz", row, strict=True) if has] for row in each])
        for each in (mask, mask ^ (blobs.rng.random(mask.shape) < 0.08))
    )
    project = Project.create(blobs.table, multi_label=True)
    project.set_hints(hints)
    of_hints = (hints == truth).mean()
    assert (labelled(project, truth, 0) == truth).mean() >= of_hints - 0.005
    assert (labelled(project, truth, 3) == truth).mean() > of_hints + 0.1
    assert project.status().hints[0].accuracy.estimate == pytest.approx(of_hints, abs=0.1)


@pytest.mark.parametrize("scale", [1, -100])
def test_numbers(blobs, scale):
    """Half of the variance is in no feature, so only the hints can tell of it."""
    truth = 50 + blobs.table["d"].to_numpy() + blobs.rng.normal(size=400)
    hints = scale * (truth + blobs.rng.normal(0, 0.4, 400))
    project = Project.create(blobs.table.assign(h=hints), regression=True, hint_column="h")
    if scale == 1:
        assert np.square(labelled(project, truth, 0) - truth).mean() < np.square(hints - truth).mean() + 0.01
    assert np.square(labelled(project, truth, 3) - truth).mean() < 0.2
    rows = project.predict().query("label_source == 'model'")
    assert 0.8 < ((rows["low"] <= truth[rows.index]) & (truth[rows.index] <= rows["high"])).mean() < 0.99
    assert project.status().hints[0].error.estimate == pytest.approx(np.abs(hints - truth).mean(), rel=0.3)


def test_one_absurd_number_spoils_no_other_row(blobs):
    truth = blobs.table["d"].to_numpy()
    project = Project.create(blobs.table.assign(h=[1e30, *truth[1:]]), regression=True, hint_column="h")
    assert np.abs(labelled(project, truth, 0) - truth)[1:].max() < 0.5


def test_the_few_wrong_hints_of_a_large_pool_are_found():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=60_000)
    hints = truth ^ (rng.random(len(truth)) < 0.001)
    project = Project.create(rng.normal(size=(len(truth), 3)) + 4 * truth[:, None], classes=[0, 1])
    project.set_hints(hints)
    assert (hints != truth)[project.ask(20).ids].mean() > 0.7


@pytest.mark.parametrize("hinted", [0, 100])
def test_new_rows_with_no_hint_fare_as_under_a_model_without_hints(tmp_path, hinted):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(900, 20))).add_prefix("x")
    truth = np.where(table["x0"] + rng.normal(0, 0.4, 900) > 0, "high", "low")
    table["gpt"] = [*truth[: 300 + hinted], *[None] * (600 - hinted)]
    project = Project.create(table[:300], hint_column="gpt")
    plain = Project.create(table[:300], ignore=["gpt"])
    for each in (project, plain):
        each.tell(dict(enumerate(truth[:120])))
    project.model().save(tmp_path / "model")
    labels = load_model(tmp_path / "model").predict_frame(table[300:])
    right = labels["label"] == truth[300:]
    assert right.iloc[:hinted].all()
    assert (
        right.iloc[hinted:].mean()
        > (plain.model().predict(table[300:]) == truth[300:])[hinted:].mean() - 0.04
    )
    assert labels["confidence"].iloc[hinted:].mean() == pytest.approx(right.iloc[hinted:].mean(), abs=0.1)


def test_a_first_batch_of_nothing_but_wrong_hints_leaves_fewer_wrong_labels_than_before():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=1200)
    table = pd.DataFrame(rng.normal(size=(1200, 5)) + 2.5 * np.eye(5)[truth]).add_prefix("x")
    old = np.where(rng.random(1200) < 0.08, (truth + rng.integers(1, 5, 1200)) % 5, truth)
    project = Project.create(table.assign(old=old), hint_column="old", classes=list(range(5)))
    asked = project.ask(50).ids
    project.tell({row: int(truth[row]) for row in asked})
    assert np.mean(old[asked] != truth[asked]) > 0.8
    assert (project.predict()["label"] != truth).sum() < 0.75 * (old != truth).sum()


def test_the_saved_model_of_a_mended_set_learns_from_all_of_its_rows(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1600, 4))).add_prefix("x")
    truth = (table["x0"] * table["x1"] + table["x2"] / 2 + rng.normal(0, 0.2, 1600) > 0).to_numpy()
    old = truth[:800] ^ (rng.random(800) < 0.08)
    project = Project.create(table[:800].assign(old=old), hint_column="old", classes=[False, True])
    for _ in range(3):
        project.tell({row: bool(truth[row]) for row in project.ask(40).ids})
    project.model().save(tmp_path / "model")
    labels = load_model(tmp_path / "model").predict_frame(table[800:])
    accuracy = (labels["label"] == truth[800:]).mean()
    best = (
        Project.create(table[:800], labels=truth[:800]).model().predict(table[800:]) == truth[800:]
    ).mean()
    assert accuracy > best - 0.02
    assert labels["confidence"].mean() == pytest.approx(accuracy, abs=0.06)


def test_intervals_widen_for_new_rows_with_no_hint(blobs):
    truth = blobs.table["d"].to_numpy() + blobs.rng.normal(size=400)
    project = Project.create(
        blobs.table.assign(h=truth + blobs.rng.normal(0, 0.1, 400))[:200], regression=True, hint_column="h"
    )
    project.tell(dict(enumerate(truth[:100])))
    rows = project.predict(blobs.table[200:])
    assert ((rows["low"] <= truth[200:]) & (truth[200:] <= rows["high"])).mean() > 0.8
