"""Runs any strategy: sets up its context, and checks what it returns."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fewlabels.batch import Batch
from fewlabels.errors import InputError, option, require_whole_number
from fewlabels.learning import Labels, Learner
from fewlabels.learning.user_model import GivenProbabilities
from fewlabels.strategies.context import Context, Picks, Strategy
from fewlabels.strategies.registry import resolve

MAX_BATCH = 100_000


def choose(
    strategy: str | Strategy,
    learner: Learner,
    labels: Labels,
    n: int,
    *,
    pending: Collection[int] = (),
    skipped: Collection[int] = (),
    probabilities: Any = None,
    state: Any = None,
) -> Batch:
    """A batch whose ids are positions in the learner's pool. The same arguments give the same batch.

    Args:
        strategy: A name, or a callable `(context, n)`.
        learner: The pool, and what fits models to it.
        labels: The answers so far.
        n: The size of the batch. It is cut to the rows that are left.
        pending: The positions that someone is labelling now.
        skipped: The positions that are not to be asked again.
        probabilities: Rows × classes, from a model that was trained elsewhere.
        state: The previous batch's state.

    Raises:
        InputError: An argument is wrong, or the strategy did not return n different open rows.
    """
    rule = resolve(strategy)
    require_whole_number("batch size", n)
    if probabilities is not None:
        labels.task.with_classes(option("probabilities"))
    context = Context(
        learner,
        labels,
        pending=np.array(sorted(pending), dtype=np.intp),
        skipped=np.array(sorted(skipped), dtype=np.intp),
        rng=np.random.default_rng([learner.seed, len(labels), len(pending), len(skipped)]),
        state=state,
        given_model=None if probabilities is None else _given_model(probabilities, len(learner.pool)),
    )
    if n > context.n_open:
        context.note(f"asked for {n:,} rows, but only {context.n_open:,} are left")
    size = min(int(n), context.n_open)
    if size > MAX_BATCH:
        raise InputError(f"a batch holds at most {MAX_BATCH:,} rows, not {n:,}: ask for several smaller ones")
    if size == 0:
        return Batch([], [], context.notes, state)
    picks = _checked(getattr(rule, "__name__", type(rule).__name__), rule(context, size), context, size)
    learner.pool.require_finite()
    return Batch(picks.positions.tolist(), picks.scores.tolist(), context.notes, picks.state)


def _given_model(probabilities: Any, n_rows: int) -> GivenProbabilities:
    table = np.asarray(probabilities)
    if table.ndim != 2 or len(table) != n_rows or table.shape[1] < 2 or table.dtype.kind not in "fiub":
        raise InputError(
            f"probabilities must be numbers, with a row for each of the {n_rows:,} rows of data and a column "
            f"for each of two or more classes; these have shape {table.shape}"
        )
    if not (table.min() >= 0 and table.max() <= 1.001):
        row = np.argmin(((table >= 0) & (table <= 1.001)).all(axis=1))
        raise InputError(
            f"row {row} of probabilities has a value outside 0 to 1: apply softmax to raw scores"
        )
    return GivenProbabilities(table)


def _checked(name: str, result: Any, context: Context, n: int) -> Picks:
    positions = np.asarray(result.positions if isinstance(result, Picks) else result)
    if positions.shape != (n,) or positions.dtype.kind not in "iu":
        raise InputError(
            f"the strategy {name} must return {n} integer positions; "
            f"it returned {positions.size} of type {positions.dtype}"
        )
    is_open = (positions >= 0) & (positions < len(context.pool))
    is_open[is_open] = context.is_open[positions[is_open]]
    if not is_open.all():
        raise InputError(
            f"the strategy {name} returned position {positions[~is_open][0]}, which is not among "
            "context.candidates: return those positions themselves, not indices into them"
        )
    if len(np.unique(positions)) < n:
        raise InputError(f"the strategy {name} returned a row twice: return {n} different ones")
    if not isinstance(result, Picks):
        return Picks(positions, np.arange(n, 0, -1.0))
    return Picks(positions, np.asarray(result.scores, dtype=float), result.state)
