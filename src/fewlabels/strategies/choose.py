"""Finds a strategy by its name, sets up its context, runs it and checks what it returns."""

import dataclasses
import json
from collections.abc import Collection
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

import numpy as np

from fewlabels.batch import Batch
from fewlabels.errors import InputError, option, require_whole_number
from fewlabels.learning import Labels, Learner
from fewlabels.learning.user_model import GivenProbabilities
from fewlabels.strategies.context import Context, Picks, Strategy

MAX_BATCH = 100_000

# Name to "file:attribute" in this folder: a function, or a dataclass whose fields are its parameters.
STRATEGIES = {
    "auto": "auto:auto",
    "random": "uncertainty:random",
    "margin": "uncertainty:margin",
    "entropy": "uncertainty:entropy",
    "least-confident": "uncertainty:least_confident",
    "ted": "published.ded:TED",
    "ded": "published.ded:DED",
    "discriminative": "published.discriminative:Discriminative",
    "svm-diversity": "published.svm:SVMDiversity",
    "fisher": "published.information:Fisher",
    "svm-batch": "published.svm:SVMBatch",
    "badge": "published.clustering:badge",
    "bait": "published.information:Bait",
    "coreset": "published.clustering:coreset",
    "typiclust": "published.clustering:TypiClust",
    "max-herding": "published.herding:MaxHerding",
    "uncertainty-herding": "published.herding:UncertaintyHerding",
}


def choose(
    strategy: str | Strategy,
    learner: Learner,
    labels: Labels,
    n: int,
    *,
    pending: Collection[int] = (),
    skipped: Collection[int] = (),
    among: Collection[int] | None = None,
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
        among: The only positions that may be chosen. By default, all.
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
    if among is not None:
        context = dataclasses.replace(context, left_out=np.delete(np.arange(len(learner.pool)), list(among)))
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


def resolve(strategy: str | Strategy) -> Strategy:
    """The callable that a strategy's name stands for.

    Args:
        strategy: A callable, a name, `name:key=value,key=value`, or `module:attribute` for your own rule.

    Raises:
        InputError: There is no such strategy or parameter.
    """
    if not isinstance(strategy, str):
        if not callable(strategy):
            raise InputError(f"a strategy is a name or a callable (context, n), not {strategy!r}")
        return strategy() if isinstance(strategy, type) else strategy
    name, _, rest = strategy.partition(":")
    if name in STRATEGIES:
        return _configured(name, resolve_name(f"{__package__}.{STRATEGIES[name]}"), rest)
    if rest and "=" not in rest:
        try:
            return resolve(resolve_name(strategy))
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot load the strategy {strategy!r}: {error}") from error
    close = get_close_matches(name.lower(), STRATEGIES, 1)
    remedy = f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(STRATEGIES)}, or module:name"
    raise InputError(f"there is no strategy {name!r}: {remedy}")


def _configured(name: str, rule: Any, settings: str) -> Strategy:
    known = [field.name for field in dataclasses.fields(rule)] if dataclasses.is_dataclass(rule) else []
    parameters = {}
    for setting in filter(None, settings.split(",")):
        key, equals, value = (piece.strip() for piece in setting.partition("="))
        if not equals or key.replace("-", "_") not in known:
            raise InputError(
                f"{name} has no setting {setting!r}: it takes {', '.join(f'{k}=…' for k in known) or 'none'}"
            )
        parameters[key.replace("-", "_")] = _typed(value)
    return rule(**parameters) if isinstance(rule, type) else rule


def _typed(text: str) -> Any:
    for convert in (json.loads, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return text
