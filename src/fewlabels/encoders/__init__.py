"""From a row's cells to its features."""

from fewlabels.encoders.base import Encoder
from fewlabels.encoders.featurizer import Featurizer, make_pool
from fewlabels.encoders.sentences import NAMES

__all__ = ["NAMES", "Encoder", "Featurizer", "make_pool"]
