import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier

from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner, members, naive_bayes, predict
from fewlabels.learning.mixtures import fit_mixture
from fewlabels.learning.trees import extra_trees
from fewlabels.pool import Pool


def accuracy_after(n_labels, rows, classes):
    pool = Pool({"columns": rows.astype(np.float32)})
    labels = Labels(
        np.arange(n_labels), np.eye(classes.max() + 1, dtype=bool)[classes[:n_labels]], SINGLE_LABEL
    )
    return np.mean(predict(Learner(pool).fit(labels), pool, SINGLE_LABEL).classes == classes)


def test_naive_bayes_on_codes_matches_counting_with_and_without_the_row(monkeypatch):
    monkeypatch.setattr(naive_bayes, "_independent_share", lambda rows: 1.0)
    rng = np.random.default_rng(0)
    rows, classes = rng.choice([0, 1, 5], (40, 3)).astype(np.float32), rng.integers(3, size=40)
    fitted = members.binned_naive_bayes(rows, np.eye(3)[classes])

    def counted(row, kept):
        prior = naive_bayes.PRIOR_ROWS * ((rows == row).mean(axis=0) + 1e-3)
        groups = [rows[kept & (classes == c)] for c in range(3)]
        odds = [
            (len(group) + naive_bayes.PRIOR_CLASS_SIZE)
            * np.prod(((group == row).sum(axis=0) + prior) / (len(group) + naive_bayes.PRIOR_ROWS))
            for group in groups
        ]
        return np.array(odds) / sum(odds)

    for at, row in enumerate(rows):
        assert fitted.predict(row[None])[0] == pytest.approx(counted(row, np.ones(40, bool)), abs=1e-4)
        assert fitted.held_out[at] == pytest.approx(counted(row, np.arange(40) != at), abs=1e-4)


def test_a_mixture_gives_the_densities_of_two_clusters_of_different_shape():
    rng = np.random.default_rng(0)
    means, spreads = np.array([[-1, 0], [1, 0]]), np.array([[0.3, 0.6], [0.5, 0.3]])
    clusters = np.arange(4000) % 2
    rows = (means[clusters] + spreads[clusters] * rng.normal(size=(4000, 2))).astype(np.float32)
    true = softmax(stats.norm.logpdf(rows[:, None], means, spreads).sum(axis=2), axis=1)
    assert np.abs(softmax(fit_mixture(rows, 2)(rows), axis=1) - true).mean() < 0.01


@pytest.mark.parametrize("width", [8, 100])
def test_trees_of_several_classes_are_as_good_as_scikit_learns(width):
    rows = np.random.default_rng(0).normal(size=(1000, width)).astype(np.float32)
    classes = 2 * (rows[:, -1] > 0) + (rows[:, 1] > 0.5)
    ours = extra_trees(rows[:200], np.eye(4)[classes[:200]]).predict(rows[200:]).argmax(axis=1)
    theirs = ExtraTreesClassifier(random_state=0).fit(rows[:200], classes[:200]).predict(rows[200:])
    assert np.mean(ours == classes[200:]) > np.mean(theirs == classes[200:]) - 0.01


def test_classes_that_differ_only_in_spread_are_learnt_from_forty_labels():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=2000)
    assert accuracy_after(40, (1 + classes[:, None]) * rng.normal(size=(2000, 20)), classes) > 0.9


def test_a_class_in_the_small_difference_between_two_related_columns_is_learnt():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 1)) + 0.05 * rng.normal(size=(1000, 6))
    assert accuracy_after(100, rows, (rows[:, 0] > rows[:, 1]).astype(int)) > 0.85
