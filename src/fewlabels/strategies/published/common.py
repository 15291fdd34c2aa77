"""What the papers' methods and their baselines share: they bring their own model, and have limits of size."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np
from scipy import sparse

from fewlabels.learning import Labels
from fewlabels.learning.kernel_matrix import Kernel
from fewlabels.pool import Floats, Ints
from fewlabels.strategies.context import Context, Picks

MAX_LABELS = 2_000
MAX_STORED_ROWS = 4_000
"""Where the whole kernel matrix is held."""
MAX_LINEAR_ROWS = 200_000
MAX_LINEAR_VALUES = 25_000_000
ROWS_PER_PICK = 4
"""The least choice that a shortlist leaves to a large batch."""


def in_groups(
    context: Context,
    n: int,
    choose_among: Callable[[Ints, int], Picks],
    *,
    max_rows: int,
    max_batch: int,
    shortlist: Callable[[int], Ints] | None = None,
) -> Picks:
    """Run a method within its limits: on a shortlist, and for a large batch on random groups of that."""
    rows = (shortlist or context.shortlist)(max(max_rows, ROWS_PER_PICK * n))
    n_groups = min(max(ceil(len(rows) / max_rows), ceil(n / max_batch)), n)
    if n_groups == 1:
        return choose_among(rows, n)
    context.note(f"chose the batch in {n_groups:,} parts, each from its own random share of the rows")
    sizes = map(len, np.array_split(range(n), n_groups))
    parts = list(map(choose_among, np.array_split(rows, n_groups), sizes))
    return Picks.highest(
        np.concatenate([part.positions for part in parts]), np.concatenate([part.scores for part in parts]), n
    )


def kernel_row_limit(context: Context, kernel: Kernel) -> int:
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


def has_users_model(context: Context) -> bool:
    return context.given_model is not None or context.learner.estimator is not None


def users_distances(context: Context, rows: Ints) -> Floats:
    """|f| as half the log-odds, which for a model with only a decision function is that function again."""
    p = np.clip(context.probabilities(rows).astype(np.float64), 1e-12, 1 - 1e-12)
    task = context.labels.class_task
    return task.boundary_distances(task.svm_scores(p))


def note_own_model(context: Context, model: str) -> None:
    if has_users_model(context):
        context.note(
            f"this strategy is defined by its own {model}, and chose the batch by that, not by yours"
        )
