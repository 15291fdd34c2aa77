"""Each goal through a project, as users run it."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

from fewlabels import InputError, Project, load_model, select, simulate
from fewlabels.goals import parse_goal, ranking, situation, spec_of

ACCURACY, SHARES = "accuracy:at_least=0.95", "shares:within=0.04"


def test_with_no_goal_a_batch_is_the_strategys_own(blobs):
    points, truth = blobs()
    labels = dict(enumerate(truth[:30]))
    project = Project.create(points, labels=labels, goal="learn")
    assert (project.goal, project.status().goal) == (None, None)
    assert project.ask(15).ids == select(points, labels, 15).ids


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("accurate", "no goal 'accurate'"),
        ("accuracy", "needs at_least"),
        ("accuracy:at_least=97", "such as 0.95 or 95%"),
        ("accuracy:at_least=nan", "at most 1"),
        ("accuracy:at_least=0,97", "must be a number"),
        ("accuracy:0.97", "write name=value"),
        ("accuracy:at_least=0.9,at_least=0.8", "twice"),
        ("shares:within=2", "write 0.02 or 2%"),
        ("shares:within=0.02,label=a", "no setting 'label'"),
        ("find:label=bgu", "did you mean 'bug'"),
        ({"kind": "find", "label": ["bug"]}, "one class"),
        (0.97, "a goal is text"),
    ],
)
def test_a_bad_goal_is_refused_and_leaves_no_project(spec, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        Project.create(np.eye(5), tmp_path / "p", classes=["bug", "other"], goal=spec)
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize("name", ["bug", "a, b", "x,recall=1", ' "odd" \\ ', "négatif"])
def test_any_class_name_survives_a_spec(name):
    goal = parse_goal({"kind": "find", "label": name, "recall": "90%"})
    assert (goal.label, goal.recall) == (name, 0.9)
    assert parse_goal(spec_of(goal)) == goal


@pytest.mark.parametrize("spec", [ACCURACY, "find:label=3"])
def test_goals_that_need_classes_refuse_numbers(spec):
    with pytest.raises(InputError, match="needs classes"):
        Project.create(np.eye(5), regression=True, goal=spec)


def test_accuracy_exports_the_guesses_that_were_tested(labelling, tmp_path):
    run = labelling(ACCURACY, path=tmp_path / "p", model=None)
    goal = run.finish()
    assert 0.95 <= goal.low <= run.accuracy() <= goal.high
    assert (goal.labels_left, goal.draws > 0, run.project.status().labelled < 400) == (0, True, True)
    assert json.loads(json.dumps(run.project.status().to_dict()))["goal"]["met"] is True

    tested = run.project.predict()
    guessed = tested.index[tested["label_source"] == "model"]
    # More answers change the model, but not what is exported for the other rows.
    run.answer(guessed[:250])
    reopened = Project.open(tmp_path / "p")
    assert reopened.predict().loc[guessed[250:]].equals(tested.loc[guessed[250:]])
    reopened.set_goal(None)
    assert not reopened.predict().loc[guessed[250:]].equals(tested.loc[guessed[250:]])


@pytest.mark.parametrize("form", ["matrix", "sparse", "file"])
def test_the_projects_own_rows_get_the_tested_labels_from_predict_and_a_saved_model(
    form, labelling, blobs, tmp_path
):
    points, truth = blobs(500, gap=2.5)
    data = {"matrix": points, "sparse": sparse.csr_matrix(points), "file": tmp_path / "rows.csv"}[form]
    pd.DataFrame(points, columns=list("xyz")).to_csv(tmp_path / "rows.csv", index=False, float_format="%.3f")
    run = labelling("accuracy:at_least=0.85", data, truth, model=None)
    run.finish()
    project = run.project
    run.answer(project.predict().query("label_source == 'model'").nsmallest(60, "confidence").index[::2])
    tested = project.predict()["label"].tolist()
    project.model().save(tmp_path / "m.model")
    model = load_model(tmp_path / "m.model")
    assert project.predict(data)["label"].tolist() == model.predict(data).tolist() == tested
    probabilities = model.predict_proba(data)
    assert np.take(model.classes_, probabilities.argmax(axis=1)).tolist() == tested
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    exported = project.export(probabilities=True).query("label_source == 'model'")
    likeliest = exported.filter(like="probability_").idxmax(axis=1)
    assert likeliest.tolist() == ("probability_" + exported["label"]).tolist()
    if form == "file":
        assert model.predict(pd.read_csv(data)[::-1]).tolist() == tested[::-1]
    project.set_goal(None)
    assert project.predict(data)["label"].tolist() != tested


def test_rows_that_differ_in_a_sign_or_a_symbol_are_not_duplicates(labelling):
    pairs = [
        ("balance is -{}", "balance is {}"),
        ("case {}: HER2-", "case {}: HER2"),
        ("day {} :(", "day {} :)"),
    ]
    texts = [text.format(n) for pair in pairs for n in range(1, 11) for text in pair]
    run = labelling("find:label=bad,recall=1", texts, ["bad", "fine"] * 30, encoder="words", model=None)
    assert "30 found in 60 rows read." in run.finish(10).text


def test_a_model_that_is_right_is_tested_without_more_learning(labelling, blobs):
    run = labelling("accuracy:at_least=0.97", *blobs(3000, gap=8), model=None)
    run.finish()
    assert run.project.status().labelled <= 240  # the proof alone takes about 100


def test_a_goal_that_takes_nearly_every_row_says_so_early(labelling, blobs):
    run = labelling("accuracy:at_least=0.98", *blobs(gap=0.5), model=None)
    run.step(60)
    goal = run.project.status().goal
    assert "nearly all of the 900 rows" in goal.text
    assert goal.labels_left > 650


@pytest.mark.parametrize("spec", [ACCURACY, SHARES, "find:label=c,recall=0.9"])
def test_undo_skips_and_append_withdraw_a_promise_until_it_is_earned_again(spec, labelling, blobs):
    run = labelling(spec)
    project = run.project
    run.finish()
    undone = [id_ for _ in range(2) for id_ in project.undo("ana")]
    assert not project.status().goal.met
    project.release("ana")
    assert set(project.ask(len(undone), "ana").ids) == set(undone)
    project.skip(undone, "bo")
    assert not (goal := project.status().goal).met
    assert f"Skipped rows ({len(undone)})" in goal.text
    project.unskip()
    run.answer(undone)
    assert project.status().goal.met

    points, _ = blobs(200, seed=1)
    project.append(points - 6)
    run.truth += ["c"] * 200
    assert not (goal := project.status().goal).met
    assert "appended" in goal.text
    goal = run.finish()
    if goal.kind == "accuracy":
        assert run.accuracy() >= 0.95
    elif goal.kind == "find":
        assert (project.labels() == "c").sum() >= 0.9 * run.truth.count("c")
    else:
        assert project.shares()["share"]["c"] == pytest.approx(run.truth.count("c") / 1100, abs=0.04)


@pytest.mark.parametrize("spec", [ACCURACY, SHARES, "find:label=c,recall=0.9"])
def test_a_few_appended_rows_do_not_start_the_test_again(spec, labelling, blobs):
    run = labelling(spec)
    run.finish()
    before, (points, truth) = run.project.status().labelled, blobs(25, seed=1)
    run.project.append(points)
    run.truth += truth
    run.finish(5)
    assert run.project.status().labelled <= before + 50


def test_corrections_count_in_the_test(labelling):
    run = labelling(ACCURACY)
    run.finish()
    drawn = run.project.measuring(run.project.labels().index)
    run.project.settle({id_: "a" if run.truth[id_] != "a" else "b" for id_ in drawn[::3]})
    assert not run.project.status().goal.met


def test_a_bulk_correction_never_raises_the_bound_and_a_large_one_withdraws_it(labelling):
    run = labelling(ACCURACY)
    proven, exported = run.finish().low, run.project.predict()
    guessed = exported.query("label_source == 'model' and label == 'a'").index
    run.project.settle(dict.fromkeys(guessed[:10], "b"))
    assert run.project.status().goal.met and run.project.status().goal.low == proven
    run.project.settle(dict.fromkeys(guessed[:100], "b"))
    goal = run.project.status().goal
    assert not goal.met and "a new test starts" in goal.text
    run.truth = ["b" if id_ in guessed[:100] else label for id_, label in enumerate(run.truth)]
    assert run.finish().low <= run.accuracy()


def test_finds_that_the_test_had_ruled_out_withdraw_it(labelling, blobs):
    points, truth = blobs(shares=(0.5, 0.4, 0.1), gap=5)
    run = labelling("find:label=c", points, truth)
    run.finish(10)
    unread = run.project.predict().query("label_source == 'model'").index
    run.truth = ["c" if id_ in unread[:40] else label for id_, label in enumerate(truth)]
    run.answer(unread[:30])
    goal = run.project.status().goal
    assert not goal.met and "a new test starts" in goal.text
    assert run.finish().low <= (run.project.labels() == "c").sum() / run.truth.count("c")


def test_drawn_rows_that_lapse_go_out_again_first(labelling):
    run = labelling(SHARES)
    run.until(lambda goal: goal.draws)
    lapsing = run.project.ask(5, "ana", idle_seconds=1e-9).ids
    assert run.project.measuring(lapsing) == lapsing == run.project.ask(16, "cy").ids[:5]


def test_a_merge_keeps_the_accuracy_and_a_removed_class_withdraws_it(labelling):
    run = labelling(ACCURACY)
    run.finish()
    run.project.merge_classes("c", into="b")
    run.truth = [{"c": "b"}.get(label, label) for label in run.truth]
    assert run.project.status().goal.met
    assert run.accuracy() >= 0.95
    run.project.add_class("d")
    run.project.remove_class("b")
    assert not run.project.status().goal.met
    assert "b" not in set(run.project.predict()["label"])


def test_shares_are_met_with_fewer_labels_than_a_plain_sample(labelling):
    run = labelling(SHARES)
    with pytest.raises(InputError, match="go on labelling, and the goal"):
        run.project.shares()
    run.finish()
    table, truth = run.project.shares(), pd.Series(run.truth).value_counts(normalize=True).sort_index()
    assert ((table["low"] <= truth) & (truth <= table["high"])).all()
    assert (table["high"] - table["share"]).max() <= 0.04
    assert table["share"].sum() == pytest.approx(1)
    assert run.project.status().labelled < 360  # what 1.96 standard errors of a plain sample take


def test_the_shares_of_numbers_are_their_mean(labelling, blobs):
    points, _ = blobs()
    truth = 1000 + 10 * points[:, 0] + np.random.default_rng(1).normal(size=len(points)) * 4
    run = labelling("shares:within=0.8", points, truth, regression=True, model=LinearRegression())
    goal = run.finish()
    assert goal.low <= truth.mean() <= goal.high <= goal.estimate + 0.8
    assert run.project.shares().loc["mean", "share"] == goal.estimate
    assert run.project.status().labelled < 300


@pytest.mark.parametrize("spec", ["accuracy:at_least=0.9", "shares:within=0.05", "find:label=y,recall=0.8"])
def test_goals_work_with_several_labels(spec, labelling, blobs):
    points, _ = blobs(500, gap=6)
    truth = [[name for name, value in zip("xy", row, strict=False) if value > 3] for row in points]
    run = labelling(spec, points, truth, multi_label=True, classes=["x", "y"])
    goal, having_y = run.finish(), sum("y" in labels for labels in truth)
    assert run.project.status().labelled < 350
    if goal.kind == "accuracy":
        assert run.accuracy() >= 0.9
    elif goal.kind == "find":
        assert run.project.status().classes["y"] >= 0.8 * having_y
    else:
        assert run.project.shares()["share"]["y"] == pytest.approx(having_y / 500, abs=0.05)


@pytest.mark.parametrize("spec", [ACCURACY, SHARES, "find:label=a", "find:label=never"])
@pytest.mark.parametrize("n", [3, 150])
def test_a_pool_of_one_class_ends(spec, n, labelling, blobs):
    run = labelling(spec, blobs(n)[0], ["a"] * n, model=None)
    assert run.finish().met
    assert run.accuracy() == 1


def test_find_starts_from_a_description_and_orders_the_export(labelling, studies):
    classes = {"include": "a placebo trial in children", "exclude": ""}
    run = labelling("find:label=Include,recall=0.9", *studies, classes=classes, encoder="words", model=None)
    assert [run.truth[id_] for id_ in run.step(10)] == ["include"] * 10
    total, exported = run.truth.count("include"), run.project.export()
    assert [run.truth[id_] for id_ in exported["row_id"][:30]] == ["include"] * 30
    assert exported["abstract"].tolist() == studies[0]["abstract"][exported["row_id"]].tolist()

    run.project.rename_class("include", "wanted")
    goal = run.finish(10)
    assert goal.spec == "find:label=wanted,recall=0.9"
    assert goal.curve[:2] == [(0, 0), (1, 1)]
    assert goal.curve[-1] == (run.project.status().labelled, total)
    assert goal.left[:2] == (0, 0)
    assert 0.9 <= goal.low < 1
    assert run.project.status().labelled < 300


def test_a_large_pool_of_texts_is_ranked_by_a_linear_pass_first(labelling, studies, monkeypatch):
    monkeypatch.setattr(ranking, "TEXTS_KEPT", 100)
    monkeypatch.setattr(ranking, "TEXTS_SCORED", 30)
    run = labelling("find:label=include,description=placebo trial", *studies, encoder="words", model=None)
    assert [run.truth[id_] for _ in range(3) for id_ in run.step(10)].count("include") >= 27


def test_find_starts_from_hints(labelling, studies):
    table, truth = studies
    options = {"classes": ["include", "exclude"], "encoder": "words", "model": None, "hint_column": "llm"}
    run = labelling("find:label=include", table.assign(llm=truth), truth, **options)
    assert [truth[id_] for id_ in run.step(10) + run.step(10)] == ["include"] * 20
    assert run.project.status().hints[0].accuracy is None


def test_duplicate_references_are_asked_once_and_share_the_answer(labelling, studies, tmp_path):
    table, truth = studies[0][:60].assign(doi=[f"10.1000/x{i}" for i in range(60)]), studies[1][:60]
    retyped = table[:30].assign(title=table["title"].str.upper() + ".", doi="")
    shortened = table[30:].assign(abstract="", doi="https://doi.org/" + table["doi"].str.upper())
    blank = pd.DataFrame({"title": [""] * 2, "abstract": "", "doi": ["none"] * 2})
    namesakes = pd.DataFrame({"title": "Editorial", "abstract": "", "doi": ["10.1000/a", "10.1000/b"]})
    rows = pd.concat([table, retyped, shortened, blank, namesakes], ignore_index=True)
    options = {"path": tmp_path / "p", "encoder": "words", "model": None, "use": ["title", "abstract"]}
    run = labelling("find:label=include,recall=1", rows, truth * 2 + ["exclude"] * 4, **options)
    assert run.finish(10).text.endswith(
        "besides 60 duplicates. That is all of the class include, going by the answers of ana."
    )
    assert sorted(run.project.labels().index) == [*range(60), *range(120, 124)]
    assert run.accuracy() == 1


def test_on_a_large_pool_find_looks_for_likely_rows(labelling, blobs, monkeypatch):
    monkeypatch.setattr(ranking, "ROWS_SCORED", 50)
    monkeypatch.setattr("fewlabels.learning.views.SAMPLE_SIZE", 50)
    points, truth = blobs(5000, (0.6, 0.39, 0.01), gap=4)
    labels = {at: truth[at] for at in (*range(20), truth.index("c"))}
    run = labelling("find:label=c", points, truth, labels=labels, model=None)
    assert [truth[id_] for id_ in run.step(20)].count("c") >= 16


@pytest.mark.parametrize("spec", [ACCURACY, SHARES, "find:label=c,recall=0.8"])
def test_memory_maps_and_dask_give_the_same_batches_when_drawing_ahead(
    spec, labelling, blobs, tmp_path, monkeypatch
):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr(situation, "LARGE_POOL", 100)
    points, truth = blobs()
    np.save(tmp_path / "points.npy", points)
    asked = []
    for data in (points, np.load(tmp_path / "points.npy", mmap_mode="r"), array.from_array(points, (400, 3))):
        run = labelling(spec, data, truth, labels=dict(enumerate(truth[:200])))
        run.finish(20)
        asked.append(run.project.labels().index.tolist())
    assert asked[0] == asked[1] == asked[2]


def test_a_goal_changes_a_simulation(blobs):
    points, truth = blobs(400)
    options = {"strategies": ["auto"], "rounds": 3, "repeats": 1}
    plain, finding = (simulate(points, truth, goal=goal, **options).curves for goal in (None, "find:label=c"))
    assert plain["labels"].equals(finding["labels"])
    assert not plain["score"].equals(finding["score"])
