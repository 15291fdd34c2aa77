"""The members that learn from embeddings and from sparse counts, such as words."""

from collections.abc import Collection

from fewlabels.learning.ensemble.member import Member, kernel_member
from fewlabels.learning.kernels import rbf
from fewlabels.learning.views.vectors import PART_VIEWS, SMOOTHED_VIEWS

_GAMMAS = {"attitude": 0.1}  # its few directions act almost linearly
_OF_PARTS = [
    kernel_member(view, rbf, gamma=_GAMMAS.get(part, 0.5), ridge=0.05) for part, view in PART_VIEWS.items()
]
VECTOR_MEMBERS = [
    *_OF_PARTS,
    *(kernel_member(view, rbf, gamma=0.5, ridge=0.05) for view in ("embedding", *SMOOTHED_VIEWS)),
    kernel_member("terms", rbf, gamma=0.1, ridge=0.01),
]


def vector_members(views: Collection[str]) -> list[Member]:
    """Several embeddings get a member each: together they only do as well as their average."""
    joint = "embedding" if any(member.view in views for member in _OF_PARTS) else None
    return [member for member in VECTOR_MEMBERS if member.view in views and member.view != joint]
