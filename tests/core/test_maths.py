"""Each closed form and shortcut, against the slow way to the same number."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge

from fewlabels.learning import gaussian_process, ridge, self_training
from fewlabels.learning.ensemble import SCREEN_RIDGE, _ridge_weights
from fewlabels.learning.heads import SoftmaxHead
from fewlabels.learning.kernels import Kernel, laplace, matern, nearest, rbf
from fewlabels.learning.operations import apply
from fewlabels.learning.views import randomized_svd
from fewlabels.pool import dense
from fewlabels.strategies.greedy import greedy_coverage, greedy_design_dense


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_kernels(rng, kind):
    left, right = rng.normal(size=(5, 3)), rng.normal(size=(4, 3))
    distances = cdist(left, right)
    left, right = kind(left), kind(right)
    assert rbf(left, right, 0.3) == pytest.approx(np.exp(-0.3 * distances**2))
    assert laplace(left, right, 0.3) == pytest.approx(np.exp(-0.3 * distances))
    assert matern(left, right) == pytest.approx(Matern(nu=2.5)(dense(left), dense(right)))


@pytest.mark.parametrize("n_classes", [2, 5, 40])
def test_margins(rng, n_classes):
    probabilities = rng.dirichlet(np.ones(n_classes), 50)
    ordered = np.sort(probabilities)
    assert SoftmaxHead().margins(probabilities) == pytest.approx(ordered[:, -1] - ordered[:, -2])


@pytest.mark.parametrize("n_points", [3, 17, 500])
def test_nearest_neighbours_are_exact(rng, n_points):
    rows, points = rng.normal(size=(300, 4)), rng.normal(size=(n_points, 4))
    k = min(8, n_points)
    found = nearest(rows.astype(np.float32), points.astype(np.float32), k)
    assert np.array_equal(np.sort(found), np.sort(cdist(rows, points).argsort()[:, :k]))


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_main_directions_keep_the_distances_of_low_rank_rows(rng, kind):
    rows = (rng.normal(size=(80, 4)) @ rng.normal(size=(4, 50))).astype(np.float32)
    reduced = randomized_svd(kind(rows), 10, rng)(kind(rows))
    assert reduced.shape == (80, 10)
    assert cdist(reduced, reduced) == pytest.approx(cdist(rows, rows), rel=1e-2, abs=1e-2)


@pytest.mark.parametrize("n_basis", [30, 12])
def test_left_out_predictions_equal_refitting_without_the_row(rng, monkeypatch, n_basis):
    monkeypatch.setattr(ridge, "RIDGE_FACTORS", [1])
    monkeypatch.setattr(ridge, "basis_size", lambda _: n_basis)
    rows, targets = rng.normal(size=(30, 4)), rng.normal(size=(30, 2))
    fitted = ridge.kernel_ridge(Kernel("rbf", 0.5), 0.1, rows, targets)
    columns = np.exp(-0.5 * cdist(rows, rows[:n_basis]) ** 2) + ridge.INTERCEPT_VARIANCE

    def weights(kept):
        penalty = 0.1 * columns[:n_basis] + (n_basis < 30) * ridge.JITTER * np.eye(n_basis)
        return np.linalg.solve(columns[kept].T @ columns[kept] + penalty, columns[kept].T @ targets[kept])

    assert fitted.predict(rows) == pytest.approx(columns @ weights(slice(None)), abs=2e-3)
    for row in range(n_basis):
        assert fitted.held_out[row] == pytest.approx(columns[row] @ weights(np.arange(30) != row), abs=2e-3)


@pytest.mark.parametrize("penalty", [0.02, 1e-5])
def test_a_large_system_is_solved_as_exactly_as_its_predictions_need(rng, penalty):
    rows, targets = rng.normal(size=(900, 3)) / 2, rng.normal(size=(900, 1))
    gram = rbf(rows, rows, 0.5) + ridge.INTERCEPT_VARIANCE
    fitted = ridge.kernel_ridge(Kernel("rbf", 0.5), penalty, rows, targets, factors=[1])
    inverse = np.linalg.inv(gram + penalty * np.eye(900))
    assert fitted.held_out == pytest.approx(
        targets - inverse @ targets / inverse.diagonal()[:, None], abs=0.02
    )


def test_an_indefinite_kernel_still_gives_an_inverse():
    inverse, _ = ridge.inverse_and_log_determinant(np.array([[1.0, 1.5], [1.5, 1.0]]), 0.01)
    assert np.linalg.eigvalsh(inverse).min() > 0


def test_the_evidence_is_the_normal_density_and_its_gradient_agrees_with_finite_differences(rng):
    rows, targets = rng.normal(size=(25, 4)), rng.normal(size=(25, 1))
    evidence, logs = gaussian_process.Evidence(rows, targets), rng.normal(size=(2, 7)) / 2

    def by_density(logs):
        gram = Matern(np.exp(-(logs[0] + logs[3:]) / 2), nu=2.5)(rows) + ridge.INTERCEPT_VARIANCE
        gram += np.exp(logs[1]) * rows @ rows.T + np.exp(logs[2]) * np.eye(25)
        centred = targets[:, 0] - targets.mean()
        amplitude = centred @ np.linalg.solve(gram, centred) / 25
        return -multivariate_normal(cov=amplitude * gram).logpdf(centred)

    losses = [evidence.loss(each)[0] for each in logs]
    assert np.diff(losses) == pytest.approx(np.diff([by_density(each) for each in logs]), abs=1e-3)
    assert evidence.loss(logs[0])[1] == pytest.approx(approx_fprime(logs[0], by_density, 1e-6), abs=2e-3)


def test_the_column_that_decides_gets_the_largest_scale(rng):
    rows = rng.normal(size=(80, 12)) / 12**0.5
    targets = np.eye(2)[(rows[:, 7] > 0).astype(int)]
    scales = gaussian_process.fit_kernel(rows, targets, gaussian_process.FOR_CLASSES)[0].scales
    assert scales[7] > 3 * np.delete(scales, 7).max()


@pytest.mark.parametrize("shared_covariance", [True, False])
def test_discriminants_are_gaussian_posteriors(rng, shared_covariance):
    classes = rng.integers(3, size=300)
    rows = (rng.normal(size=(300, 3)) * (1 + classes[:, None]) + classes[:, None]).astype(np.float32)
    soft = np.eye(3, dtype=np.float32)[classes]
    covariances = [np.cov(rows[classes == c].T, bias=True) for c in range(3)]
    pooled = np.average(covariances, axis=0, weights=soft.sum(axis=0))
    if shared_covariance:
        logits = apply(self_training.linear_discriminant(rows, rows.T.astype(float) @ rows / 300, soft), rows)
        covariances, shrinkage = [pooled] * 3, self_training.LINEAR_SHRINKAGE
    else:
        logits = (
            apply(self_training.quadratic_discriminant(rows, soft), rows)
            * self_training.QUADRATIC_TEMPERATURE
        )
        shrinkage = self_training.QUADRATIC_SHRINKAGE
    extra = shrinkage * np.trace(pooled) / 3 * np.eye(3)
    expected = np.log(soft.mean(axis=0)) + np.column_stack(
        [
            multivariate_normal(rows[classes == c].mean(0), covariances[c] + extra).logpdf(rows)
            for c in range(3)
        ]
    )
    assert np.diff(logits) == pytest.approx(np.diff(expected), abs=2e-3)


def test_greedy_design_takes_the_best_row_at_each_step(rng):
    rows = rng.normal(size=(15, 3))
    kernel = rbf(rows, rows, 0.4)

    def objective(chosen):
        columns = kernel[:, chosen]
        return np.trace(np.linalg.solve(0.2 * np.eye(len(chosen)) + columns[chosen], columns.T @ columns))

    expected = []
    for _ in range(6):
        expected.append(max(set(range(15)) - set(expected), key=lambda row: objective([*expected, row])))
    chosen, gains = greedy_design_dense(kernel, 6, 0.2)
    assert chosen.tolist() == expected
    assert gains.sum() == pytest.approx(objective(expected))


def test_lazy_greedy_coverage_takes_the_best_row_at_each_step(rng):
    similarity, weights, covered = rng.random((20, 30)), rng.random(30), rng.random(30) / 2
    chosen, _ = greedy_coverage(similarity, weights, covered, 5)
    for row in chosen:
        assert row == (np.maximum(similarity - covered, 0) @ weights).argmax()
        covered = np.maximum(covered, similarity[row])


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_the_screen_is_ridge_regression_whichever_way_it_is_solved(shape):
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=shape), rng.normal(size=(shape[0], 3))
    expected = Ridge(SCREEN_RIDGE * (rows**2).sum(axis=1).mean(), fit_intercept=False).fit(rows, targets)
    assert np.allclose(_ridge_weights(rows, targets), expected.coef_.T)
