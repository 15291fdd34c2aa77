"""From a row's cells to its features."""

from fewlabels.features.base import Encoder
from fewlabels.features.featurizer import Featurizer, make_pool
from fewlabels.features.sentences import NAMES

__all__ = ["NAMES", "Encoder", "Featurizer", "make_pool"]
