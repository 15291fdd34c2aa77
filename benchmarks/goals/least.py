"""An estimate of the fewest labels that a valid test needs with our model, if it knew the answers.

A valid test must almost never pass where just enough hits hide among the rows that look safest. So it must
read enough of those rows to have met one, however few hits there really are.
"""

import math

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from benchmarks.goals.sets import AT_LEAST, RECALL
from fewlabels import Project
from fewlabels.goals.betting import ALPHA
from fewlabels.goals.planning import Risks, plan

GROWTH = 0.12


def for_accuracy(rows: pd.DataFrame, truth: np.ndarray, seed: int) -> dict:
    """The best moment to stop learning, and then the cheapest test if each row's true risk were known.

    The test's cost is Wald's bound: the rows to draw until the mean evidence reaches log(1 / alpha).
    """
    project, labelled = Project.create(rows, classes=sorted(set(truth)), seed=seed), 0
    too_many, costs = math.floor((1 - AT_LEAST) * len(truth) + 1e-9) + 1, {0: float(len(truth))}
    while labelled + len(truth) * -math.log(ALPHA) / too_many < min(costs.values()):
        batch = project.ask(max(20, int(GROWTH * labelled))).ids
        project.tell({at: truth[at] for at in batch})
        labelled += len(batch)
        guesses = project.predict().query("label_source == 'model'")
        wrong = guesses["label"].to_numpy() != truth[guesses.index]
        risks = IsotonicRegression(increasing=False).fit_transform(guesses["confidence"], wrong.astype(float))
        costs[labelled] = labelled + plan(Risks.of(risks, len(risks)), too_many, -math.log(ALPHA)).cost
    return {"least": min(costs.values()), "least, of which learning": min(costs, key=costs.__getitem__)}


def for_find(to_recall: int, total: int, n_rows: int) -> float:
    """The ranked rows up to the recall, and the share of the others that would meet a hidden one."""
    hidden = math.floor(total / RECALL + 1e-9) + 1 - total
    return to_recall + (n_rows - to_recall) * (1 - ALPHA ** (1 / hidden))
