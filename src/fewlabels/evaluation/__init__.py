"""How good the model is, which answers it doubts and whether to go on, all without spending a label."""

from fewlabels.evaluation.advice import Advice
from fewlabels.evaluation.assessment import Assessment, assess
from fewlabels.evaluation.doubts import Doubt
from fewlabels.evaluation.estimate import Accuracy

__all__ = ["Accuracy", "Advice", "Assessment", "Doubt", "assess"]
