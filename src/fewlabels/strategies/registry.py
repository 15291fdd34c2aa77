"""Strategies by name."""

import dataclasses
import json
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

from fewlabels.errors import InputError
from fewlabels.strategies.context import Strategy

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
    "svm-diversity": "published.svm_diversity:SVMDiversity",
    "fisher": "published.fisher:Fisher",
    "svm-batch": "published.svm_batch:SVMBatch",
    "badge": "published.badge:badge",
    "bait": "published.bait:Bait",
    "coreset": "published.coreset:coreset",
    "typiclust": "published.typiclust:TypiClust",
    "max-herding": "published.max_herding:MaxHerding",
    "uncertainty-herding": "published.uncertainty_herding:UncertaintyHerding",
}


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
