"""Runs the checks, and words their failures."""

import inspect
import warnings
from collections.abc import Collection

from fewlabels.errors import InputError
from fewlabels.strategies import Strategy, resolve
from fewlabels.testing.checks import CHECKS, COPY_CHECKS


def check_strategy(
    strategy: str | Strategy, *, avoids_copies: bool = False, skip: Collection[str] = ()
) -> None:
    """Run every check, and raise an AssertionError that lists those that fail.

    `avoids_copies` adds the checks that `auto` passes and most published rules do not: that no label is spent
    on a copy of a row. `skip` names checks to leave out.
    """
    rule = resolve(strategy)
    for name in skip:
        _require_known(name)
    names = [name for name in [*CHECKS, *(COPY_CHECKS if avoids_copies else ())] if name not in skip]
    failures = []
    for name in names:
        try:
            run_check(name, rule)
        except AssertionError as failure:
            failures.append(failure)
    if failures:
        listed = "\n".join(f"- {failure}" for failure in failures)
        first_cause = failures[0].__cause__
        raise AssertionError(f"{len(failures)} of {len(names)} checks failed:\n{listed}") from first_cause


def run_check(name: str, strategy: str | Strategy) -> None:
    """Run one check from `CHECKS` or `COPY_CHECKS`. NumPy's warnings of NaN and overflow fail it."""
    _require_known(name)
    check, rule = (CHECKS | COPY_CHECKS)[name], resolve(strategy)
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            check(rule)
    except Exception as error:
        cause = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
        cases = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
        raise AssertionError(f"{name}: {inspect.getdoc(check)}\n  But{cases}: {cause}") from error


def _require_known(name: str) -> None:
    if name not in CHECKS | COPY_CHECKS:
        raise InputError(f"there is no check {name!r}: use one of {', '.join(CHECKS | COPY_CHECKS)}")
