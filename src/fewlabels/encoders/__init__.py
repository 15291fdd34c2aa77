"""From a row's cells to its features."""

from fewlabels.encoders.featurizer import Featurizer, make_pool

__all__ = ["Featurizer", "make_pool"]
