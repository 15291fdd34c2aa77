from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import cauchy, norm

from fewlabels.answers import correlation, reliability
from fewlabels.answers.number_reliability import TOLERANCE, NumberReliability
from fewlabels.answers.reliability import ClassReliability, Guesses, Votes

ACCURACIES = {"ana": 0.97, "bo": 0.9, "cy": 0.75, "ed": 0.45}


def simulated(seed, n=300, n_classes=4, each=2, guessed=True):
    """Rows with a calibrated guess, each answered by up to `each` people."""
    rng = np.random.default_rng(seed)
    table = rng.dirichlet(np.full(n_classes, 0.3), n)
    truth = [int(rng.choice(n_classes, p=row)) for row in table]

    def answer(person, true):
        return (
            true if rng.random() < ACCURACIES[person] else int(true + rng.integers(1, n_classes)) % n_classes,
        )

    answers = {
        at: {str(p): answer(p, true) for p in rng.permutation(list(ACCURACIES))[: rng.integers(1, each + 1)]}
        for at, true in enumerate(truth)
    }
    guesses = Guesses(np.arange(n), table, tuple(range(n_classes))) if guessed else None
    return Votes(answers, classes=range(n_classes)), guesses, truth


def labels_of(fitted, votes):
    return {at: fitted.best(at, list(said.values())) for at, said in votes.answers.items()}


def test_the_posterior_is_that_of_enumerating_every_truth(monkeypatch):
    monkeypatch.setattr(reliability, "MOST_STEPS", 1)  # so that everyone has the usual accuracy
    monkeypatch.setattr(reliability, "MOST_REFITS", 0)
    votes, guesses, _ = simulated(0, n=5, n_classes=3, each=3)
    fitted = ClassReliability(votes, guesses, several=False)
    expected = np.zeros((5, 3))
    for (power, spread), truths in product(reliability.CALIBRATIONS, product(range(3), repeat=5)):
        chance = spread**-reliability.SPREAD_PRIOR
        for at, true in enumerate(truths):
            row = guesses.table[at].clip(1e-6) ** power
            chance *= (1 - spread) * row[true] / row.sum() + spread / 3
            chance *= np.prod([0.9 if said == (true,) else 0.05 for said in votes.answers[at].values()])
        expected[range(5), truths] += chance
    chances = [[fitted.chance(at, (each,)) for each in range(3)] for at in range(5)]
    np.testing.assert_allclose(chances, expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


def test_the_posterior_of_sets_of_classes_is_that_of_enumerating_every_set(monkeypatch):
    monkeypatch.setattr(reliability, "MOST_STEPS", 1)
    monkeypatch.setattr(reliability, "MOST_REFITS", 0)
    monkeypatch.setattr(reliability, "CALIBRATIONS", ((1.0, 0.0),))
    votes = Votes({0: {"ana": (0, 1), "bo": (0,)}}, classes=[0, 1])
    fitted = ClassReliability(votes, Guesses(np.arange(1), np.array([[0.7, 0.2]]), (0, 1)), several=True)
    priors = {(): 0.3 * 0.8, (0,): 0.7 * 0.8, (1,): 0.3 * 0.2, (0, 1): 0.7 * 0.2}
    joint = {
        true: prior * np.prod([0.9 if said == true else 0.1 / 3 for said in votes.answers[0].values()])
        for true, prior in priors.items()
    }
    for answer, chance in joint.items():
        assert fitted.chance(0, answer) == pytest.approx(chance / sum(joint.values()))


@pytest.mark.parametrize("n_classes", [2, 4, 30])
def test_chances_add_up_to_the_number_of_right_labels(n_classes):
    votes, guesses, truth = simulated(1, n=1500, n_classes=n_classes)
    fitted = ClassReliability(votes, guesses, several=False)
    labels = labels_of(fitted, votes)
    chances = np.array([fitted.chance(at, label) for at, label in labels.items()])
    right = np.array([label == (truth[at],) for at, label in labels.items()])
    for part in (chances < 0.7, chances >= 0.7):
        assert right[part].mean() == pytest.approx(chances[part].mean(), abs=0.06)


def erring_together(rng, n_rows, accuracies, share):
    """Rows × people: who is right, where `share` of what decides that is the row's own difficulty."""
    rows, own = rng.normal(size=(n_rows, 1)), rng.normal(size=(n_rows, len(accuracies)))
    return share**0.5 * rows + (1 - share) ** 0.5 * own < norm.ppf(accuracies)


def test_the_chance_of_correlated_answers_is_that_of_drawing_them():
    accuracies, patterns = np.array([0.9, 0.8, 0.6]), np.array(list(product([False, True], repeat=3)))
    right = erring_together(np.random.default_rng(0), 200_000, accuracies, 0.4)
    likelihoods = correlation.Likelihoods(
        np.arange(24) // 3, patterns.reshape(-1, 1), np.tile(accuracies, 8)[:, None], np.ones((24, 1))
    )
    drawn = [(right == pattern).all(axis=1).mean() for pattern in patterns]
    assert np.exp(likelihoods.of_rows(0.4))[:, 0] == pytest.approx(drawn, abs=0.01)


@pytest.mark.parametrize("share", [0, 0.3])
def test_chances_claim_no_more_than_is_true_when_people_err_on_the_same_rows(share):
    right = erring_together(np.random.default_rng(1), 2000, np.linspace(0.7, 0.9, 7), share)
    truth = np.arange(2000) % 2
    answers = {
        at: {f"person {i}": (int(each == truth[at]),) for i, each in enumerate(row)}
        for at, row in enumerate(right)
    }
    votes = Votes(answers, classes=[0, 1])
    fitted = ClassReliability(votes, None, several=False)
    labels = labels_of(fitted, votes)
    wrong = sum(label != (truth[at],) for at, label in labels.items())
    expected = sum(1 - fitted.chance(at, label) for at, label in labels.items())
    assert fitted.correlation == pytest.approx(share, abs=0.08)
    assert 0.85 * wrong < expected < (2.5 if share else 1.2) * wrong  # it allows for errors that none can see


def test_a_large_set_is_judged_like_a_small_one(monkeypatch):
    votes, guesses, _ = simulated(2, n=2000)
    whole = ClassReliability(votes, guesses, several=False)
    monkeypatch.setattr(reliability, "MOST_ROWS", 500)
    assert ClassReliability(votes, guesses, several=False).accuracy == pytest.approx(whole.accuracy, abs=0.03)


def test_intervals_of_accuracy_hold_nine_times_in_ten():
    held = []
    for seed in range(25):
        fitted = ClassReliability(*simulated(seed, n=200)[:2], several=False)
        held += [(one := fitted.annotator(p)).low <= true <= one.high for p, true in ACCURACIES.items()]
    assert np.mean(held) >= 0.84


def test_overlaps_alone_show_whose_answer_to_believe():
    votes, _, _ = simulated(3, each=4, guessed=False)
    votes.answers[1000] = {"ana": (0,), "ed": (1,)}
    assert ClassReliability(votes, None, several=False).best(1000, [(0,), (1,)]) == (0,)


def test_rulings_alone_show_whose_answer_to_believe():
    answers = {at: {"ana": (at % 2,), "ed": (1 - at % 2,)} for at in range(9)}
    votes = Votes(answers, {at: (at % 2,) for at in range(8)}, [0, 1])
    assert ClassReliability(votes, None, several=False).best(8, [(0,), (1,)]) == (0,)


def test_the_guess_breaks_a_tie_that_otherwise_goes_to_the_last_answer():
    votes = Votes({7: {"ana": (0,), "bo": (1,)}}, classes=[0, 1, 2])
    guesses = Guesses(np.array([7]), np.array([[0.5, 0.1, 0.4]]), (0, 1, 2))
    assert ClassReliability(votes, None, several=False).best(7, [(0,), (1,)]) == (1,)
    assert ClassReliability(votes, guesses, several=False).best(7, [(0,), (1,)]) == (0,)


def test_a_persons_usual_confusion_is_listed_first():
    answers = {at: {"ana": (at % 3,), "bo": (at % 3,), "ed": (min(at % 3, 1),)} for at in range(30)}
    fitted = ClassReliability(Votes(answers, classes=range(3)), None, several=False)
    assert fitted.annotator("ed").confusions == [((2,), (1,), 10)]


def numbers(seed, n=200):
    """ana is precise, bo is rough, and ed slips on a third of the rows."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(50, 10, n)
    said = {"ana": rng.normal(truth, 0.5), "bo": rng.normal(truth, 2), "ed": rng.normal(truth, 1)}
    said["ed"] = np.where(rng.random(n) < 1 / 3, rng.permutation(truth), said["ed"])
    return Votes({at: {p: (float(each[at]),) for p, each in said.items()} for at in range(n)}), truth, said


def test_the_chance_of_a_number_is_that_of_integrating_over_every_set_of_slips():
    votes, _, _ = numbers(0)
    fitted, grid = NumberReliability(votes, None), np.linspace(-8, 8, 16_001)
    for at in range(20):
        values = np.array([fitted._scaled(answer[0]) for answer in votes.answers[at].values()])
        density = np.zeros_like(grid)
        for slipped in (each for n in range(4) for each in combinations(range(3), n)):
            factors = [
                np.full_like(grid, fitted.slips[i] * cauchy.pdf(value))
                if i in slipped
                else (1 - fitted.slips[i]) * norm.pdf(value, grid, fitted.noise[i])
                for i, value in enumerate(values)
            ]
            density += cauchy.pdf(grid) * np.prod(factors, axis=0)
        expected = density[np.abs(grid - values[2]) < TOLERANCE].sum() / density.sum()
        assert fitted.chance(at, votes.answers[at]["ed"]) == pytest.approx(expected, abs=0.05)


def test_combined_numbers_are_nearer_the_truth_than_the_best_persons():
    votes, truth, said = numbers(1, n=600)
    fitted = NumberReliability(votes, None)
    labels = np.array(list(labels_of(fitted, votes).values()))[:, 0]
    assert np.abs(labels - truth).mean() < np.abs(said["ana"] - truth).mean()
    assert fitted.annotator("bo").error == pytest.approx(2, rel=0.2)
    ed = fitted.annotator("ed")
    assert ed.low < np.mean(np.abs(said["ed"] - truth) < 5) < ed.high < fitted.annotator("ana").low


@pytest.mark.parametrize(
    ("answers", "label"),
    [((10, 10.2, 1e12), 10.1), ((10, 10, 12), 10), ((10, 500), 500), ((500, 10), 10), ((0, 0, 0), 0)],
)
def test_a_slip_does_not_move_a_number_and_a_tie_goes_to_the_last(answers, label):
    lone = {at: {"cy": (float(at),)} for at in range(1, 40)}
    said = {f"person {i}": (float(each),) for i, each in enumerate(answers)}
    fitted = NumberReliability(Votes({0: said} | (lone if len(answers) > 2 else {})), None)
    assert fitted.best(0, list(said.values())) == (label,)


def test_the_guess_tells_which_of_two_numbers_is_the_slip():
    votes = Votes({at: {"ana": (float(at),)} for at in range(1, 40)} | {0: {"ana": (10.0,), "bo": (35.0,)}})
    fitted = NumberReliability(votes, Guesses(np.array([0]), np.array([[12.0, 3.0]])))
    assert fitted.best(0, [(10.0,), (35.0,)]) == (10.0,)
