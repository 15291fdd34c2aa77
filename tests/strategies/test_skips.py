"""What a skip tells `auto` of the rows around it."""

import numpy as np

from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Pool
from fewlabels.strategies import choose


def clusters(n_clusters, size):
    rng = np.random.default_rng(0)
    numbers = np.repeat(np.arange(n_clusters), size)
    rows = 4 * rng.normal(size=(n_clusters, 12))[numbers] + rng.normal(size=(len(numbers), 12))
    return Learner(Pool({"columns": rows.astype(np.float32)})), numbers


def labels_at(positions, classes):
    return Labels(np.array(positions, np.intp), np.eye(2, dtype=bool)[classes[positions]], SINGLE_LABEL)


def test_a_first_batch_covers_the_clusters_though_a_random_third_was_skipped():
    learner, numbers = clusters(10, 90)
    skipped = np.random.default_rng(1).permutation(900)[:300].tolist()
    batch = choose("auto", learner, labels_at([], numbers), 10, skipped=skipped)
    assert len(set(numbers[batch.ids])) == 10


def test_a_cluster_that_nobody_can_answer_is_soon_left_alone():
    learner, numbers = clusters(5, 120)
    answered, skipped = [], []
    for _ in range(8):
        for row in choose("auto", learner, labels_at(answered, numbers % 2), 10, skipped=skipped).ids:
            (answered if numbers[row] else skipped).append(row)
    assert 0 < len(skipped) < 16  # which random rows would give
