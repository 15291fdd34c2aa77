"""What only the owner may see or change about the team: who is how good, who counts, and the guidelines."""

from typing import Any

from starlette.routing import Route

from fewlabels.project import Project, Question
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.wire import plain
from fewlabels.web.worker import Runner, run_on


class TeamApi:
    def __init__(self, project: Project, runner: Runner) -> None:
        self._project = project
        self._runner = runner

    def routes(self) -> list[Route]:
        return routes_for(
            reads=[self.annotators], posts=[self.set_aside, self.set_guidelines], owner_only=True
        )

    def annotators(self, call: Call) -> list[dict[str, Any]]:
        people = run_on(self._runner, call.question(self._project), Question.annotators)
        return [
            plain(each | {"confusions": list(map(str, each["confusions"]))})
            for each in people.reset_index().to_dict("records")
        ]

    def set_aside(self, call: Call) -> None:
        self._project.set_aside(call.get("person", str), call.get("aside", bool))

    def set_guidelines(self, call: Call) -> None:
        self._project.set_guidelines(call.get("text", str))
