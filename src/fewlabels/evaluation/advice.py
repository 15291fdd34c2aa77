"""What the next labels are likely to gain, and whether that is worth their cost."""

import numpy as np

from fewlabels.evaluation.results import Advice, Assessment
from fewlabels.learning.calibration import HeldOutScores
from fewlabels.learning.labels import Labels

FEWEST_LABELS = 30
NEXT_LABELS = 100
FEWEST_EXAMPLES = 5
FEWEST_TO_STOP = 80
# Well under the one point that stopping may cost, since the true gain scatters around the forecast.
SMALL_GAIN = 0.004

# The forecast, fitted to learning curves: see docs/accuracy.md.
CLOSE_CALL = 0.1
GAIN_SCALE, CLOSE_CALL_POWER, CLASSES_POWER = 0.12, 0.66, 0.29
CLOSE_CALLS_PER_MISTAKE = 0.25
# With more labels for each class than this, the close calls that remain are mostly noise.
AMPLE_EXAMPLES = 200
FADING = 0.7


def too_early(reason: str) -> Assessment:
    return Assessment(Advice(False, None, f"Go on: too few labels to judge the model, since {reason}."))


def advise_on_numbers(last_gain: float, r2: float, n_labels: int, n_rows: int) -> Advice:
    """`last_gain` is the R² that the labels add to half of them."""
    doubling = float(np.clip(last_gain * 2**-FADING, 0, 1 - r2))
    more = min(NEXT_LABELS, n_rows - n_labels)
    gain = doubling * (1 - (1 + more / n_labels) ** -FADING) / (1 - 2**-FADING)
    outlook = f"next {more:,} labels are likely to add about {gain:.3f} to R²"
    if doubling >= SMALL_GAIN or n_labels < FEWEST_TO_STOP:
        return Advice(False, gain, f"Go on: the {outlook}.")
    return Advice(True, gain, f"You can stop: the {outlook}.")


def advise(evidence: HeldOutScores, labels: Labels, n_rows: int) -> Advice:
    doubling = gain_of_doubling(evidence, len(labels))
    more = min(NEXT_LABELS, n_rows - len(labels))
    gain = min(doubling * (1 - (1 + more / len(labels)) ** -FADING) / (1 - 2**-FADING), 1 - evidence.accuracy)
    scarce = int(np.count_nonzero(labels.targets.sum(axis=0) < FEWEST_EXAMPLES))
    if not more:
        return Advice(not scarce, 0.0, "Every row is labelled.")
    subject = f"next {more:,} labels are" if more > 1 else "last label is"
    outlook = f"{subject} likely to gain {_points(gain)}"
    if 2 * NEXT_LABELS <= len(labels) <= n_rows / 2:
        outlook += f", and {len(labels):,} more {_points(doubling)}"
    if scarce:
        classes = "1 class has" if scarce == 1 else f"{scarce:,} classes have"
        return Advice(False, gain, f"Go on: {classes} fewer than {FEWEST_EXAMPLES} examples. The {outlook}.")
    if doubling >= SMALL_GAIN:
        return Advice(False, gain, f"Go on: the {outlook}.")
    if len(labels) < FEWEST_TO_STOP:
        return Advice(False, gain, f"Go on to {FEWEST_TO_STOP} labels, to be safe. The {outlook}.")
    return Advice(True, gain, f"You can stop: the {outlook}.")


def gain_of_doubling(evidence: HeldOutScores, n_labels: int) -> float:
    """More labels mostly settle close calls. The error would mislead, since much of it may be noise."""
    close_calls, error = float(np.mean(evidence.margins < CLOSE_CALL)), 1 - evidence.accuracy
    if not evidence.default_learner:  # some, such as a single tree, are never in doubt
        close_calls = max(close_calls, CLOSE_CALLS_PER_MISTAKE * error)
    n_classes = max(int(evidence.targets.any(axis=0).sum()), 2)
    gain = GAIN_SCALE * close_calls**CLOSE_CALL_POWER * n_classes**CLASSES_POWER
    return min(gain * min(AMPLE_EXAMPLES * n_classes / n_labels, 1) ** FADING, error)


def _points(gain: float) -> str:
    return "under 0.1 points" if gain < 0.001 else f"about {100 * gain:.1f} points"
