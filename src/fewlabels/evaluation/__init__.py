"""How good the model is, which answers it doubts and whether to go on, all without spending a label."""

from fewlabels.evaluation.assessment import assess
from fewlabels.evaluation.results import Advice, Assessment, ClassFigures, Doubt, Estimate

__all__ = [
    "Advice",
    "Assessment",
    "ClassFigures",
    "Doubt",
    "Estimate",
    "assess",
]
