"""Orders a pool by how likely each row is to be of one class.

A linear pass scores every row, and the likeliest are then scored in full. For texts that takes two kernel
ridge regressions in which the few rows found weigh as much as all the others. One is on the words that two
texts and their neighbours share, counted for more where their meanings agree too. The other is on their
meanings alone. Other rows, and those of a user's own model, are scored by the learner, which also has a say
wherever there are hints.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg, sparse

from fewlabels.learning import Labels, Learner, Model
from fewlabels.learning.kernels import inner_products, squared_norms
from fewlabels.learning.passages import passage_model
from fewlabels.pool import Bools, Floats, Ints, Matrix, Part, Rows
from fewlabels.pool.sources import stack
from fewlabels.pool.threads import one_blas_thread

TEXTS_SCORED, ROWS_SCORED = 1_500, 12_000
TEXTS_KEPT = 3_000
"""A pool of up to so many texts is scored whole, and its kernels are kept between batches."""
MOST_EXAMPLES = 1_200
"""Of each kind."""
# `python -m benchmarks.goals` measures these.
RIDGE_FOUND, RIDGE_OTHERS = 2.0, 6.0
BESIDE_WORDS = 0.15
AGREEMENT, GAMMA, MEANING_SHARE, NEIGHBOURS = 2.5, 2.0, 0.3, 11
PASSAGE_VOTES = 2
MEANING_PARTS: tuple[Part, ...] = ("embedding", "tone", "opening", "ending")

_kept: WeakKeyDictionary[object, tuple[list[str], tuple[Floats, Floats]]] = WeakKeyDictionary()


def likelihoods(
    learner: Learner, labels: Labels, column: int | None, description: Rows | None, wanted: Bools
) -> Floats | None:
    """A score for each row of the pool. Only the order among the `wanted` rows has a meaning.

    None while no row of the class is known, no `description` serves as one, and no hint names it.
    """
    pool, rng = learner.pool, np.random.default_rng([learner.seed, 3, len(labels)])
    is_found, hinted = np.zeros(len(labels), bool), np.zeros(len(pool))
    if column is not None:
        is_found = labels.targets[:, column]
        hinted = sum((hints.targets[hints.codes, column] for hints in pool.hints.values()), hinted)
    has_examples = bool(is_found.any()) or description is not None
    if not has_examples and not hinted.any():
        return None
    found, others = (
        rng.permutation(labels.positions[kind])[:MOST_EXAMPLES] for kind in (is_found, ~is_found)
    )
    known = np.concatenate([others, found])
    examples = [pool.take(known)] if len(labels) else []
    examples += [] if description is None else [description]
    signs = np.where(np.arange(sum(map(len, examples))) < len(others), -1.0, 1.0)
    sample = pool.take(learner.views.positions[:: 1 + len(learner.views.positions) // 2_000])

    is_text, can_learn = "words" in sample.parts, bool(is_found.any()) and labels.informative
    scorers: list[Callable[[Rows], Floats]] = []
    if hinted.any() or (can_learn and not (is_text and learner.estimator is None)):
        scorers.append(lambda rows: cast(Model, learner.fit(labels)).scores(rows)[:, column])
    if is_text and has_examples and not (can_learn and learner.estimator is not None):
        scorers.append(partial(_by_kernels, learner, known, description, signs, sample))

    if (by_passages := _by_passages(learner, labels, column)) is not None:
        scorers += [by_passages] * PASSAGE_VOTES

    rows, scores = np.flatnonzero(wanted), hinted
    size = TEXTS_SCORED if is_text and len(pool) > TEXTS_KEPT else ROWS_SCORED
    if len(rows) > size or not scorers:
        if has_examples:
            linear = pool.map_blocks(_Linear.fit(examples, signs, sample), np.concatenate, threaded=True)
            scores = scores + _standard(linear)
        # Random rows show what a linear model cannot see in a table.
        random_rows = rows[:0] if is_text else learner.views.positions[wanted[learner.views.positions]]
        rows = np.union1d(rows[np.argsort(-scores[rows])[:size]], random_rows)
    if scorers and len(rows):
        shortlist = pool.take(rows)
        full = np.sum([_standard(scorer(shortlist)) for scorer in scorers], axis=0)
        scores[rows] = scores.max() + 1 + full - full.min()
    return scores


def _by_passages(learner: Learner, labels: Labels, column: int | None) -> Callable[[Rows], Floats] | None:
    """Scores a document by its passages. A shorter text is ranked better as a whole."""
    is_document = sparse.issparse(learner.pool.take([0]).passages) and learner.estimator is None
    model = passage_model(learner, labels) if is_document else None
    if model is None or column not in (scorer := model.view.scorer).columns:
        return None
    return lambda rows: scorer.of_rows(rows.passages)[:, scorer.columns.tolist().index(column)]


def _standard(scores: Floats) -> Floats:
    return scores.astype(float) / max(float(scores.std()), 1e-12)


def _by_kernels(
    learner: Learner, known: Ints, description: Rows | None, signs: Floats, sample: Rows, rows: Rows
) -> Floats:
    """`signs` are those of the `known` rows, and then of the description."""
    pool, extra = learner.pool, [] if description is None else [description]
    if len(pool) > TEXTS_KEPT:
        texts = np.union1d(known, rows.positions)
        kernels = _kernels(learner, [pool.take(texts), *extra], sample)
    else:
        texts, key = np.arange(len(pool)), [each.origin for each in extra]
        if learner.views not in _kept or _kept[learner.views][0] != key:
            _kept[learner.views] = key, _kernels(learner, [pool.take(texts), *extra], sample)
        kernels = _kept[learner.views][1]
    examples = np.append(texts.searchsorted(known), np.arange(len(extra)) + len(texts))
    asked = texts.searchsorted(rows.positions)
    by_words, by_meaning = (
        _standard((_ridge(kernel[np.ix_(examples, examples)], signs) @ kernel[examples])[asked])
        for kernel in kernels
    )
    return (1 - MEANING_SHARE) * by_words + MEANING_SHARE * by_meaning


def _kernels(learner: Learner, texts: list[Rows], sample: Rows) -> tuple[Floats, Floats]:
    parts = _joined(texts)
    centred = [parts[part] - sample.parts[part].mean(axis=0) for part in MEANING_PARTS if part in parts]
    # With no pretrained model, a text's topics stand in for its meaning.
    centred = centred or [np.vstack([learner.views.layout(each) for each in texts])]
    meanings = np.hstack([each / np.sqrt(squared_norms(each) + 1e-9)[:, None] for each in centred])
    cosines = meanings @ meanings.T / len(centred)
    by_words = inner_products(parts["words"], parts["words"]) * (1 + AGREEMENT * cosines)

    # Half of each text becomes the mean of its nearest ones.
    size, k = len(by_words), min(NEIGHBOURS, 1 + len(by_words) // 20)
    nearest = np.argpartition(by_words, -k, axis=1)[:, -k:]
    entries = np.full(nearest.size, 1 / k, np.float32), nearest.ravel(), np.arange(size + 1) * k
    blend = sparse.csr_array(entries, (size, size)) + sparse.eye_array(size, dtype=np.float32)
    return blend @ (blend @ by_words).T / 2, np.exp(GAMMA * (cosines - 1))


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
