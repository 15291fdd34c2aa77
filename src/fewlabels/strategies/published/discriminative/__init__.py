"""Discriminative batch mode active learning (Guo and Schuurmans 2007).

The variable μ picks rows and guesses their labels at once. Here it is a table of classes × unlabelled rows.
"""

from fewlabels.strategies.published.discriminative.strategy import Discriminative

__all__ = ["Discriminative"]
