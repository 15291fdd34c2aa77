"""The default learner and `auto`, each time with one piece taken out."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from unittest.mock import patch

import numpy as np

from fewlabels.learning import Learner, ridge, self_training, views
from fewlabels.learning.members import PLAIN_TABLE_MEMBERS, TABLE_MEMBERS, VECTOR_MEMBERS, default_members
from fewlabels.project import model_cache
from fewlabels.strategies import auto


def _without_member(name: str) -> AbstractContextManager:
    def others(names):
        return [member for member in default_members(names) if member.name != name]

    return patch.object(model_cache, "Learner", partial(Learner, members=others))


# By the name that stands for the model in a method, as in auto+no-trees.
ABLATIONS: dict[str, Callable[[], AbstractContextManager]] = {
    **{
        f"no-{member.name.replace(' ', '-')}": partial(_without_member, member.name)
        for member in (*TABLE_MEMBERS, *PLAIN_TABLE_MEMBERS, *VECTOR_MEMBERS)
    },
    "no-relatedness": partial(patch.object, views, "_relatedness", lambda _, is_flag: np.ones(len(is_flag))),
    "no-rare-lift": partial(patch.object, self_training, "RARE_LIFT", 0),
    "no-self-training": partial(patch.object, self_training, "WEIGHT", 0),
    "no-second-ridge": partial(patch.object, ridge, "RIDGE_FACTORS", [1]),
    "no-conditioning": partial(patch.object, auto, "MOST_KNOWN", 1),
}
