"""Shares for each region and wave, with survey weights, through a project and the commands."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fewlabels import InputError, Project

REGIONS = {"north": (500, 0.2), "south": (400, 0.6), "isles": (20, 0.5)}


def survey(regions=REGIONS, seed=0, month=1):
    """Each region has a size and a share of `yes`. Those who say yes have three times the weight."""
    rng = np.random.default_rng(seed)
    names = rng.permutation(np.repeat(list(regions), [size for size, _ in regions.values()]))
    says_yes = rng.random(len(names)) < [regions[name][1] for name in names]
    rows = pd.DataFrame(
        {
            "x": rng.normal(size=len(names)) + 2.5 * says_yes,
            "region": names,
            "created": [f"2024-{month:02}-{day:02}" for day in rng.integers(1, 29, len(names))],
            "weight": np.where(says_yes, 1.5, 0.5),
        }
    )
    return rows, np.where(says_yes, "yes", "no")


def start(labelling, goal, rows, truth, **options):
    ignore = ["region", "created"] + ["weight"] * ("weight_column" not in options)
    return labelling(goal, rows, truth.tolist(), ignore=ignore, **options)


def holds(line, truth):
    return line["low"] - 1e-9 <= truth <= line["high"] + 1e-9


def test_a_goal_by_region_is_met_in_each_and_their_difference_has_an_interval(labelling):
    rows, truth = survey()
    run = start(labelling, "shares:within=0.07,by=Region", rows, truth)
    assert "in each group by region" in run.finish().text
    table, true = run.project.shares(by="region"), pd.Series(truth == "yes").groupby(rows["region"]).mean()
    assert table.index.names == ["region", "label"]
    assert all(holds(table.loc[region, "yes"], true[region]) for region in REGIONS)
    assert (table["high"] - table["share"]).max() <= 0.07
    difference = run.project.shares("region", ("south", "north")).loc["yes"]
    assert holds(difference, true["south"] - true["north"]) and difference["low"] > 0.2
    assert run.project.status().labelled < 400


def test_a_group_with_hardly_any_random_rows_gets_a_wide_interval(labelling):
    rows, truth = survey()
    run = start(labelling, None, rows, truth)
    run.step(40)
    run.answer(run.project.check(80).ids)
    widths = run.project.shares(by="region").xs("yes", level="label").eval("high - low")
    assert widths["isles"] > 0.6 > 0.3 > widths["north"]


def test_a_new_wave_costs_only_its_own_labels_and_has_its_own_share(labelling, read_report):
    rows, truth = survey({"north": (700, 0.42)})
    run = start(labelling, "shares:within=0.06,by=created:month", rows, truth)
    run.finish()
    before, first = set(run.project.labels().index), run.project.shares(by="file").loc["1"]
    wave, its_truth = survey({"north": (700, 0.6)}, seed=1, month=2)
    new = run.project.append(wave)
    run.truth += its_truth.tolist()
    assert "met in 1 of 2 groups" in run.project.status().goal.text
    assert run.project.shares(by="file").loc["2", "yes"][["low", "high"]].tolist() == [0, 1]
    assert run.project.shares(by="file").loc["2", "share"].isna().all()
    assert run.project.shares("file", (2, 1))["difference"].isna().all()
    assert "50% of the rows" in run.project.shares().attrs["note"]
    assert "yes2unknown0% to 100%" in read_report(run.project, by="file").text
    run.finish()
    assert set(run.project.labels().index) - before <= set(new)
    assert holds(run.project.shares(by="created:month").loc["2024-02", "yes"], np.mean(its_truth == "yes"))
    pd.testing.assert_frame_equal(run.project.shares(by="file").loc["1"], first)


def test_weights_count_in_the_shares_of_all_rows_and_of_each_group(labelling):
    rows, truth = survey()
    run = start(labelling, "shares:within=0.05", rows, truth, weight_column="Weight")
    run.finish()
    assert holds(run.project.shares().loc["yes"], np.average(truth == "yes", weights=rows["weight"]))
    run.answer(range(len(rows)))
    north = rows["region"] == "north"
    exact = np.average(truth[north] == "yes", weights=rows["weight"][north])
    assert run.project.shares(by="region").loc["north", "yes"].tolist() == pytest.approx([exact] * 3)


def test_weights_reach_no_model_and_new_rows_may_lack_them():
    rows, truth = survey()
    rows, seen = rows[["x", "weight"]], set()
    spy = make_pipeline(FunctionTransformer(lambda table: seen.update(table) or table), GaussianNB())
    for model in (None, spy):
        project = Project.create(
            rows, labels=dict(enumerate(truth[:60])), weight_column="weight", model=model
        )
        assert ("weight", "weight") in [column[:2] for column in project.columns]
        assert project.predict(rows[["x"]]).equals(project.predict(rows.assign(weight="unknown")))
    assert seen == {"x"}
    with pytest.raises(InputError, match="lack 'weight'"):
        project.append(rows[["x"]])
    with pytest.raises(InputError, match="new project"):
        project.set_columns(use=["weight"])


@pytest.mark.parametrize(
    ("weights", "problem"),
    [
        (["1", "", "2"], "first in row 2, which is blank"),
        (["1", "2", "-1"], "which is '-1'"),
        (["1", "heavy", "2"], "which is 'heavy'"),
        (["0", "0", "0"], "every weight"),
    ],
)
def test_unusable_weights_are_refused_with_their_row(weights, problem):
    with pytest.raises(InputError, match=problem):
        Project.create(pd.DataFrame({"x": [3.5, 1.2, 2.8], "w": weights}), weight_column="w")


def test_each_waves_weights_are_read_with_its_own_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("x;w;label\n3;0,500;yes\n1;1,500;no\n")
    (tmp_path / "b.csv").write_text("x,w,label\n4,0.875,yes\n2,1.125,no\n")
    project = Project.create(tmp_path / "a.csv", weight_column="w", use=["x"])
    project.append(tmp_path / "b.csv")
    project.append(pd.DataFrame({"x": [5, 0], "w": [1.125, 2.875], "label": ["yes", "no"]}))
    assert project.shares().loc["yes", "share"] == pytest.approx((0.5 + 0.875 + 1.125) / 8)


def test_numbers_have_a_mean_in_each_group(labelling):
    rows, _ = survey()
    truth = 50 + 10 * rows["x"] + np.random.default_rng(1).normal(size=len(rows)) * 3
    run = start(
        labelling, "shares:within=1,by=region", rows, truth, regression=True, model=LinearRegression()
    )
    run.finish()
    table = run.project.shares(by="region")
    assert all(
        holds(table.loc[name, "mean"], mean) for name, mean in truth.groupby(rows["region"]).mean().items()
    )
    assert run.project.status().labelled < 300


@pytest.mark.parametrize(
    ("by", "difference", "problem"),
    [
        ("county", None, "no column 'county'"),
        ("created:decade", None, "as in created:month"),
        ("region:month", None, "holds no dates"),
        ("x", None, "the most is 500"),
        (None, ("north", "south"), "by which column"),
        ("region", ("north", "north"), "two different ones"),
        ("region", ("north", "west"), "no group 'west'"),
    ],
)
def test_groups_that_do_not_exist_are_refused_by_name(by, difference, problem):
    rows, truth = survey()
    with pytest.raises(InputError, match=problem):
        Project.create(rows, labels=truth).shares(by, difference)


def test_the_commands_give_weighted_shares_by_group_and_their_difference(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, truth = survey()
    rows.assign(label=truth).to_csv("survey.csv", index=False)
    command("init", "survey.csv", "--weight-column", "weight")
    weights = rows["weight"].groupby([rows["region"], truth]).sum()
    true = weights / weights.groupby("region").sum()
    printed = json.loads(command("shares", "--by", "region", "--json"))
    assert {(each["group"], each["label"]): each["share"] for each in printed} == pytest.approx(
        true.to_dict()
    )
    assert command("shares", "--by", "created:week").splitlines()[1].split()[:2] == ["2024-W01", "no"]
    line = command("shares", "--by", "region", "--difference", "north", "south").splitlines()[2].split()
    assert line[:2] == ["yes", f"{true['north', 'yes'] - true['south', 'yes']:.1%}"]


def test_the_report_gives_each_wave_and_the_latest_change(labelling, read_report):
    (rows, truth), (wave, its_truth) = survey(), survey({"<b>south</b>": (300, 0.8)}, seed=1, month=2)
    rows, truth = pd.concat([rows, wave], ignore_index=True), np.append(truth, its_truth)
    run = start(labelling, "shares:within=0.1,by=created:month", rows, truth, weight_column="weight")
    run.finish()
    text = read_report(run.project).text
    change = run.project.shares("created:month", ("2024-02", "2024-01")).loc["yes", "difference"]
    assert "2024-02 less 2024-01" in text and f"yes{100 * round(change, 3):g}%" in text
    assert "survey weight" in text and "not how the rows were sampled" in text
    page = read_report(run.project, by="region")
    assert "yes<b>south</b>" in page.text and "b" not in page.tags
    assert "2024-02 less 2024-01" in page.text


def test_a_goal_by_wave_and_region_gives_each_regions_change(labelling):
    rows, truth = survey({"north": (200, 0.2), "south, east": (200, 0.6)})
    run = start(labelling, "shares:within=0.12,by=file,region", rows, truth)
    run.finish()
    wave, its_truth = survey({"north": (200, 0.7)}, seed=1, month=2)
    run.project.append(wave)
    run.truth += its_truth.tolist()
    assert "met in 2 of 3 groups" in run.project.status().goal.text
    run.finish()
    assert run.project.shares("file,region").index.unique(0).tolist() == [
        "1, north",
        '1, "south, east"',
        "2, north",
    ]
    true = np.mean(its_truth == "yes") - np.mean(truth[rows["region"] == "north"] == "yes")
    for by, pair in (
        ("file,region", ("2,north", "1,north")),
        (["created:month", "Region"], ("2024-02, north", "2024-01, north")),
    ):
        change = run.project.shares(by, pair).loc["yes"]
        assert holds(change, true) and change["low"] > 0.2


def test_shares_before_the_goals_first_random_rows_do_not_say_to_set_the_goal(labelling):
    run = start(labelling, "shares:within=0.05", *survey())
    run.step(10)
    with pytest.raises(InputError, match="answered: go on labelling"):
        run.project.shares()


def test_the_report_says_how_right_the_hints_were(read_report):
    rows, truth = survey({"north": (200, 0.4)})
    rows = rows[["x"]].assign(gpt=np.where(rows.index % 5, truth, "no"))
    project = Project.create(rows, classes=["yes", "no"], hint_column="gpt")
    project.tell(dict(enumerate(truth[:60])))
    text = read_report(project).text
    assert "Hints from gpt: 200 hints" in text and "said 'no' instead of 'yes'" in text
    project.set_hints(dict.fromkeys(range(40), "She writes of her illness"), source="gpt")
    assert "illness" in str(project.status()) and "illness" not in read_report(project).text
