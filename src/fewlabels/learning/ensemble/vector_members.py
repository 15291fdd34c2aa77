"""The members that learn from embeddings and from sparse counts, such as words."""

from collections.abc import Collection

from fewlabels.learning.ensemble.member import Member, kernel_member
from fewlabels.learning.kernels import rbf

_MEMBERS = [
    kernel_member("embedding", rbf, gamma=0.5, ridge=0.05),
    kernel_member("smoothed_pca", rbf, gamma=0.5, ridge=0.05),
    kernel_member("smoothed_lsa", rbf, gamma=0.5, ridge=0.05),
    kernel_member("terms", rbf, gamma=0.1, ridge=0.01),
]


def vector_members(views: Collection[str]) -> list[Member]:
    return [member for member in _MEMBERS if member.view in views]
