from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from fewlabels.answers import SINGLE_LABEL
from fewlabels.evaluation.cross_validation import held_out_scores
from fewlabels.learning import Labels, Learner, predict, ridge
from fewlabels.learning.priors import name_priors
from fewlabels.pool import Pool


def clusters(n_rows=600, width=150, n_classes=4):
    rng = np.random.default_rng(0)
    centres, numbers = rng.normal(size=(n_classes, width)), rng.integers(n_classes, size=n_rows)
    rows = centres[numbers] + 1.5 * rng.normal(size=(n_rows, width))
    return (
        (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32),
        numbers,
        centres / width**0.5,
    )


def labels_of(numbers, count, **options):
    return Labels(
        np.arange(count), np.eye(numbers.max() + 1, dtype=bool)[numbers[:count]], SINGLE_LABEL, **options
    )


@pytest.mark.parametrize(
    "parts",
    [
        lambda rows: {"vectors": rows},
        lambda rows: {"vectors": rows[:, :20]},
        lambda rows: {"vectors": sparse.csr_matrix(rows * (rows > 0.05))},
        lambda rows: {
            "embedding": rows,
            "words": sparse.csr_matrix(rows * (rows > 0.1)),
            "columns": rows[:, :3],
        },
    ],
)
def test_a_row_gets_the_same_answer_inside_and_outside_the_pool(parts):
    rows, numbers, _ = clusters()
    pool = Pool(parts(rows))
    model = Learner(pool).fit(labels_of(numbers, 30))
    inside, outside = (
        predict(model, pool, SINGLE_LABEL),
        predict(model, Pool(parts(rows[::-1])), SINGLE_LABEL),
    )
    assert (inside.classes == numbers).mean() > 0.85
    assert outside.confidence[::-1] == pytest.approx(inside.confidence, abs=1e-3)


def test_landmarks_learn_as_well_as_the_exact_form(monkeypatch):
    rows, numbers, _ = clusters(width=12)
    pool = Pool({"vectors": rows})

    def accuracy():
        return (predict(Learner(pool).fit(labels_of(numbers, 300)), pool, SINGLE_LABEL).classes == numbers)[
            300:
        ].mean()

    exact = accuracy()
    monkeypatch.setattr(ridge, "MOST_EXACT", 100)
    monkeypatch.setattr(ridge, "LANDMARK_WORK", 100**3)
    monkeypatch.setattr(ridge, "FEWEST_LANDMARKS", 50)
    assert accuracy() == pytest.approx(exact, abs=0.04)


def test_class_names_label_rows_until_the_answers_refute_them():
    rows, numbers, names = clusters()
    pool = Pool({"embedding": rows})
    learner = Learner(pool)

    def accuracy(count, embeddings):
        model = learner.fit(labels_of(numbers, count, priors=name_priors(embeddings)))
        return (predict(model, pool, SINGLE_LABEL).classes == numbers).mean()

    assert accuracy(0, names) > 0.95
    assert accuracy(0, np.roll(names, 1, axis=0)) < 0.05
    assert accuracy(16, np.roll(names, 1, axis=0)) == accuracy(16, None) > 0.95


def test_columns_that_say_nothing_do_not_hurt_an_embedding():
    rows, numbers, _ = clusters()
    noise = np.random.default_rng(1).normal(size=(len(rows), 30)).astype(np.float32)
    pool = Pool({"embedding": rows, "columns": noise})
    assert (
        predict(Learner(pool).fit(labels_of(numbers, 16)), pool, SINGLE_LABEL).classes == numbers
    ).mean() > 0.98


def test_an_embedding_given_as_columns_is_seen_as_one_but_noise_is_not():
    rows, _, _ = clusters(width=130, n_classes=2)
    rows += np.random.default_rng(1).normal(size=(len(rows), 1)).astype(np.float32) / 20
    noise = np.random.default_rng(1).normal(size=rows.shape).astype(np.float32)
    assert {"embedding", "ranks"} <= Learner(Pool({"columns": rows})).views.sample.keys()
    assert "embedding" not in Learner(Pool({"columns": noise})).views.sample


def test_a_label_that_is_not_trusted_is_judged_but_not_learnt_from():
    rows = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    truth, trusted = np.eye(2, dtype=bool)[(rows[:60, 0] > 0).astype(int)], np.arange(60) % 3 > 0
    learner, labels = (
        Learner(Pool({"columns": rows})),
        Labels(np.arange(60), truth == trusted[:, None], SINGLE_LABEL),
    )
    _, scores = held_out_scores(learner, replace(labels, trusted=trusted))
    without = learner.classifier(labels.subset(trusted))
    assert np.array_equal(scores[~trusted], without.scores(learner.pool.take(np.flatnonzero(~trusted))))
    assert np.array_equal(scores[trusted], held_out_scores(learner, labels.subset(trusted))[1])
