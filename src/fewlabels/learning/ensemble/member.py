"""A member of the ensemble: one way to regress the targets on one view of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from fewlabels.learning.ensemble.ridge import KernelRidge
from fewlabels.learning.kernels import Radial
from fewlabels.pool import Floats, Matrix


class Fitted(Protocol):
    held_out: Floats

    def predict(self, rows: Matrix) -> Floats: ...


@dataclass(frozen=True)
class Member:
    name: str
    view: str
    fit: Callable[[Matrix, Floats], Fitted]
    share: float = 1.0
    """Its weight in the stack, relative to the others', before the answers say more."""


def kernel_member(view: str, kernel: Callable[..., Floats], *, gamma: float, ridge: float) -> Member:
    return Member(view, view, partial(KernelRidge, Radial(kernel.__name__, gamma), ridge))
