import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score

from fewlabels.answers import REGRESSION
from fewlabels.learning import Labels, Learner, predict
from fewlabels.learning.gaussian_process import Covariance
from fewlabels.learning.kernels import rbf
from fewlabels.learning.members import fit_ramps, yeo_johnson
from fewlabels.learning.trees import extra_trees
from fewlabels.pool import Pool
from fewlabels.strategies import choose


def table(seed=0, n_rows=1000):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, 4)).astype(np.float32), rng.normal(size=n_rows)


def predicted(rows, values, count):
    pool = Pool({"columns": rows})
    return predict(
        Learner(pool).fit(Labels(np.arange(count), values[:count, None], REGRESSION)), pool, REGRESSION
    )


def test_trees_are_as_good_as_scikit_learns_and_leave_rows_out():
    rows, noise = table()
    values = (rows[:, 0] > 0) * rows[:, 1] + rows[:, 2] ** 2 + noise / 2
    trees = extra_trees(rows[:300], values[:300, None])
    theirs = ExtraTreesRegressor(40, random_state=0).fit(rows[:240], values[:240]).predict(rows[300:])
    ours = r2_score(values[300:], trees.predict(rows[300:]))
    assert ours > r2_score(values[300:], theirs) - 0.02
    assert r2_score(values[:300], trees.held_out) == pytest.approx(ours, abs=0.1)
    assert r2_score(noise[:300], extra_trees(rows[:300], noise[:300, None]).held_out) < 0


def test_steps_give_the_manhattan_distance_between_codes():
    rows = np.random.default_rng(0).choice([0, 1, 5], (60, 3), p=[0.9, 0.05, 0.05]).astype(np.float32)
    ramps = fit_ramps(rows)(rows)
    squared, manhattan = ((ramps[:, None] - ramps) ** 2).sum(axis=2), np.abs(rows[:, None] - rows).sum(axis=2)
    assert squared / squared.max() == pytest.approx(manhattan / manhattan.max(), abs=1e-5)


@pytest.mark.parametrize("power", [-1, 0, 0.4, 2, 3])
def test_the_power_transform_is_scipys(power):
    values = np.linspace(-3, 3, 13)
    assert yeo_johnson(values, power) == pytest.approx(stats.yeojohnson(values, power))


def test_the_posterior_covariance_follows_its_formula():
    pool = Pool({"columns": table()[0]})
    views = Learner(pool).views
    rows, known = pool.take(np.arange(8)), pool.take(np.arange(8, 20))
    a, b = views.layout(rows), views.layout(known)
    explained = rbf(a, b, 0.5) @ np.linalg.solve(rbf(b, b, 0.5) + 0.1 * np.eye(12), rbf(b, a, 0.5))
    assert Covariance(views).posterior(rows, known) == pytest.approx(rbf(a, a, 0.5) - explained, abs=2e-3)


def test_intervals_hold_nine_in_ten_after_active_selection_and_widen_with_the_noise():
    held, ratios = [], []
    for seed in range(6):
        rows, noise = table(seed)
        values = 2 * rows[:, 0] + np.sin(2 * rows[:, 1]) + noise * np.where(rows[:, 0] > 0, 1, 0.2)
        learner, asked = Learner(Pool({"columns": rows}), seed=seed), np.empty(0, int)
        for _ in range(6):
            labels = Labels(asked, values[asked, None], REGRESSION)
            asked = np.union1d(asked, choose("auto", learner, labels, 20).ids)
        got = predict(learner.fit(labels), learner.pool, REGRESSION)
        held.append(np.delete((got.low <= values) & (values <= got.high), asked).mean())
        widths = got.high - got.low
        ratios.append(widths[rows[:, 0] > 0.5].mean() / widths[rows[:, 0] < -0.5].mean())
    assert 0.85 < np.mean(held) < 0.95
    assert np.mean(ratios) > 1.5


def test_answers_that_pile_up_at_a_bound_are_not_predicted_beyond_it():
    rows, noise = table()
    values = np.maximum(rows[:, 0] + rows[:, 1] + noise / 20, 0)
    got = predicted(rows, values, 60)
    assert got.low.min() == 0
    assert r2_score(values, got.values) > 0.97


@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e60, 0), (1, 1e12)])
def test_the_units_of_the_answers_change_nothing(scale, shift):
    rows, noise = table()
    values = rows[:, 0] + noise / 3
    moved = predicted(rows, scale * values + shift, 40)
    assert (moved.values - shift) / scale == pytest.approx(predicted(rows, values, 40).values, abs=0.1)


@pytest.mark.parametrize("count", [1, 2, 5, 30])
@pytest.mark.parametrize("rows", [table()[0], np.zeros((50, 2), np.float32)])
def test_equal_answers_or_equal_rows_give_finite_intervals(rows, count):
    same, varied = (predicted(rows, values, count) for values in (np.full(50, 7.0), np.arange(50.0)))
    assert (same.values == 7).all()
    assert (same.low < same.high).all()
    assert (varied.low <= varied.values).all() and np.isfinite(varied.high).all()
