"""What only the owner may change: the questions, their classes and their goals.

A request names a class by its number, so it never hits or revives another.
"""

from typing import Any

from starlette.routing import Route

from fewlabels.errors import InputError
from fewlabels.project import Project, Question
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.wire import class_named
from fewlabels.web.worker import Runner, run_on


class OwnerApi:
    def __init__(self, project: Project, runner: Runner) -> None:
        self._project = project
        self._runner = runner

    def routes(self) -> list[Route]:
        classes = (self.add_class, self.edit_class, self.merge_class, self.split_class, self.remove_class)
        posts = (*classes, self.set_goal)
        return routes_for(posts=posts, owner_only=True)

    def add_class(self, call: Call) -> None:
        question, name = call.question(self._project), call.get("name", str).strip()
        if name in map(str, question.classes):
            raise InputError(f"there is a class {name!r} already: edit it below")
        question.add_class(name, call.get("description", str, "").strip())

    def edit_class(self, call: Call) -> None:
        """Only the fields that are sent change."""
        question = call.question(self._project)
        name = _class(question, call)
        if "name" in call.values:
            question.rename_class(name, name := call.get("name", str).strip())
        if "description" in call.values:
            question.describe_class(name, call.get("description", str).strip())

    def merge_class(self, call: Call) -> None:
        question = call.question(self._project)
        question.merge_classes(_class(question, call), into=_class(question, call, "into"))

    def split_class(self, call: Call) -> None:
        question = call.question(self._project)
        question.split_class(_class(question, call), [name.strip() for name in call.ids("into")])
        self._deal_anew(call)

    def remove_class(self, call: Call) -> None:
        question = call.question(self._project)
        question.remove_class(_class(question, call))
        self._deal_anew(call)

    def set_goal(self, call: Call) -> None:
        goal = call.values.get("goal")
        if not isinstance(goal, str | dict | None):
            raise InputError("that is no goal: reload the page")
        run_on(self._runner, call.question(self._project), Question.set_goal, goal)

    def _deal_anew(self, call: Call) -> None:
        """The rows that lost their class come first in a deal, and should not wait behind those in hand."""
        self._project.release(call.person, lapsing_only=True)


def _class(question: Question, call: Call, field: str = "key") -> Any:
    number = call.get(field, int)
    if number not in (each.number for each in question.class_list):
        raise InputError("that class was merged or removed meanwhile: choose another")
    return class_named(question, number)
