"""What the next labels are likely to gain, and whether that is worth their cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewlabels.evaluation.estimate import ClassCounts
from fewlabels.evaluation.results import Advice, Assessment
from fewlabels.pool import Floats

FEWEST_LABELS = 30
FEWEST_TO_STOP = 100
FEWEST_EXAMPLES = 5
NEXT_LABELS = 100
# The error that labels can mend shrinks about as their number to this power.
FADING = 0.7

# `python -m benchmarks.accuracy.fit` gives these: what each of `signs_of_gain` adds to a class's F1.
GAIN_WEIGHTS = (0.12, 0.14)
# Well under the two points that stopping may cost, since the true gain scatters around the forecast.
SMALL_GAIN = 0.005
SMALL_GAIN_OF_ONE_CLASS = 0.02
SMALL_GAIN_OF_R2 = 0.015
# A class of which the export would miss more than this needs more labels, until it has ample examples.
MOST_MISSED, AMPLE_EXAMPLES = 0.1, 100
MOST_UNFAMILIAR = 0.05

FINISHED = Advice(True, 0.0, "Every row is labelled.")


def too_early(reason: str) -> Assessment:
    return Assessment(Advice(False, None, f"Go on: the model cannot be judged yet, because {reason}."))


def signs_of_gain(counts: ClassCounts) -> Floats:
    """Classes × 2. More labels settle close calls, and mend the errors of a class with few examples."""
    return np.column_stack(
        [counts.close_calls / counts.mentions, (1 - counts.f1) / np.sqrt(counts.examples + 1)]
    )


def advise(
    counts: ClassCounts, names: Sequence[Any], unfamiliar: float, n_labels: int, n_unanswered: int
) -> Advice:
    """Every class must be done, since a model can be 99% right and miss most of a rare one."""
    gains = signs_of_gain(counts) @ GAIN_WEIGHTS
    more = min(NEXT_LABELS, n_unanswered)
    doubling = float(np.average(gains, weights=counts.mentions))
    gain = _part_of(doubling, more, n_labels)
    outlook = f"{_next(more)} likely to correct {_one_in(gain)}"

    scarce = np.flatnonzero(counts.examples < FEWEST_EXAMPLES)
    lacking = counts.missed * (counts.examples < AMPLE_EXAMPLES)
    if unfamiliar > MOST_UNFAMILIAR:
        return advise_on_unfamiliar(unfamiliar, gain)
    if len(scarce):
        classes = (
            f"{_named(names[int(scarce[0])])} has" if len(scarce) == 1 else f"{len(scarce):,} classes have"
        )
        reason = f"{classes} fewer than {FEWEST_EXAMPLES} examples"
    elif lacking.max() > MOST_MISSED:
        reason = _misses(counts, names, int(lacking.argmax()))
    elif doubling >= SMALL_GAIN:
        return Advice(False, gain, f"Go on: the model is still improving. The {outlook}.")
    elif gains.mean() >= SMALL_GAIN or gains.max() >= SMALL_GAIN_OF_ONE_CLASS:
        reason = f"the model is still learning {_named(names[int(gains.argmax())])}"
    else:
        # The figure that decides, so that no forecast is given both for going on and for stopping.
        little = f"even twice as many labels are likely to correct fewer than 1 guess in {1 / SMALL_GAIN:.0f}"
        if counts.missed.max() > MOST_MISSED:
            little += f". Even so, {_misses(counts, names, int(counts.missed.argmax()))}"
        return _stop(gain, little, n_labels)
    return Advice(False, gain, f"Go on: {reason}. Over all classes, the {outlook}.")


def advise_on_numbers(last_gains: Floats, r2: float, n_unanswered: int) -> Advice:
    """The mean of `last_gains`, one for each label, is the R² that all the labels add to half of them."""
    n_labels, more = len(last_gains), min(NEXT_LABELS, n_unanswered)
    # The forecast for twice the labels, and that plus its standard error.
    forecasts = (last_gains.mean() + np.array([0, last_gains.std() / n_labels**0.5])) * 2**-FADING
    doubling, at_most = np.clip(forecasts, 0, 1 - r2).tolist()
    # Even if labels could mend all of the error, they would do so only at the rate at which it fades.
    gain = _part_of(min(doubling, (1 - r2) * (1 - 2**-FADING)), more, n_labels)
    outlook = f"{_next(more)} likely to add {'under 0.001' if gain < 0.001 else f'about {gain:.3f}'} to R²"
    if at_most < SMALL_GAIN_OF_R2:
        return _stop(
            gain, f"even twice as many labels are likely to add less than {SMALL_GAIN_OF_R2} to R²", n_labels
        )
    if doubling < SMALL_GAIN_OF_R2 / 2:
        return Advice(False, gain, f"Go on: the {outlook}, but the answers are too noisy to be sure of that.")
    return Advice(False, gain, f"Go on: the {outlook}.")


def advise_on_unfamiliar(share: float, gain: float | None) -> Advice:
    reason = f"about {share:.0%} of the unanswered rows are unlike the labelled ones"
    return Advice(False, gain, f"Go on: {reason}, so the model cannot be judged on them yet.")


def _stop(gain: float, reason: str, n_labels: int) -> Advice:
    if n_labels < FEWEST_TO_STOP:
        return Advice(False, gain, f"Go on to {FEWEST_TO_STOP} labels: with fewer, it is too early to tell.")
    return Advice(True, gain, f"You can stop: {reason}.")


def _part_of(doubling: float, more: int, n_labels: int) -> float:
    """What `more` labels gain, where twice the labels gain `doubling`."""
    return doubling * (1 - (1 + more / n_labels) ** -FADING) / (1 - 2**-FADING)


def _misses(counts: ClassCounts, names: Sequence[Any], column: int) -> str:
    return f"an export may miss about {counts.missed[column]:.0%} of the rows of {_named(names[column])}"


def _named(name: Any) -> str:
    return f"the class {name!r:.60}"


def _next(more: int) -> str:
    return "last label is" if more == 1 else f"next {more:,} labels are"


def _one_in(gain: float) -> str:
    if gain < 0.001:
        return "fewer than 1 guess in 1,000"
    return f"about 1 guess in {float(f'{1 / gain:.2g}'):,.0f}"
