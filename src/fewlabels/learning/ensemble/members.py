"""Which members a pool gets: those whose views it has."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeAlias

from fewlabels.learning.ensemble.member import Member, kernel_member
from fewlabels.learning.ensemble.relevance import RelevanceRidge
from fewlabels.learning.ensemble.trees import Trees
from fewlabels.learning.ensemble.vector_members import vector_members
from fewlabels.learning.kernels import laplace, rbf

Members: TypeAlias = Callable[[Collection[str]], list[Member]]
"""From the names of a pool's views to its members."""

TABLE_MEMBERS = [
    Member("relevant columns", "columns", RelevanceRidge),
    Member("trees", "columns", Trees),
    kernel_member("ranks", laplace, gamma=0.7, ridge=0.02),
    kernel_member("diffused values", rbf, gamma=0.5, ridge=0.1),
    kernel_member("clusters", rbf, gamma=0.3, ridge=0.1),
]


def default_members(views: Collection[str]) -> list[Member]:
    vectors, table = vector_members(views), [member for member in TABLE_MEMBERS if member.view in views]
    # Beside text or embeddings, a table's members start with no weight, and earn it.
    return vectors + [replace(member, share=0.0) for member in table] if vectors else table
