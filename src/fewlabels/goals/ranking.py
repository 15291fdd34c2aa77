"""Orders a pool by how likely each row is to be of one class.

A linear pass scores every row, and the likeliest are then scored in full. For texts that takes two kernel
ridge regressions in which the few rows found weigh as much as all the others: one on the words that two texts
share, counted for more where their meanings agree too, and one on their places among their neighbours. Other
rows, and a user's own model, are scored by the learner.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg, sparse

from fewlabels.learning import Labels, Learner
from fewlabels.learning.kernels import inner_products, squared_distances, squared_norms
from fewlabels.pool import Bools, Floats, Matrix, Part, Rows
from fewlabels.pool.sources import stack
from fewlabels.pool.threads import one_blas_thread

TEXTS_SCORED, ROWS_SCORED = 3_000, 12_000
MOST_EXAMPLES = 1_200
"""Of each kind."""
# `python -m benchmarks.goals` measures these.
RIDGE_FOUND, RIDGE_OTHERS = 2.0, 6.0
BESIDE_WORDS = 0.15
LAYOUT_SHARE, LAYOUT_GAMMA = 0.3, 3.0


def likelihoods(
    learner: Learner, labels: Labels, column: int | None, description: Rows | None, wanted: Bools
) -> Floats:
    """A score for each row of the pool. Only the order among the `wanted` rows has a meaning.

    There must be a row of the class, or a `description`, which serves as one.
    """
    rng = np.random.default_rng([learner.seed, 3, len(labels)])
    is_found = np.zeros(len(labels), bool) if column is None else labels.targets[:, column]
    found, others = (
        rng.permutation(labels.positions[kind])[:MOST_EXAMPLES] for kind in (is_found, ~is_found)
    )
    examples = [learner.pool.take(np.concatenate([others, found]))] if len(labels) else []
    examples += [] if description is None else [description]
    signs = np.where(np.arange(sum(map(len, examples))) < len(others), -1.0, 1.0)
    sample = learner.pool.take(learner.views.positions[:: 1 + len(learner.views.positions) // 2_000])
    can_learn = column is not None and labels.informative
    by_kernels = "words" in sample.parts and (learner.estimator is None or not can_learn)

    rows, size = np.flatnonzero(wanted), TEXTS_SCORED if by_kernels else ROWS_SCORED
    scores: Floats = np.zeros(len(wanted))
    if len(rows) > size or not (by_kernels or can_learn):
        scores = learner.pool.map_blocks(_Linear.fit(examples, signs, sample), np.concatenate, threaded=True)
        if not (by_kernels or can_learn):
            return scores
        # Random rows show what a linear model cannot see.
        random_rows = learner.views.positions[wanted[learner.views.positions]][: 0 if by_kernels else None]
        rows = np.union1d(rows[np.argpartition(-scores[rows], size)[:size]], random_rows)
    if not len(rows):
        return scores
    if by_kernels:
        full = _by_kernels(learner, examples, signs, sample, learner.pool.take(rows))
    else:
        full = learner.fit(labels).scores(learner.pool.take(rows))[:, column]
    scores = scores.astype(float)
    scores[rows] = scores.max() + 1 + full - full.min()
    return scores


def _by_kernels(learner: Learner, examples: list[Rows], signs: Floats, sample: Rows, rows: Rows) -> Floats:
    def similarity(left: dict[Part, Matrix], right: dict[Part, Matrix]) -> Floats:
        kernel = inner_products(left["words"], right["words"])
        return kernel * (1 + left["embedding"] @ right["embedding"].T) if "embedding" in left else kernel

    def centred(parts: dict[Part, Matrix]) -> dict[Part, Matrix]:
        if "embedding" not in parts:
            return parts
        meanings = parts["embedding"] - sample.parts["embedding"].mean(axis=0)
        return parts | {"embedding": meanings / np.sqrt(squared_norms(meanings) + 1e-9)[:, None]}

    known, asked = centred(_joined(examples)), centred(dict(rows.parts))
    by_words = similarity(asked, known) @ _ridge(similarity(known, known), signs)

    places = np.vstack([learner.views.layout(each) for each in examples])
    gamma = LAYOUT_GAMMA / max(2 * float(learner.views.layout(sample).var(axis=0).sum()), 1e-9)
    weights = _ridge(np.exp(-gamma * squared_distances(places, places)), signs)
    by_place = np.exp(-gamma * squared_distances(learner.views.layout(rows), places)) @ weights
    by_words, by_place = (each / max(each.std(), 1e-12) for each in (by_words, by_place))
    return (1 - LAYOUT_SHARE) * by_words + LAYOUT_SHARE * by_place


@dataclass(frozen=True)
class _Linear:
    weights: dict[Part, Floats]

    @classmethod
    def fit(cls, examples: list[Rows], signs: Floats, sample: Rows) -> "_Linear":
        scaled, scales = {}, {}
        for part, matrix in _joined(examples).items():
            usual = sample.parts[part]
            if sparse.issparse(matrix):
                scales[part] = 1 / np.sqrt(max(float(squared_norms(usual).mean()), 1e-12))
                scaled[part] = matrix * scales[part]
            else:
                share = BESIDE_WORDS if "words" in sample.parts else 1
                spread = np.where(np.ptp(usual, axis=0) > 0, usual.std(axis=0, dtype=float), np.inf)
                scales[part] = np.sqrt(share / usual.shape[1]) / spread
                scaled[part] = (matrix - usual.mean(axis=0)) * scales[part]
        duals = _ridge(np.sum([inner_products(matrix, matrix) for matrix in scaled.values()], axis=0), signs)
        weigh = partial(np.asarray, dtype=np.float32)
        return cls({part: weigh(matrix.T @ duals * scales[part]) for part, matrix in scaled.items()})

    def __call__(self, rows: Rows) -> Floats:
        return np.sum([rows.parts[part] @ weights for part, weights in self.weights.items()], axis=0)


@one_blas_thread()
def _ridge(kernel: Floats, signs: Floats) -> Floats:
    """The dual weights. The added constant stands for an intercept."""
    balance = int(np.sum(signs > 0)) / max(int(np.sum(signs < 0)), 1)
    ridges = np.where(signs > 0, RIDGE_FOUND * min(balance, 1), RIDGE_OTHERS)
    return linalg.cho_solve(linalg.cho_factor(kernel + 1 + np.diag(ridges)), signs).astype(np.float32)


def _joined(examples: list[Rows]) -> dict[Part, Matrix]:
    return {part: stack([each.parts[part] for each in examples]) for part in examples[0].parts}
