"""Listing and editing the classes."""

from __future__ import annotations

from typing import Any

from fewlabels.answers.classes import Class, class_name
from fewlabels.project import answers as answer_log
from fewlabels.project.api.base import ProjectBase


class ClassMethods(ProjectBase):
    @property
    def classes(self) -> list[Any]:
        return list(self.descriptions)

    @property
    def descriptions(self) -> dict[Any, str]:
        return {each.name: each.description for each in self._workspace.snapshot().classes}

    @property
    def class_list(self) -> list[Class]:
        """Each class with its `number`, which never changes, its `name` and its `description`."""
        return self._workspace.snapshot().classes

    def class_name(self, number: int) -> Any:
        """The present name of the class that has or had this number in `class_list`."""
        return self._workspace.snapshot().class_list.name_of(number)

    def add_class(self, name: Any, description: str = "") -> None:
        """Add a class, or describe one that is there already."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.add_distinct(class_name(name), description)

    def describe_class(self, name: Any, description: str) -> None:
        """Replace a class's description. An empty one clears it."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.describe(class_name(name), description)

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class. Every answer follows, and batch files that use the old name still come back."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.rename(class_name(old), class_name(new))

    def merge_classes(self, old: Any, into: Any) -> None:
        """Make every answer of the class `old` an answer of the class `into`."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.merge(class_name(old), class_name(into))

    def remove_class(self, name: Any) -> None:
        """Remove a class. The rows that had it are asked again."""
        with answer_log.editing_classes(self._workspace) as classes:
            classes.remove(class_name(name))

    def fix_classes(self) -> None:
        """Keep the classes in use, in their present order, whatever becomes of their answers."""
        with answer_log.editing_classes(self._workspace):
            pass
