"""cleanlab's ActiveLab and CROWDLAB, around the best peer's model for tables."""

import warnings
from collections.abc import Iterator

import numpy as np
from cleanlab import multiannotator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import KFold

from benchmarks.people.team import NAMES, Team

FOLDS = 5


def activelab(features: np.ndarray, team: Team, seed: int, size: int) -> Iterator[np.ndarray]:
    """Every row's label after each round. Each row goes to the best-rated person who has not answered it."""
    rng, classes = np.random.default_rng(seed), np.unique(list(team.answers.values()))
    answers = np.full((len(features), len(NAMES)), np.nan)
    scores, best_first = rng.random(len(features)), list(range(len(NAMES)))
    consensus = np.full(len(features), -1)
    while True:
        room = [size] * len(NAMES)
        for row in np.lexsort((rng.random(len(scores)), scores)):
            free = [person for person in best_first if room[person] and np.isnan(answers[row, person])]
            if free:
                # Second opinions go to the best, and new rows to whoever has the most room.
                person = free[0] if consensus[row] >= 0 else max(reversed(free), key=room.__getitem__)
                answers[row, person] = classes.searchsorted(team.answers[NAMES[person]][row])
                room[person] -= 1
            if not any(room):
                break
        labelled = ~np.isnan(answers).all(axis=1)
        seen = np.unique(answers[~np.isnan(answers)]).astype(int)
        votes = np.where(np.isnan(answers), np.nan, seen.searchsorted(answers))[labelled]
        overlaps = np.count_nonzero(~np.isnan(votes)) > len(votes)  # without any, cleanlab rates nobody
        with warnings.catch_warnings(action="ignore"):
            first = multiannotator.get_majority_vote_label(votes) if overlaps else np.nanmax(votes, axis=1)
            # As in cleanlab's tutorial, the model learns the last round's consensus where there is one.
            consensus[labelled] = np.where(
                consensus[labelled] >= 0, consensus[labelled], seen[first.astype(int)]
            )
            held_out = _held_out(features[labelled], consensus[labelled], seen, seed)
            if overlaps:
                rated = multiannotator.get_label_quality_multiannotator(
                    votes, held_out, calibrate_probs=True, return_detailed_quality=False, verbose=False
                )
                consensus[labelled] = seen[rated["label_quality"]["consensus_label"].to_numpy()]
                best_first = rated["annotator_stats"]["annotator_quality"].sort_values().index[::-1].tolist()
            guessed = _probabilities(features[labelled], consensus[labelled], features[~labelled], seen, seed)
            scores[labelled], scores[~labelled] = multiannotator.get_active_learning_scores(
                votes, held_out, guessed
            )
        labels = consensus.copy()
        labels[~labelled] = seen[guessed.argmax(axis=1)]
        yield classes[labels]


def _held_out(features: np.ndarray, labels: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    held_out = np.empty((len(labels), len(classes)))
    for kept, left_out in KFold(FOLDS, shuffle=True, random_state=seed).split(features):
        held_out[left_out] = _probabilities(features[kept], labels[kept], features[left_out], classes, seed)
    return held_out


def _probabilities(
    features: np.ndarray, labels: np.ndarray, rows: np.ndarray, classes: np.ndarray, seed: int
) -> np.ndarray:
    model = ExtraTreesClassifier(random_state=seed).fit(features, labels)
    return model.predict_proba(rows) @ (model.classes_[:, None] == classes)
