import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from fewlabels.answers import MULTI_LABEL, SINGLE_LABEL
from fewlabels.evaluation.metrics import CLASS_METRICS, default_metric


@pytest.mark.parametrize("n_classes", [2, 5])
def test_scores_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    y, probabilities = rng.integers(n_classes, size=200), rng.dirichlet(np.ones(n_classes), 200)
    guesses = probabilities.argmax(axis=1)
    expected = {
        "accuracy": accuracy_score(y, guesses),
        "macro-f1": f1_score(y, guesses, average="macro"),
        "micro-f1": f1_score(y, guesses, average="micro"),
        "auc": roc_auc_score(y, probabilities[:, 1] if n_classes == 2 else probabilities, multi_class="ovr"),
    }
    # A last class that no row has, and that is never guessed, changes nothing.
    truth, probabilities = np.eye(n_classes + 1, dtype=bool)[y], np.pad(probabilities, [(0, 0), (0, 1)])
    assert {
        name: score(truth, probabilities, SINGLE_LABEL.chosen(probabilities))
        for name, score in CLASS_METRICS.items()
    } == pytest.approx(expected)


def test_multi_label_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, probabilities = rng.random((200, 3)) < 0.3, rng.random((200, 3))
    expected = {
        "accuracy": accuracy_score(truth, probabilities > 0.5),
        "macro-f1": f1_score(truth, probabilities > 0.5, average="macro"),
        "micro-f1": f1_score(truth, probabilities > 0.5, average="micro"),
        "auc": roc_auc_score(truth, probabilities),
    }
    assert {
        name: score(truth, probabilities, MULTI_LABEL.chosen(probabilities))
        for name, score in CLASS_METRICS.items()
    } == pytest.approx(expected)


@pytest.mark.parametrize(("largest", "metric"), [(85, "accuracy"), (86, "macro-f1")])
def test_a_dominant_class_changes_the_default_metric(largest, metric):
    in_largest = np.arange(100) < largest
    assert default_metric(SINGLE_LABEL, np.column_stack([in_largest, ~in_largest])) == metric
