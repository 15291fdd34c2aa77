"""What self-training does for texts with a rare class, or with many."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner, self_training
from fewlabels.pool import Pool


def guesses(classes, apart, asked):
    """Each class is a cloud of sentence embeddings."""
    random = np.random.default_rng(0)
    centres = apart * random.normal(size=(classes.max() + 1, 48))
    pool = Pool({"embedding": (centres[classes] + random.normal(size=(len(classes), 48))).astype(np.float32)})
    labels = Labels(asked, np.eye(len(centres), dtype=bool)[classes[asked]], SINGLE_LABEL)
    return Learner(pool).fit(labels).probabilities(pool.take(np.arange(len(pool)))).argmax(axis=1)


def test_a_rare_class_of_texts_is_given_about_as_often_as_it_occurs():
    classes = (np.arange(1200) % 20 == 0).astype(int)
    guessed = guesses(classes, 0.35, np.arange(80))[80:]
    assert guessed.mean() == pytest.approx(0.05, abs=0.02)
    assert f1_score(classes[80:], guessed) > 0.4


def test_a_very_rare_class_with_many_examples_is_seldom_given_to_noise(monkeypatch):
    classes = (np.arange(3000) < 24).astype(int)
    wrong = guesses(classes, 0.6, np.arange(4, 200))[200:].mean()
    monkeypatch.setattr(self_training, "LEAST_SCORE", 0)
    assert wrong < guesses(classes, 0.6, np.arange(4, 200))[200:].mean() / 2


def test_among_many_classes_those_with_few_examples_are_not_swallowed(monkeypatch):
    classes = np.arange(1200) % 30
    asked = np.concatenate([np.arange(30), 30 + np.flatnonzero(classes[:120] < 10)])
    evened = np.mean(guesses(classes, 0.6, asked) == classes)
    monkeypatch.setattr(self_training, "MANY_CLASSES", 1000)
    assert evened > np.mean(guesses(classes, 0.6, asked) == classes) + 0.03
