"""BADGE, BAIT, core-set, TypiClust and the herding rules, each against a plain form of its formula."""

from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import chisquare

from fewlabels import InputError
from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Pool
from fewlabels.strategies import Picks, choose
from fewlabels.strategies.context import in_chunks
from fewlabels.strategies.published import clustering, herding, information

RULES = ["badge", "bait", "coreset", "typiclust", "max-herding", "uncertainty-herding"]
LABELLED, PENDING, OPEN = [0, 1, 2, 3], [4, 5], list(range(6, 40))

dense_and_sparse = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
some_seeds = pytest.mark.parametrize("seed", range(3))


def example(seed, n_classes=3, n_rows=40):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, 5)), rng.dirichlet(np.ones(n_classes), n_rows)


def batch_of(rule, rows, probabilities, n, labelled=LABELLED, pending=PENDING, seed=0):
    labels = Labels.from_answers(
        {row: [row % 2] for row in labelled}, SINGLE_LABEL, dict(enumerate(range(2)))
    )
    learner = Learner(Pool({"vectors": rows}), seed=seed)
    return choose(rule, learner, labels, n, pending=pending, probabilities=probabilities)


def greedily(objective, n):
    chosen = []
    for _ in range(n):
        chosen.append(
            max((row for row in OPEN if row not in chosen), key=lambda row: objective([*chosen, row]))
        )
    return chosen


@dense_and_sparse
@some_seeds
def test_coreset_takes_the_farthest_row(form, seed):
    rows, _ = example(seed)

    def distance_of_last(chosen):
        return cdist(rows[chosen[-1:]], rows[LABELLED + PENDING + chosen[:-1]]).min()

    batch = batch_of("coreset", form(rows), None, 8)
    assert batch.ids == greedily(distance_of_last, 8)
    assert batch.scores == pytest.approx([distance_of_last(batch.ids[: i + 1]) for i in range(8)])


def test_coreset_sees_small_differences_between_huge_values():
    rows, _ = example(0)
    assert batch_of("coreset", rows + 1e12, None, 8).ids == batch_of("coreset", rows, None, 8).ids


def gradients(rows, probabilities):
    guesses = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    return np.array(
        [np.kron(residual, row) for residual, row in zip(probabilities - guesses, rows, strict=True)]
    )


@dense_and_sparse
def test_badge_starts_at_the_longest_gradient_and_draws_by_squared_distance(form):
    rows, probabilities = example(1, n_rows=6)
    embedded = gradients(rows, probabilities)
    first = np.linalg.norm(embedded, axis=1).argmax()
    batches = [batch_of("badge", form(rows), probabilities, 2, [], [], seed).ids for seed in range(300)]
    assert {batch[0] for batch in batches} == {first}
    weights = np.delete(((embedded - embedded[first]) ** 2).sum(axis=1), first)
    counts = Counter(batch[1] for batch in batches)
    observed = [counts[row] for row in range(6) if row != first]
    assert chisquare(observed, 300 * weights / weights.sum()).pvalue > 0.01


def test_badge_counts_pending_rows_as_centres():
    rows, probabilities = (np.repeat(part, 10, axis=0) for part in example(0, n_rows=4))
    for seed in range(10):
        batch = batch_of("badge", rows, probabilities, 2, [], [0, 10], seed)
        assert {row // 10 for row in batch} == {2, 3}


@dense_and_sparse
@some_seeds
def test_bait_adds_twice_the_batch_and_prunes_it_by_the_fisher_criterion(form, seed):
    rows, probabilities = example(seed, n_classes=2)
    # The softmax layer's whole Fisher matrix, weighted as in the authors' code.
    information = np.array(
        [
            np.kron(np.diag(p) - np.outer(p, p), np.outer(x, x))
            for x, p in zip(rows, probabilities, strict=True)
        ]
    )
    taken = LABELLED + PENDING
    share = len(taken) / (len(taken) + 5)

    def merit(chosen):
        known = np.eye(10) + share * information[taken].mean(axis=0)
        known += (1 - share) * information[chosen].sum(axis=0)
        return -np.trace(np.linalg.solve(known, information.mean(axis=0)))

    expected = greedily(merit, 10)
    while len(expected) > 5:
        expected = max((expected[:i] + expected[i + 1 :] for i in range(len(expected))), key=merit)
    batch = batch_of("bait", form(rows), probabilities, 5)
    assert batch.ids == expected
    assert batch.notes == []


def test_bait_says_when_it_approximates():
    assert "two-class form" in batch_of("bait", *example(0), 5).notes[0]


def coverage(rows, weights, radius):
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    similarity = np.exp(-cdist(units[OPEN], units, "sqeuclidean") / radius**2)
    return lambda chosen: np.mean(weights * similarity[:, LABELLED + PENDING + chosen].max(axis=1))


@dense_and_sparse
@some_seeds
def test_max_herding_maximises_coverage(form, seed):
    rows, _ = example(seed)
    objective = coverage(rows, 1, 0.8)
    batch = batch_of("max-herding:radius=0.8", form(rows), None, 4)
    assert objective(batch.ids) == pytest.approx(objective(greedily(objective, 4)))
    assert sum(batch.scores) == pytest.approx(objective(batch.ids) - objective([]))


@dense_and_sparse
@some_seeds
def test_uncertainty_herding_maximises_uncertain_coverage(form, seed):
    rows, probabilities = example(seed)
    ranked = np.sort(probabilities[OPEN], axis=1)
    radius = pdist(rows[LABELLED] / np.linalg.norm(rows[LABELLED], axis=1, keepdims=True)).min()
    objective = coverage(rows, 1 - (ranked[:, -1] - ranked[:, -2]), radius)
    assert batch_of("uncertainty-herding", form(rows), probabilities, 6).ids == greedily(objective, 6)


def test_uncertainty_herding_with_a_tiny_radius_is_margin_sampling():
    rows, probabilities = example(0)
    herded = batch_of("uncertainty-herding:radius=0.001", rows, probabilities, 6)
    assert herded.ids == batch_of("margin", rows, probabilities, 6).ids


def far_apart_clusters(sizes):
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    return 1000 * np.eye(len(sizes))[clusters] + np.random.default_rng(0).normal(
        size=(sum(sizes), len(sizes))
    ), clusters


@dense_and_sparse
def test_typiclust_asks_the_densest_row_of_the_largest_clusters_without_a_label(form):
    rows, clusters = far_apart_clusters([30, 10, 25, 15, 20])

    def most_typical(cluster):
        members = np.flatnonzero(clusters == cluster)
        distances = cdist(rows[members], rows[members], "sqeuclidean")
        return members[np.sort(distances, axis=1)[:, 1:6].mean(axis=1).argmin()]

    batch = batch_of("typiclust:neighbours=5", form(rows), None, 3, labelled=[0], pending=[70])
    assert batch.ids == [most_typical(cluster) for cluster in (2, 4, 1)]


def test_typiclust_leaves_out_clusters_of_five_rows_or_fewer_while_it_can():
    rows, clusters = far_apart_clusters([30, 5, 6, 20])
    batch = batch_of("typiclust", rows, None, 3, labelled=[0], pending=[])
    assert (clusters[batch.ids].tolist(), batch.notes) == ([3, 2, 0], [])
    tiny = batch_of("typiclust", far_apart_clusters([3, 3, 3])[0], None, 3, labelled=[], pending=[])
    assert "fewer than 6 rows" in tiny.notes[0]


def test_typiclust_goes_round_the_clusters_when_it_may_make_no_more(monkeypatch):
    monkeypatch.setattr(clustering, "MOST_CLUSTERS", 3)
    rows, clusters = far_apart_clusters([30, 10, 20])
    batch = batch_of("typiclust", rows, None, 5, labelled=[0], pending=[])
    assert clusters[batch.ids].tolist() == [2, 1, 0, 2, 1]
    assert "only 3 clusters" in batch.notes[0]


@pytest.mark.parametrize("rule", RULES)
def test_a_large_pool_is_shortlisted_with_a_note(rule, monkeypatch):
    monkeypatch.setattr(clustering, "SHORTLIST", 50)
    monkeypatch.setattr(clustering, "TYPICLUST_SHORTLIST", 50)
    monkeypatch.setattr(herding, "SHORTLIST", 50)
    monkeypatch.setattr(information, "BAIT_SHORTLIST", 50)
    batch = batch_of(rule, *example(0, n_rows=500), 10)
    assert len(batch) == 10
    assert any("of the 494 left" in note for note in batch.notes)


def test_chunks_share_out_the_rows_and_see_the_earlier_ones_as_pending():
    calls = []

    def first_rows(context, rows, size):
        calls.append((set(rows), set(context.pending), set(rows[:size])))
        return Picks(rows[:size], np.zeros(size))

    def rule(context, n):
        return in_chunks(context, n, first_rows, max_rows=1000, max_batch=4)

    batch = batch_of(rule, *example(0), 7)
    (rows, pending, first), (other_rows, later_pending, second) = calls
    assert set(batch.ids) == first | second and (len(first), len(second)) == (4, 3)
    assert not rows & other_rows
    assert later_pending == pending | first


@pytest.mark.parametrize(
    "rule",
    ["bait:ridge=0", "typiclust:neighbours=1.5", "max-herding:radius=wide", "uncertainty-herding:radius=-1"],
)
def test_a_bad_parameter_is_refused(rule):
    with pytest.raises(InputError, match="must be a"):
        batch_of(rule, *example(0), 3)
