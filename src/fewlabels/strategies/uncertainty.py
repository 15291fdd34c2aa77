"""Rules that score each row alone."""

from functools import partial

import numpy as np
from scipy.special import entr

from fewlabels.learning import Labels
from fewlabels.pool import Floats
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.context import Context, Picks


def random(context: Context, n: int) -> Picks:
    return Picks(context.sample(n), np.zeros(n))


def margin(context: Context, n: int) -> Picks:
    context.require_classes("margin")
    return context.least_certain(n) if context.has_model else cold_start(context, n)


def entropy(context: Context, n: int) -> Picks:
    context.require_classes("entropy")
    score = partial(_entropy, context.labels)
    return context.highest(score, n) if context.has_model else cold_start(context, n)


def least_confident(context: Context, n: int) -> Picks:
    context.require_classes("least-confident")
    score = partial(_chance_of_error, context.labels)
    return context.highest(score, n) if context.has_model else cold_start(context, n)


def _entropy(labels: Labels, probabilities: Floats) -> Floats:
    return entr(np.maximum(np.hstack(labels.head.split(probabilities)), 0)).sum(axis=1)


def _chance_of_error(labels: Labels, probabilities: Floats) -> Floats:
    return 1 - labels.class_task.decide(probabilities).confidence
