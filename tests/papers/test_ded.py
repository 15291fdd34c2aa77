from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel

from fewlabels import InputError
from fewlabels.learning.kernel_matrix import ALL, kernel_matrix
from fewlabels.learning.lssvm import LeastSquaresSVM
from fewlabels.strategies import DED, TED
from fewlabels.strategies.published.ded_solvers import nonnegative_minimum, projection_steps, top_eigenpairs

SOLVERS = ["spectral", "greedy", "alternating"]


def criterion(kernel, chosen, ridge):
    """T(S), as the paper writes it."""
    s = np.eye(len(kernel))[:, list(chosen)]
    return np.trace(np.linalg.inv(ridge * np.eye(s.shape[1]) + s.T @ kernel @ s) @ s.T @ kernel @ kernel @ s)


def weighted_rows(rows, classes, n_labelled, ridge, epsilon):
    """The unlabelled yᵢvᵢ, from the least-squares SVM in its primal form."""
    centred = rows - rows.mean(axis=0)
    known, others = centred[:n_labelled], centred[n_labelled:]
    signs = 2.0 * classes[:n_labelled] - 1
    w = np.linalg.solve(known.T @ known + ridge * np.eye(rows.shape[1]), known.T @ signs)
    distances = np.abs(others @ w)
    return others / (distances + (np.median(distances) if epsilon == "median" else epsilon))[:, None]


@pytest.fixture(params=["median", 0.05])
def greedy_design(request, pick, blobs):
    """The weighted rows, those of them that `ded` chose under λ = 0.3, and the T that it reported."""
    rows, classes = blobs(40, 7)
    batch = pick(DED(0.3, "greedy", epsilon=request.param), rows, dict(enumerate(classes[:6])), 4)
    return weighted_rows(rows, classes, 6, 0.3, request.param), np.array(batch.ids) - 6, sum(batch.scores)


def test_greedy_gains_sum_to_the_criterion(greedy_design):
    rows, chosen, reported = greedy_design
    assert reported == pytest.approx(criterion(rows @ rows.T, chosen, 0.3))


def test_criterion_is_ridge_times_the_drop_in_predictive_variance(greedy_design):
    rows, chosen, reported = greedy_design

    def variance(design):
        return np.trace(rows @ np.linalg.inv(design.T @ design + 0.3 * np.eye(7)) @ rows.T)

    assert reported == pytest.approx(0.3 * (variance(rows[:0]) - variance(rows[chosen])))


def test_criterion_is_what_ridge_regression_on_the_chosen_rows_rebuilds(greedy_design):
    rows, chosen, reported = greedy_design
    design = np.vstack([rows[chosen].T, np.sqrt(0.3) * np.eye(4)])
    residuals = np.linalg.lstsq(design, np.vstack([rows.T, np.zeros((4, len(rows)))]))[1]
    assert residuals.sum() == pytest.approx(np.sum(rows**2) - reported)


@pytest.mark.parametrize("solver", SOLVERS)
def test_ted_is_ded_with_unit_weights(pick, blobs, solver):
    rows, classes = blobs(60, 9)
    answers = dict(enumerate(classes[:6]))
    ted = pick(TED(solver=solver), rows, answers, 5)
    ded = pick(DED(solver=solver, epsilon=1), rows, answers, 5, probabilities=np.full((60, 2), 0.5))
    assert ded.ids == ted.ids
    assert ded.scores == pytest.approx(ted.scores)
    assert pick(DED(solver=solver, epsilon=0.01), rows, answers, 5).ids != ted.ids


def test_no_spectral_step_lowers_the_trace(rng):
    rises = []
    for _ in range(40):
        vectors = np.linalg.qr(rng.normal(size=(200, 12)))[0]
        steps = list(projection_steps(vectors, np.arange(12)))
        rises += np.diff([trace for _, trace in steps]).tolist()
        chosen, trace = steps[-1]
        assert len(set(chosen)) == 12
        assert trace == pytest.approx(np.linalg.norm(vectors[chosen], "nuc"))  # the best over all rotations
    assert min(rises) > -1e-12
    assert max(rises) > 1e-3


@pytest.mark.parametrize(("solver", "share"), [("spectral", 0.97), ("greedy", 0.97), ("alternating", 0.93)])
def test_solvers_come_near_the_best_subset(pick, blobs, solver, share):
    shares = []
    for _ in range(40):
        rows, classes = blobs(16, 6)
        weighted = weighted_rows(rows, classes, 4, 0.01, "median")
        kernel = weighted @ weighted.T
        chosen = np.array(pick(DED(solver=solver), rows, dict(enumerate(classes[:4])), 3).ids) - 4
        best = max(criterion(kernel, subset, 0.01) for subset in combinations(range(12), 3))
        shares.append(criterion(kernel, chosen, 0.01) / best)
    assert np.mean(shares) >= share


def test_spectral_solver_ignores_the_designs_ridge(pick, blobs):
    rows, classes = blobs(80, 12)
    batches = [
        pick(DED(ridge, svm_ridge=0.01), rows, dict(enumerate(classes[:6])), 5) for ridge in (1e-4, 100)
    ]
    assert set(batches[0].ids) == set(batches[1].ids)


@pytest.mark.parametrize(("width", "form"), [(30, np.asarray), (500, np.asarray), (500, sparse.csr_matrix)])
def test_eigenpairs_match_a_full_decomposition(rng, width, form):
    rows, weights = rng.random((450, width)) * (rng.random((450, width)) < 0.1), rng.uniform(1, 3, 450)
    weighted = (rows - rows.mean(axis=0)) * weights[:, None]
    values, vectors = top_eigenpairs(kernel_matrix(form(rows)).centred().weighted(ALL, weights), 5, rng)
    true_values, true_vectors = np.linalg.eigh(weighted @ weighted.T)
    assert values == pytest.approx(true_values[-5:])
    assert np.abs(vectors.T @ true_vectors[:, -5:]) == pytest.approx(np.eye(5), abs=0.01)


def test_alternating_solvers_inner_problem_matches_a_general_solver(rng):
    left, right = rng.normal(size=(2, 90, 6))
    diagonal, pull = rng.uniform(0.1, 1, 90), rng.normal(size=90)

    def loss(beta):
        return np.sum((left.T @ np.diag(beta) @ right) ** 2) + diagonal @ beta**2 - 2 * pull @ beta

    general = minimize(loss, np.zeros(90), bounds=[(0, None)] * 90, tol=1e-12)
    assert nonnegative_minimum(left, right, diagonal, pull, np.zeros(90)) == pytest.approx(
        general.x, abs=1e-3
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_sparse_rows_and_a_users_linear_kernel_give_the_dense_batch(pick, blobs, solver):
    rows, classes = blobs(70, 25, 3)
    rows, answers = np.maximum(rows, 0), dict(enumerate(classes[:9]))
    expected = pick(DED(solver=solver), rows, answers, 5).ids
    wide = sparse.hstack([sparse.csr_matrix((70, 5000)), rows], "csr")
    assert pick(DED(solver=solver), wide, answers, 5).ids == expected
    assert pick(DED(solver=solver, kernel=lambda a, b: a @ b.T), wide, answers, 5).ids == expected


def test_rbf_kernel_matches_scikit_learns_even_far_from_zero(pick, blobs):
    rows, classes = blobs(70, 4)
    answers = dict(enumerate(classes[:8]))
    expected = pick(DED(kernel=lambda a, b: rbf_kernel(a, b, gamma=0.2)), rows, answers, 6)
    assert pick("ded:kernel=rbf,gamma=0.2", rows + 1e10, answers, 6).ids == expected.ids


def test_a_kernel_of_the_wrong_shape_is_refused(pick, blobs):
    with pytest.raises(InputError, match="20 × 20"):
        pick(TED(kernel=lambda a, b: (a * b).sum(axis=1)), blobs(20, 3)[0], {}, 2)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_papers_classifier_as_model_changes_nothing(pick, blobs, n_classes):
    rows, classes = blobs(90, 10, n_classes)
    answers = dict(enumerate(classes[:16]))
    own = pick("ded", rows, answers, 5)
    given = pick("ded", rows, answers, 5, model=LeastSquaresSVM(centre=rows.mean(axis=0)))
    assert given.ids == own.ids
    assert given.scores == pytest.approx(own.scores)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_least_squares_svm_is_ridge_regression_on_centred_rows(blobs, n_classes):
    rows, classes = blobs(50, 8, n_classes)
    names, centre = np.array(list("abc"))[classes], rows.mean(axis=0)
    ours = LeastSquaresSVM(0.5, centre).fit(sparse.csr_matrix(rows[:20]), names[:20])
    theirs = RidgeClassifier(0.5, fit_intercept=False).fit(rows[:20] - centre, names[:20])
    assert ours.decision_function(rows) == pytest.approx(theirs.decision_function(rows - centre))
    assert (ours.predict(rows) == theirs.predict(rows - centre)).all()


def test_a_batch_beyond_the_kernels_rank_is_spread(pick, rng):
    angles = np.arange(400) % 8 * np.pi / 4
    rows = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.01 * rng.normal(size=(400, 2))
    batch = pick("ted", rows, {}, 8)
    assert {row % 8 for row in batch.ids} == set(range(8))
    assert "rank" in batch.notes[0]
