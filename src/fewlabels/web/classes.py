"""The owner's changes to classes. Each names its class by number, so it never hits or revives another."""

from typing import Any

from starlette.routing import Route

from fewlabels.errors import InputError
from fewlabels.project import Project
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.wire import class_named


class ClassApi:
    def __init__(self, project: Project) -> None:
        self._project = project

    def routes(self) -> list[Route]:
        return routes_for(posts=(self.add_class, self.edit_class, self.merge_class, self.remove_class))

    def add_class(self, call: Call) -> None:
        call.require_owner()
        name = call.get("name", str).strip()
        if name in map(str, self._project.classes):
            raise InputError(f"there is a class {name!r} already: edit it below")
        self._project.add_class(name, call.get("description", str, "").strip())

    def edit_class(self, call: Call) -> None:
        """Only the fields that are sent change."""
        name = self._class(call)
        if "name" in call.values:
            self._project.rename_class(name, name := call.get("name", str).strip())
        if "description" in call.values:
            self._project.describe_class(name, call.get("description", str).strip())

    def merge_class(self, call: Call) -> None:
        self._project.merge_classes(self._class(call), into=self._class(call, "into"))

    def remove_class(self, call: Call) -> None:
        self._project.remove_class(self._class(call))

    def _class(self, call: Call, field: str = "key") -> Any:
        call.require_owner()
        number = call.get(field, int)
        if number not in (each.number for each in self._project.class_list):
            raise InputError("that class was merged or removed meanwhile: choose another")
        return class_named(self._project, number)
