"""What the papers' methods and their baselines share: they bring their own model, and have limits of size."""

from dataclasses import replace
from math import ceil

import numpy as np
from scipy import sparse

from fewlabels.learning import Labels
from fewlabels.learning.kernel_matrix import KernelChoice
from fewlabels.strategies.context import Context

MAX_LABELS = 2_000
MAX_STORED_ROWS = 4_000
"""Where the whole kernel matrix is held."""
MAX_LINEAR_ROWS = 200_000
MAX_LINEAR_VALUES = 25_000_000


def kernel_row_limit(context: Context, kernel: KernelChoice) -> int:
    if kernel != "linear":
        return MAX_STORED_ROWS
    return min(MAX_LINEAR_ROWS, rows_holding(context, MAX_LINEAR_VALUES))


def rows_holding(context: Context, values: int) -> int:
    """About how many of the pool's rows store that many numbers."""
    sample = context.features(np.arange(0, len(context.pool), ceil(len(context.pool) / 100)))
    per_row = sample.nnz / sample.shape[0] if sparse.issparse(sample) else sample.shape[1]
    return max(int(values / max(per_row, 1)), 100)


def training_labels(context: Context, labels: Labels) -> Labels:
    """For a method's own model: not too many labels, and only classes that some rows have and some lack."""
    varied = labels.targets[:, labels.targets.any(axis=0) & ~labels.targets.all(axis=0)]
    kept = np.arange(len(labels))
    if len(labels) > MAX_LABELS:
        examples = np.concatenate([varied.argmax(axis=0), varied.argmin(axis=0)])
        kept = np.union1d(context.rng.choice(kept, MAX_LABELS, replace=False), examples)
        context.note(f"the strategy looked at a sample of {len(kept):,} of the {len(labels):,} labelled rows")
    return replace(labels, positions=labels.positions[kept], targets=varied[kept], priors=(), names=())


def note_own_model(context: Context, model: str) -> None:
    if context.has_users_model:
        context.note(
            f"this strategy is defined by its own {model}, and chose the batch by that, not by yours"
        )
