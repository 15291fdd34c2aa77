import json

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, minimize
from scipy.stats import entropy

from benchmarks.logistic import logistic_regression
from fewlabels.strategies import Discriminative
from fewlabels.strategies.published.discriminative_solver import (
    Constraints,
    Curvature,
    Objective,
    ascend,
    solve_programme,
)
from fewlabels.strategies.published.logistic import Logistic


def one_hot(classes, n_classes):
    return np.arange(n_classes)[:, None] == classes


def retrained(rows, classes, mu, beta):
    """scikit-learn's probabilities, after training on the labelled rows and on each guess with weight βμ."""
    n_classes, n_rows = mu.shape
    model = logistic_regression(1 if n_classes == 2 else 0.5, solver="newton-cholesky", tol=1e-10)
    model.fit(
        np.vstack([rows[:-n_rows], *[rows[-n_rows:]] * n_classes]),
        np.concatenate([classes[:-n_rows], np.repeat(range(n_classes), n_rows)]),
        np.concatenate([np.ones(len(rows) - n_rows), beta * mu.ravel()]),
    )
    return model.predict_proba(rows)


def paper_objective(p, classes, mu, beta, alpha=1.0):
    known = len(p) - mu.shape[1]
    likelihood = sum(np.log(p[i, classes[i]]) for i in range(known))
    return likelihood + sum(
        beta * np.log(row) @ guess - alpha * (1 - guess.sum()) * entropy(row)
        for row, guess in zip(p[known:], mu.T, strict=True)
    )


def assert_feasible(mu, constraints, slack=1e-6):
    assert mu.min() >= 0
    assert mu.sum() == pytest.approx(constraints.batch_size, abs=slack)
    assert mu.sum(axis=0).max() <= 1 + slack
    assert mu.sum(axis=1).max() <= constraints.cap + slack


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_objective_retrains_as_scikit_learn_does(blobs, rng, n_classes, form):
    rows, classes = blobs(40, 5, n_classes)
    mu = rng.random((n_classes, 28)) / 8
    objective = Objective(Logistic.of(form(rows), ridge=1), one_hot(classes[:12], n_classes), alpha=0.7)
    expected = paper_objective(retrained(rows, classes, mu, 0.5), classes, mu, 0.5, alpha=0.7)
    assert objective(mu, 0.5)[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_gradient_matches_finite_differences_with_w_held_fixed(blobs, rng, n_classes):
    rows, classes = blobs(20, 4, n_classes)
    mu = rng.random((n_classes, 14)) / 4
    objective = Objective(Logistic.of(rows, ridge=1), one_hot(classes[:6], n_classes), alpha=2.0)
    p = np.exp(objective.retrained(mu, 0.5)).T
    nudges = 1e-5 * np.eye(mu.size).reshape(-1, *mu.shape)
    rises = [
        np.subtract(*(paper_objective(p, classes, at, 0.5, 2.0) for at in (mu + h, mu - h))) for h in nudges
    ]
    assert objective(mu, 0.5)[1].ravel() == pytest.approx(np.array(rises) / 2e-5, abs=1e-6)


@pytest.mark.parametrize("updates", [0, 4])
@pytest.mark.parametrize(
    "constraints",
    [
        Constraints(2, 15, 5, 0.1),
        Constraints(2, 12, 4, 0),
        Constraints(3, 10, 7, 0.5),
        Constraints(2, 5, 5, 0),
    ],
)
def test_direction_matches_a_general_solver_on_the_dense_bfgs_matrix(rng, constraints, updates):
    start = constraints.uniform()
    curvature, hessian = Curvature.identity(start.size), np.eye(start.size)
    for step in rng.normal(size=(updates, start.size)):
        change = step * rng.uniform(0.1, 5, start.size)
        curvature, bent = curvature.updated(step, change), hessian @ step
        hessian += np.outer(change, change) / (change @ step) - np.outer(bent, bent) / (bent @ step)
    gradient = 2 * rng.normal(size=start.shape) + np.arange(len(start))[:, None]
    n_classes, n_rows = start.shape
    general = minimize(
        lambda mu: (mu - start.ravel()) @ (hessian @ (mu - start.ravel()) / 2 - gradient.ravel()),
        start.ravel(),
        bounds=[(0, 1)] * start.size,
        constraints=[
            LinearConstraint(np.ones(start.size), constraints.batch_size, constraints.batch_size),
            LinearConstraint(np.tile(np.eye(n_rows), n_classes), ub=1),
            LinearConstraint(np.repeat(np.eye(n_classes), n_rows, axis=1), ub=constraints.cap),
        ],
        method="SLSQP",
        tol=1e-12,
    )
    assert solve_programme(curvature, gradient, start, constraints).ravel() == pytest.approx(
        general.x, abs=1e-3
    )


def test_an_update_without_positive_curvature_is_skipped(rng):
    step, vector = rng.normal(size=(2, 6))
    assert (Curvature.identity(6).updated(step, -step).times(vector) == vector).all()


def test_every_constraint_holds_after_rounding(rng):
    for _ in range(300):
        n_classes, n_rows = rng.integers(2, 7), rng.integers(1, 25)
        constraints = Constraints(n_classes, n_rows, rng.integers(1, n_rows + 1), rng.choice([0, 0.1, 0.4]))
        lopsided = rng.random((n_classes, n_rows)) * rng.random((n_classes, 1)) ** 4
        rows, guesses = constraints.round(lopsided)
        rounded = np.zeros(lopsided.shape)
        np.add.at(rounded, (guesses, rows), 1)
        assert_feasible(rounded, constraints, slack=0)
        assert lopsided[guesses[0], rows[0]] == lopsided.max()


def test_cap_is_the_papers_where_that_leaves_a_batch():
    assert [Constraints(2, 99, 10, epsilon).cap for epsilon in (0, 0.1, 0.2, 0.25)] == [5, 6, 7, 7]
    assert Constraints(2, 99, 5, 0).cap == 3


@pytest.mark.parametrize("n_classes", [2, 4])
def test_ascent_rises_within_the_constraints(blobs, n_classes):
    rows, classes = blobs(120, 6, n_classes)
    objective = Objective(Logistic.of(rows, ridge=1), one_hot(classes[:8], n_classes), alpha=1.0)
    constraints = Constraints(n_classes, 112, 5, 0.1)
    mu = ascend(lambda mu: objective(mu, 1.0), constraints)
    assert_feasible(mu, constraints)
    assert objective(mu, 1.0)[0] > objective(constraints.uniform(), 1.0)[0] + 1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_without_trust_in_guesses_one_pick_is_the_most_uncertain_row(pick, blobs, n_classes):
    for _ in range(10):
        rows, classes = blobs(60, 5, n_classes)
        p = retrained(rows, classes, np.zeros((n_classes, 51)), 0)
        batch = pick(Discriminative(beta=0), rows, dict(enumerate(classes[:9])), 1)
        assert batch.ids == [9 + entropy(p[9:], axis=1).argmax()]


class TestAdjustment:
    @pytest.fixture(autouse=True)
    def first_round(self, pick, blobs):
        self.rows, classes = blobs(60, 4)
        self.answers = dict(enumerate(classes[:8].tolist()))
        self.ask = lambda answers, **options: pick("discriminative", self.rows, answers, 4, **options)
        self.state = json.loads(json.dumps(self.ask(self.answers).state))
        (batch,) = self.state["guesses"]
        self.right = {row: self.answers[group["examples"][0]] for group in batch for row in group["rows"]}
        self.wrong = {row: 1 - guess for row, guess in self.right.items()}

    def beta_after(self, answers):
        return self.ask(self.answers | answers, state=self.state).state["beta"]

    def test_right_guesses_keep_full_trust(self):
        assert self.beta_after(self.right) == 1

    def test_wrong_guesses_take_the_first_beta_at_which_the_truth_does_better(self):
        for row in self.right:
            truth = self.right | {row: self.wrong[row]}
            classes = list(self.answers.values())

            def value(answers, beta, classes=classes):
                mu = np.zeros((2, 52))
                mu[list(answers.values()), np.array(list(answers)) - 8] = 1
                return paper_objective(
                    retrained(self.rows, np.r_[classes, [0] * 52], mu, beta), classes, mu, beta
                )

            better = (b for b in 0.5 ** np.arange(11) if value(truth, b) > value(self.right, b))
            assert self.beta_after(truth) == next(better, 2**-10)

    def test_answers_may_come_back_in_part(self):
        some = list(self.right)[:2]
        assert self.beta_after({row: self.right[row] for row in some}) == 1
        assert self.beta_after({row: self.wrong[row] for row in some}) < 1

    def test_guesses_outlast_many_unanswered_batches(self):
        answers, pending, state = self.answers | self.wrong, [], self.state
        for _ in range(11):
            batch = self.ask(answers, pending=pending, state=state)
            pending, state = pending + batch.ids, batch.state
        assert state["beta"] < 1
        assert len(state["guesses"]) == 11

    def test_undone_answers_no_longer_count(self):
        later = self.ask(self.answers | self.wrong, state=self.state).state
        assert later["beta"] < 1
        assert self.ask(self.answers, state=later).state["beta"] == 1

    def test_classes_may_be_renumbered_or_added(self):
        renumbered = {row: 2 - 2 * number for row, number in (self.answers | self.right).items()}
        assert self.ask(renumbered, state=self.state).state["beta"] == 1
        assert self.ask(renumbered | dict.fromkeys(self.right, 1), state=self.state).state["beta"] < 1
