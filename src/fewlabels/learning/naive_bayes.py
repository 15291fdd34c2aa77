"""Naive Bayes on soft bins. It learns from very few labels, and sees classes that differ only in spread."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from fewlabels.learning.operations import Projection, Ramps, Rescale, Softmax
from fewlabels.learning.ridge import Fitted
from fewlabels.pool import Floats

PRIOR_ROWS = 3.0  # spread like all the rows, and added to each class
PRIOR_CLASS_SIZE = 0.01


def naive_bayes(ramps: Ramps, rows: Floats, targets: Floats) -> Fitted:
    """Rows whose targets have the same signs form a class. It predicts the expected class's mean targets."""
    ramps = replace(ramps, scales=1 / (ramps.high - ramps.low))
    to_bins, first_bins = _bins_between(ramps)
    bins = ramps(rows) @ to_bins + first_bins
    classes = np.unique(targets > 0, axis=0, return_inverse=True)[1]
    is_member = classes[:, None] == np.arange(classes.max() + 1)
    sizes, counts = is_member.sum(axis=0), is_member.T @ bins + PRIOR_ROWS * (bins.mean(axis=0) + 1e-3)
    means, power = is_member.T @ targets / sizes[:, None], _independent_share(rows)

    log_chances = power * np.log(counts / (sizes + PRIOR_ROWS)[:, None]).T
    log_sizes = np.log(sizes + PRIOR_CLASS_SIZE)
    held_out, others = bins @ log_chances + log_sizes, sizes[classes] - 1
    without_own = np.log((counts[classes] - bins) / (others + PRIOR_ROWS)[:, None])
    held_out[is_member] = power * (bins * without_own).sum(axis=1) + np.log(others + PRIOR_CLASS_SIZE)
    steps = (
        ramps,
        Projection((to_bins @ log_chances).astype(np.float32)),
        Rescale(-(first_bins @ log_chances + log_sizes).astype(np.float32)),
        Softmax(),
        Projection(means.astype(np.float32)),
    )
    return Fitted(steps, softmax(held_out, axis=1) @ means)


def _bins_between(ramps: Ramps) -> tuple[Floats, Floats]:
    """The matrix and offsets that turn ramps from 0 to 1 into overlapping bins, one at each ramp's end.

    Each ramp moves a row out of the bin at its lower end, and into the bin at its upper end.
    """
    ends = np.column_stack([np.tile(ramps.columns, 2), np.concatenate([ramps.low, ramps.high])])
    bins, index = np.unique(ends, axis=0, return_inverse=True)
    lower, upper = np.split(np.eye(len(bins))[index], 2)
    return upper - lower, 1 - upper.sum(axis=0)


def _independent_share(rows: Floats) -> float:
    """The likelihood's power. Columns that go together repeat their evidence, so it is counted for less."""
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    columns = centred[:, np.ptp(rows, axis=0) > 0]
    columns /= np.linalg.norm(columns, axis=0)
    width = max(columns.shape[1], 1)
    gram = columns.T @ columns if width < len(rows) else columns @ columns.T
    # The sum of a column's squared correlations, less what chance gives so few rows.
    repeats = np.square(gram).sum() / width - (width - 1) / max(len(rows) - 1, 1)
    return float(max(repeats, 1) ** -0.5)
