"""Which members a pool gets: those whose views it has."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeAlias

from fewlabels.learning.ensemble.gaussian_process import gaussian_process
from fewlabels.learning.ensemble.member import Member, kernel_member
from fewlabels.learning.ensemble.number_members import CensoredProcess, TransformedLinear
from fewlabels.learning.ensemble.steps import StepRidge
from fewlabels.learning.ensemble.trees import Trees
from fewlabels.learning.ensemble.vector_members import vector_members
from fewlabels.learning.kernels import rbf

Members: TypeAlias = Callable[[Collection[str]], list[Member]]
"""From the names of a pool's views to its members."""

TABLE_MEMBERS = [
    Member("relevant columns", "columns", gaussian_process),
    Member("steps", "columns", StepRidge),
    kernel_member("diffused values", rbf, gamma=0.5, ridge=0.1),
]
PROCESS = Member("process", "standard scores", CensoredProcess)
NUMBER_MEMBERS = [
    PROCESS,
    Member("linear", "standard scores", TransformedLinear),
    Member("trees", "standard scores", Trees),
]


def default_members(views: Collection[str]) -> list[Member]:
    return _beside(vector_members(views), TABLE_MEMBERS, views)


def for_numbers(members: list[Member], views: Collection[str]) -> list[Member]:
    """The same members, but with a table's replaced by those that suit a number."""
    names = {member.name for member in TABLE_MEMBERS}
    return _beside([member for member in members if member.name not in names], NUMBER_MEMBERS, views)


def _beside(vectors: list[Member], table: list[Member], views: Collection[str]) -> list[Member]:
    """Beside text or embeddings, a table's members start with no weight, and earn it."""
    table = [member for member in table if member.view in views]
    return vectors + [replace(member, share=0.0) for member in table] if vectors else table
