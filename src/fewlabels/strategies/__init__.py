"""Rules that choose a batch: any callable `(context, n)` that returns `Picks`, or just positions."""

from fewlabels.strategies.choose import choose
from fewlabels.strategies.context import Context, Picks, Strategy
from fewlabels.strategies.published.bait import Bait
from fewlabels.strategies.published.ded import DED, TED
from fewlabels.strategies.published.discriminative import Discriminative
from fewlabels.strategies.published.fisher import Fisher
from fewlabels.strategies.published.max_herding import MaxHerding
from fewlabels.strategies.published.svm_batch import SVMBatch
from fewlabels.strategies.published.svm_diversity import SVMDiversity
from fewlabels.strategies.published.typiclust import TypiClust
from fewlabels.strategies.published.uncertainty_herding import UncertaintyHerding
from fewlabels.strategies.registry import STRATEGIES, resolve

__all__ = [
    "DED",
    "STRATEGIES",
    "TED",
    "Bait",
    "Context",
    "Discriminative",
    "Fisher",
    "MaxHerding",
    "Picks",
    "SVMBatch",
    "SVMDiversity",
    "Strategy",
    "TypiClust",
    "UncertaintyHerding",
    "choose",
    "resolve",
]
