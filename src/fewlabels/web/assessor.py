"""Every figure that needs a fit, worked out as labels grow and kept for everyone."""

import threading
from dataclasses import dataclass
from typing import Any

from fewlabels.project import Question, Status
from fewlabels.web.wire import LabelWriter, plain
from fewlabels.web.worker import Runner, run_on

# Unasked, the model is judged again once the labels have grown by both of these. That draws the curve.
LEAST_NEW_LABELS, LEAST_GROWTH = 10, 0.1


@dataclass(frozen=True)
class Figures:
    progress: dict[str, Any]
    """What the Progress screen shows."""
    doubted: list[dict[str, Any]]
    labelled: int
    revision: object
    setting: object
    """The rows, classes, goal and check under which the figures were found."""


class Assessor:
    """Of one question."""

    def __init__(self, question: Question, runner: Runner) -> None:
        self._question = question
        self._runner = runner
        self._latest: Figures | None = None
        self._lock = threading.Lock()

    def current(self) -> Figures:
        """Reflects every answer so far."""
        with self._lock:
            latest, setting = self._latest, _setting(self._question, self._question.status())
            if not latest or (latest.revision, latest.setting) != (self._question.revision, setting):
                self._latest = latest = run_on(self._runner, self._question, _assess)
            return latest

    def keep_up(self) -> None:
        status = self._question.status()
        if self.is_outdated(status) or (not self._latest and status.labelled >= LEAST_NEW_LABELS):
            self.current()

    def is_outdated(self, status: Status) -> bool:
        """Whether there are figures, and so much has changed that they should be found again unasked."""
        if not (latest := self._latest):
            return False
        goal = latest.progress["goal"]
        if latest.setting != _setting(self._question, status) or status.labelled < latest.labelled:
            return True
        if goal and goal["met"]:  # a promise is withdrawn as soon as it no longer holds
            return latest.revision != self._question.revision
        growth = 0 if goal else LEAST_GROWTH * latest.labelled
        return status.labelled - latest.labelled >= max(LEAST_NEW_LABELS, growth)

    def verdict(self, status: Status) -> dict[str, Any]:
        """The latest advice and goal, with no fit. Both are None if they were for other rows or goals."""
        latest = self._latest
        if not latest or latest.setting != _setting(self._question, status):
            return {"advice": None, "goal": None}
        goal = latest.progress["goal"]
        return {"advice": latest.progress["advice"], "goal": goal and goal | {"curve": None}}


def _setting(question: Question, status: Status) -> object:
    return status.rows, len(status.classes), question.goal, status.check is None


def _assess(question: Question) -> Figures:
    revision = question.revision  # first, so that an answer which comes meanwhile makes these figures old
    status, write = question.status(), LabelWriter(question)
    progress = {
        "accuracy": status.accuracy,
        "checkedByTeam": status.checked_by_team,
        "largestShare": status.largest_share,
        "error": status.error,
        "r2": status.r2,
        "perClass": [plain(each) | {"name": str(each.name)} for each in status.per_class],
        "advice": status.advice,
        "goal": status.goal,
        "hints": status.hints,
        "judgesModel": status.judges_model,
        "doubted": len(status.doubted),
        "curve": question.accuracy_history().to_dict("records"),
    }
    doubted = [
        {
            "id": str(each.id),
            "label": write(each.label),
            "suggestion": write(each.suggestion),
            "probability": plain(each.probability),
        }
        for each in status.doubted
    ]
    return Figures(plain(progress), doubted, status.labelled, revision, _setting(question, status))
