"""What the published rules share: limits on their work, their own models' labels, and checks of settings."""

from collections.abc import Callable, Collection
from dataclasses import replace
from math import ceil, isfinite
from numbers import Real
from typing import Any

import numpy as np

from fewlabels.errors import InputError
from fewlabels.learning import Labels
from fewlabels.learning.kernel_matrix import KernelChoice, without_empty_columns
from fewlabels.learning.kernels import squared_distances
from fewlabels.pool import Floats, Ints, Matrix, is_sparse
from fewlabels.strategies.context import Context

MAX_LABELS = 2_000
MAX_STORED_ROWS = 4_000
"""Where the whole kernel matrix is held."""
MAX_LINEAR_ROWS = 200_000
MAX_LINEAR_VALUES = 25_000_000

DISTANCES_AT_ONCE = 4_000_000


def kernel_row_limit(context: Context, kernel: KernelChoice) -> int:
    if kernel != "linear":
        return MAX_STORED_ROWS
    return min(MAX_LINEAR_ROWS, rows_holding(context, MAX_LINEAR_VALUES))


def rows_holding(context: Context, values: int) -> int:
    """About how many of the pool's rows store that many numbers."""
    sample = context.features(np.arange(0, len(context.pool), ceil(len(context.pool) / 100)))
    per_row = sample.nnz / sample.shape[0] if is_sparse(sample) else sample.shape[1]
    return max(int(values / max(per_row, 1)), 100)


def training_labels(context: Context, labels: Labels) -> Labels:
    """For a method's own model: not too many labels, and only classes that some rows have and some lack."""
    varied = labels.targets[:, labels.targets.any(axis=0) & ~labels.targets.all(axis=0)]
    kept = np.arange(len(labels))
    if len(labels) > MAX_LABELS:
        examples = np.concatenate([varied.argmax(axis=0), varied.argmin(axis=0)])
        kept = np.union1d(context.rng.choice(kept, MAX_LABELS, replace=False), examples)
        context.note(f"the strategy looked at a sample of {len(kept):,} of the {len(labels):,} labelled rows")
    return replace(
        labels, positions=labels.positions[kept], targets=varied[kept], priors=(), names=(), trusted=None
    )


def note_own_model(context: Context, model: str) -> None:
    if context.has_users_model:
        context.note(
            f"this strategy is defined by its own {model}, and chose the batch by that, not by yours"
        )


def taken(context: Context, limit: int) -> Ints:
    """The pending and labelled rows; or, with a note, `limit` of them, the pending ones first."""
    rows = np.concatenate([context.pending[::-1], context.rng.permutation(context.labelled)])
    if len(rows) > limit:
        context.note(f"took account of only {limit:,} of the labelled and pending rows")
    return rows[:limit]


def features_of(context: Context, *groups: Ints, centred: bool = False) -> list[Matrix]:
    """Each group's features, without the sparse columns that none uses. Only dense rows are centred."""
    rows = context.features(np.concatenate(groups))
    if is_sparse(rows):
        rows = without_empty_columns(rows)
    elif centred:
        rows = rows - rows.mean(axis=0)
    ends = np.cumsum([len(group) for group in groups])
    return [rows[end - len(group) : end] for group, end in zip(groups, ends, strict=True)]


def to_nearest(rows: Matrix, centres: Matrix) -> Floats:
    """Each row's squared distance to the nearest centre, or infinity where there is none."""
    nearest = np.full(rows.shape[0], np.inf)
    step = max(DISTANCES_AT_ONCE // rows.shape[0], 1)
    for start in range(0, centres.shape[0], step):
        nearest = np.minimum(nearest, squared_distances(rows, centres[start : start + step]).min(axis=1))
    return nearest


def seed_centres(
    nearest: Floats, distances_to: Callable[[int], Floats], n: int, pick: Callable[[Floats], int]
) -> tuple[Ints, Floats]:
    """Add n centres, each picked by the squared distances to those so far: their indices and distances."""
    chosen, gaps = np.empty(n, dtype=np.intp), np.empty(n)
    for step in range(n):
        chosen[step] = best = pick(nearest)
        gaps[step] = nearest[best]
        nearest = np.minimum(nearest, np.maximum(distances_to(best), 0))
        nearest[best] = -np.inf
    return chosen, np.sqrt(gaps)


# A strategy's settings may come straight from the command line.


def require_positive(**parameters: Any) -> None:
    _require_numbers(parameters, lambda value: value > 0, "a number above 0")


def require_not_negative(**parameters: Any) -> None:
    _require_numbers(parameters, lambda value: value >= 0, "a number, 0 or more")


def require_share(**parameters: Any) -> None:
    _require_numbers(parameters, lambda value: 0 <= value <= 1, "a number from 0 to 1")


def require_count(**parameters: Any) -> None:
    _require_numbers(parameters, lambda value: value >= 1 and value % 1 == 0, "a whole number, 1 or more")


def require_flag(**parameters: Any) -> None:
    for name, value in parameters.items():
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r}")


def require_one_of(choices: Collection[str], **parameters: Any) -> None:
    for name, value in parameters.items():
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"there is no {name} {value!r}: use one of {', '.join(choices)}")


def require_kernel(kernel: Any, gamma: Any) -> None:
    if not callable(kernel):
        require_one_of(("linear", "rbf"), kernel=kernel)
    if gamma is not None:
        require_positive(gamma=gamma)
        if kernel != "rbf":
            raise InputError("gamma belongs to the RBF kernel: set kernel=rbf too, or leave gamma out")


def _require_numbers(parameters: dict[str, Any], allowed: Callable[[Any], bool], wanted: str) -> None:
    for name, value in parameters.items():
        if type(value) is bool or not (isinstance(value, Real) and isfinite(value) and allowed(value)):
            raise InputError(f"{name} must be {wanted}, not {value!r}")
