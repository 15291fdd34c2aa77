"""Compare strategies on data whose labels are known: learning curves, labels saved, and plots."""

from fewlabels.simulation.experiment import simulate
from fewlabels.simulation.repeat import Method
from fewlabels.simulation.result import Result, labels_saved, plot_curves

__all__ = ["Method", "Result", "labels_saved", "plot_curves", "simulate"]
