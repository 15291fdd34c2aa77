"""The goal `best`, and the Gaussian processes behind it."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

from fewlabels import InputError, Project, simulate
from fewlabels.cli import main
from fewlabels.evaluation.metrics import top_found
from fewlabels.learning.optimisation import Hyperparameters, Posterior, Process, elliptical_slice, warped


@pytest.fixture(scope="module")
def experiments():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 1, (400, 2)).round(3), columns=["heat", "time"])
    table["solvent"] = rng.choice(["water", "ether", "oil"], len(table))
    peak = np.exp(-((table["heat"] - 0.7) ** 2 + (table["time"] - 0.3) ** 2) / 0.15)
    return table, (100 * peak * np.where(table["solvent"] == "ether", 1, 0.7)).to_numpy()


def search(project, results, rounds, fails=lambda row: False):
    asked = []
    for _ in range(rounds):
        rows = project.ask(5).ids
        project.tell({row: results[row] for row in rows if not fails(row)})
        project.skip([row for row in rows if fails(row)])
        asked += rows
    return asked


@pytest.fixture
def process():
    rng = np.random.default_rng(1)
    hyper = Hyperparameters.from_scores(rng.standard_normal(7), 1.0)
    return Process(hyper, points := rng.random((12, 3)), values := rng.standard_normal(12)), points, values


def by_inversion(hyper, points, values, candidates):
    inverse = np.linalg.inv(hyper.kernel(points, points) + hyper.noise * np.eye(len(points)))
    across = hyper.kernel(candidates, points)
    return across @ inverse @ values, hyper.kernel(candidates, candidates) - across @ inverse @ across.T


def test_a_posterior_and_a_believed_result_equal_the_textbook_formulas(process):
    process, points, values = process
    candidates = np.random.default_rng(2).random((6, 3))
    posterior = Posterior(process, candidates)
    mean, covariance = by_inversion(process.hyper, points, values, candidates)
    assert posterior.mean == pytest.approx(mean, abs=1e-6)
    assert posterior.covariance(np.arange(6)) == pytest.approx(covariance, abs=1e-6)

    posterior.expect_result(2)
    later_mean, later = by_inversion(
        process.hyper, np.vstack([points, candidates[2]]), np.append(values, mean[2]), candidates
    )
    assert posterior.mean == pytest.approx(later_mean, abs=1e-6)
    assert posterior.variance == pytest.approx(later.diagonal(), abs=1e-6)


def test_expected_improvement_equals_its_integral(process):
    posterior = Posterior(process[0], np.random.default_rng(2).random((3, 3)))
    expected = [
        stats.norm(mean, variance**0.5).expect(lambda x: x - 0.3, lb=0.3)
        for mean, variance in zip(posterior.mean, posterior.variance, strict=True)
    ]
    assert posterior.expected_improvement(0.3) == pytest.approx(expected, abs=1e-6)


def test_the_slice_sampler_finds_a_known_posterior():
    chain = elliptical_slice(lambda x: -((x[0] - 2) ** 2) / 2, np.zeros(1), 4000, np.random.default_rng(0))
    assert (np.mean(chain), np.var(chain)) == pytest.approx((1, 0.5), abs=0.08)


def test_warping_keeps_the_order_and_ignores_how_bad_a_disaster_was():
    results = np.random.default_rng(0).normal(size=20)
    assert (np.argsort(warped(results)) == np.argsort(results)).all()
    assert warped(np.where(results == results.min(), -1e9, results)) == pytest.approx(warped(results))


@pytest.mark.parametrize(("goal", "sign"), [("best", 1), ("best:direction=lowest", -1)])
def test_the_goal_best_finds_the_best_rows_and_names_the_best_so_far(experiments, goal, sign):
    table, results = experiments
    project = Project.create(table, regression=True, goal=goal)
    asked = search(project, sign * results, 8)
    assert top_found(results, np.array(asked)) >= 0.6  # random rows would find a tenth
    best = project.status().goal.best
    assert (best.id, best.result) == (results.argmax(), pytest.approx(sign * results.max()))
    assert best.chance_of_better < 0.5
    assert not {each.id for each in best.promising} & set(asked)
    assert all(each.low < each.estimate < each.high for each in best.promising)


def test_running_experiments_count_as_if_they_were_in_the_same_batch(experiments):
    table, results = experiments
    projects = [Project.create(table, regression=True, goal="best") for _ in range(2)]
    for project in projects:
        project.tell(dict(enumerate(results[:10])))
    assert projects[0].ask(6).ids == projects[1].ask(3, "ann").ids + projects[1].ask(3, "bo").ids


def test_the_goal_best_leaves_a_region_where_experiments_fail(experiments):
    table, results = experiments
    too_hot = (table["heat"] > 0.65).to_numpy()
    project = Project.create(table, regression=True, goal="best")
    asked = search(project, results, 10, too_hot.__getitem__)
    assert too_hot[asked[25:]].mean() < 0.3
    assert project.status().goal.best.result == pytest.approx(results[~too_hot].max(), rel=0.05)


def test_the_goal_best_is_met_only_when_every_row_was_tried(experiments):
    table, results = experiments
    project = Project.create(table[:15], regression=True, goal="best")
    search(project, results, 2)
    assert "no promise" in project.status().goal.text and not project.status().goal.met
    search(project, results, 1)
    assert project.status().goal.met


def test_the_goal_best_refuses_classes_and_unknown_directions(experiments):
    with pytest.raises(InputError, match="needs numbers"):
        Project.create(experiments[0], classes=["good", "bad"], goal="best")
    with pytest.raises(InputError, match="highest or lowest"):
        Project.create(experiments[0], regression=True, goal="best:direction=up")


def test_a_simulation_scores_the_goal_best_against_random_rows(experiments):
    table, results = experiments
    result = simulate(
        table, -results, "auto", None, 5, 6, 2, regression=True, goal="best:direction=lowest", progress=False
    )
    final = result.summary()["final"]
    assert result.metric == "top-found"
    assert final["auto"] > 0.4 > 0.25 > final["random"]


def test_status_and_the_report_list_the_promising_rows(experiments, tmp_path, monkeypatch):
    table, results = experiments
    monkeypatch.chdir(tmp_path)
    table.assign(result=np.where(table.index < 15, results, np.nan)).to_csv("runs.csv", index=False)

    def run(*words):
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    run("init", "runs.csv", "--regression", "--label-column", "result", "--goal", "best")
    run("report", "--out", "report.html")
    first = Project.open("runs.fewlabels").status().goal.best.promising[0]
    for text in (run("status"), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "no promise" in text
        assert str(first.id) in text.partition("chance to beat the best")[2]


def test_status_gives_the_settings_of_the_best_and_the_promising_rows(experiments):
    table, results = experiments
    project = Project.create(table, regression=True, goal="best", labels=dict(enumerate(results[:15])))
    status = project.status()

    def settings(row):
        return ", ".join(f"{name} = {cell}" for name, cell in table.loc[row].items())

    assert f"The best settings so far: {settings(results[:15].argmax())}\n" in str(status)
    assert len(status.goal.best.promising) == 5
    assert all(settings(each.id) in str(status) for each in status.goal.best.promising)
