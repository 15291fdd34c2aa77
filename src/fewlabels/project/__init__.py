"""The labelling loop with its state: `Project`, its questions, and files out and back."""

from fewlabels.project.project import Project
from fewlabels.project.question import Question
from fewlabels.project.status import Status

__all__ = ["Project", "Question", "Status"]
