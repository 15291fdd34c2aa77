"""The default learner, and the user's own behind the same interface. Maths only, with no I/O."""

from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.learning.model import Intervals, Model, NumberModel, Predictions, predict

__all__ = ["Intervals", "Labels", "Learner", "Model", "NumberModel", "Predictions", "predict"]
