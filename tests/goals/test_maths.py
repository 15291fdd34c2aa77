"""The test and the estimator, against sums over every sample that could be drawn."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from fewlabels.answers import SINGLE_LABEL
from fewlabels.goals import Situation
from fewlabels.goals.betting import ALPHA, HitTest, alpha_of
from fewlabels.goals.decay import Decay
from fewlabels.goals.estimation import Estimator, joint_margins
from fewlabels.goals.planning import Risks, plan
from fewlabels.goals.rounds import Bet, Draws, Expected, Round, awaited, draw, frame_changes
from fewlabels.learning import Labels
from fewlabels.wording import amount

WEIGHTS = np.array([1, 1, 1, 1.5, 2, 4, 1])
HITS = np.array([1, 1, 0, 0, 1, 0, 0], dtype=bool)


def mask(rows, n=7):
    return np.isin(np.arange(n), rows)


def samples(rows, n):
    """Every ordered sample of n of these rows, with its chance."""
    for order in permutations(rows, n):
        weights = WEIGHTS[list(order)]
        yield list(order), np.prod(weights / (WEIGHTS[list(rows)].sum() - np.cumsum(weights) + weights))


def round_of(order, frame, earlier=(), **more):
    changes = frame_changes(earlier, mask(frame))
    return Round(7, "x", [], order, WEIGHTS[order].tolist(), WEIGHTS[list(frame)].sum(), *changes, **more)


def test_rows_are_drawn_with_the_chances_that_are_recorded():
    rng, chances = (
        np.random.default_rng(0),
        {tuple(order): chance for order, chance in samples(range(2, 6), 2)},
    )
    drawn = [tuple(draw(WEIGHTS, mask(range(2, 6)), 2, rng)) for _ in range(3000)]
    assert (
        stats.chisquare([drawn.count(order) for order in chances], 3000 * np.array([*chances.values()]))[1]
        > 0.01
    )


def test_the_capital_against_the_truth_has_mean_one_though_the_frame_changes():
    mean = 0
    for first, chance in samples(range(1, 7), 2):
        one = round_of(first, range(1, 7), bet=Bet(0, 1.5, 0.6))
        # Row 0 comes back, and the first row that is left is labelled on purpose.
        _, *left = (row for row in range(1, 7) if row not in first)
        for second, next_chance in samples([0, *left], 2):
            rounds = [one, round_of(second, [0, *left], [one], bet=Bet(0, 1.0, 1.0))]
            test = HitTest(Draws(rounds), "x", HITS, np.ones(7, dtype=bool))
            mean += chance * next_chance * np.exp(test.evidence(0))
    assert mean == pytest.approx(1)


def test_a_false_pass_at_any_look_is_rarer_than_alpha_yet_not_impossible():
    hits, passed = mask([0, 1, 2]), 0
    for order, chance in samples(range(7), 4):
        rounds, looks = [round_of(order, range(7), bet=Bet(0, 3, 1))], [mask(order[:n]) for n in range(1, 5)]
        tests = ((HitTest(Draws(rounds), "x", hits, seen), (hits & ~seen).sum()) for seen in looks)
        passed += chance * any(test.most_left() < left for test, left in tests)
    # The hits are the rows least often drawn, so missing them all is not rare enough to prove anything.
    assert passed <= ALPHA
    even = Round(60, "x", [], list(range(40)), [1.0] * 40, 60.0, bet=Bet(0, 3, 1))
    bounds = [HitTest(Draws([even]), "x", mask([], 60), mask(range(n), 60)).most_left() for n in (37, 39)]
    assert [stats.hypergeom.cdf(0, 60, 3, n) <= alpha_of(0) for n in (37, 39)] == [False, True]
    assert bounds[0] > 2 == bounds[1]


def test_a_missing_answer_never_gives_more_evidence_than_the_true_one():
    rounds = [round_of([5, 2, 0, 3], range(6), bet=Bet(0, 1.2, 0.7))]
    draws, whole = Draws(rounds), HitTest(Draws(rounds), "x", HITS, np.ones(7, dtype=bool))
    for answered in map(np.array, product([False, True], repeat=7)):
        test, left = HitTest(draws, "x", HITS & answered, answered), (HITS & ~answered).sum()
        assert test.evidence(left) <= whole.evidence(0) + 1e-12
        assert (np.diff([test.evidence(more) for more in range(6)]) >= -1e-12).all()


def test_all_attempts_together_spend_no_more_than_alpha():
    assert 0.999 * ALPHA < sum(map(alpha_of, range(1000))) <= ALPHA


def test_each_draw_estimates_the_shares_without_bias_whatever_the_model_says():
    targets, forecasts = np.c_[HITS, ~HITS], np.random.default_rng(0).dirichlet([1, 1], 7)
    labels, mean = Labels(np.arange(7), targets, SINGLE_LABEL), 0
    for order, chance in samples(range(1, 7), 3):
        expected = Expected([0, 1], forecasts[1:].sum(axis=0).tolist(), forecasts[order].tolist(), 1.0)
        situation = Situation(labels, 7, [0, 1], rounds=[round_of(order, range(1, 7), expected=expected)])
        mean += chance * Estimator(situation).draw_estimates(np.arange(7), np.arange(3))[0][:, :-1] / 7
    assert mean == pytest.approx(np.tile(targets.mean(axis=0), (3, 1)))


def test_the_joint_margins_miss_as_often_as_allowed():
    errors = np.array([0.01, 0.009, 0.004, 0.0001])
    margins = joint_margins(errors, 0.05)
    assert 2 * stats.norm.sf(margins / errors).sum() == pytest.approx(0.05)
    assert margins.max() < stats.norm.isf(0.025 / 4) * errors.max()


def test_the_test_waits_for_its_draws_and_for_what_they_could_not_reach():
    old = round_of([6], range(1, 7))
    new = round_of([2, 3], [0, 2, 3, 4], [old])
    assert (new.closed, new.reopened) == ([1, 5], [0])
    assert awaited([old, new], lambda each: each is new, mask([0, 1, 3, 4, 6])) == [3, 6, 1]
    assert awaited([old, replace(new, counted=1)], lambda each: each is not old, mask([2, 3])) == [2]


def test_a_plan_with_no_risk_is_the_plain_sample_and_one_with_sure_hits_labels_them():
    safe = plan(Risks.of(np.full(1000, 1e-9), 1000), 30, 3.0)
    assert safe.chosen == 0
    assert safe.cost == pytest.approx(1000 * (1 - np.exp(-3 / 30)), rel=0.06)
    mixed = plan(Risks.of(np.r_[np.full(100, 0.9), np.full(900, 1e-6)], 1000), 10, 3.0)
    assert mixed.found > 80
    assert mixed.cost < 100 + 1.25 * 900 * (1 - np.exp(-3 / 10))


def test_the_forecast_of_finds_holds_the_truth_where_its_law_does():
    rng, depths, held = np.random.default_rng(0), np.arange(3000.0), 0
    for _ in range(100):
        found = rng.random(3000) < np.minimum(3000 * (depths + 20) ** -2, 1)
        low, high = Decay.fit(depths[:400], found[:400]).interval(400, 2600)
        held += low <= found[400:].sum() <= high < 100
    assert held >= 85


def test_a_share_is_shown_to_the_nearest_tenth_of_a_point():
    assert [amount(share, is_share=True) for share in (0.1231, 0.1239)] == ["12.3%", "12.4%"]
