"""The default learner, and the user's own behind the same interface. Maths only, with no I/O."""

from fewlabels.answers.predictions import Intervals, Predictions
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.learning.model import AnyModel, Model, NumberModel, predict, predict_rows

__all__ = [
    "AnyModel",
    "Intervals",
    "Labels",
    "Learner",
    "Model",
    "NumberModel",
    "Predictions",
    "predict",
    "predict_rows",
]
