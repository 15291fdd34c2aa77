"""Rules that choose a batch: any callable `(context, n)` that returns `Picks`, or just positions."""

from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.choose import STRATEGIES, choose, resolve
from fewlabels.strategies.context import Context, Picks, Strategy
from fewlabels.strategies.published.clustering import TypiClust
from fewlabels.strategies.published.ded import DED, TED
from fewlabels.strategies.published.discriminative import Discriminative
from fewlabels.strategies.published.herding import MaxHerding, UncertaintyHerding
from fewlabels.strategies.published.information import Bait, Fisher
from fewlabels.strategies.published.svm import SVMBatch, SVMDiversity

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
    "cold_start",
    "resolve",
]
