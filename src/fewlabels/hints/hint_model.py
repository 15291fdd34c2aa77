"""Predicts a row's hint from its features. Where the two differ, the hint is likelier to be wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fewlabels.archive import NOT_STORED, operation
from fewlabels.learning.kernels import Kernel
from fewlabels.learning.members import Stack, kernel_member
from fewlabels.learning.operations import Formula, ViewMatrices
from fewlabels.learning.views import LARGE_POOL, ViewedPool
from fewlabels.pool import Floats, Ints, Rows
from fewlabels.pool.rows import Hints

MOST_FITTED, MOST_FITTED_OF_LARGE_POOL = 2_500, 1_500
HINTS_FOR_HALF_RELIABILITY, LEAST_RELIABILITY = 10, 0.05
SLOPE_PULL = 1.0
WIDTHS_BEYOND = 3
PATTERN_SIGNIFICANCE, HINTS_TO_SHOW_PATTERN = 4.0, 200
MOST_TEXTS = 200
QUANTILES = 101
# With thousands of rows to learn from, the views that smooth over neighbours add nothing.
MEMBERS = [
    kernel_member("embedding", Kernel("rbf", 0.5), ridge=0.1),
    kernel_member("terms", Kernel("rbf", 0.1), ridge=0.02),
    kernel_member("ranks", Kernel("laplace", 0.7), ridge=0.05),
]


class HeldOutHints(NamedTuple):
    """The model's scores for some rows of its pool, each without that row's own hint."""

    origin: str
    positions: Ints
    scores: Floats


@operation("hint_model")
class HintModel:
    """A model of one source's hints. It needs no answers, so it is fitted once for all rounds.

    A hint is encoded as the answer that it names, if any, followed by a flag for each common text that names
    none, such as an old system's categories.
    """

    source: str
    bounds: tuple[float, float]
    """On a hint's values."""
    mean_answer: Floats
    """What a hint that names no answer is encoded as."""
    texts: Sequence[str]
    quantiles: Floats
    """Of the source's stated confidence."""
    readable_share: float
    reliability: float = 1.0
    """From 0 to 1. A few hints, or a rule that only ever gives one answer, say little of the other rows."""
    mean: Floats = field(default_factory=lambda: np.zeros(1))
    spread: float = 1.0
    stack: Formula | None = None
    """Scores that estimate the standardised hint, once multiplied by `slope`."""
    slope: float = 0.0
    held_out: HeldOutHints | None = field(default=None, metadata=NOT_STORED)
    readable_rows: int = field(default=0, metadata=NOT_STORED)
    noise_probability: float = field(default=0.0, metadata=NOT_STORED)
    """From 0 to 1: how sure it is that the hints have nothing to do with the features."""

    @property
    def width(self) -> int:
        return len(self.mean_answer)

    def hints_of(self, rows: Rows) -> Hints:
        """New rows need not have any."""
        hints = rows.pool_hints.get(self.source)
        return Hints.blank(len(rows), self.width) if hints is None else hints[rows.positions]

    def encode(self, hints: Hints) -> Floats:
        columns = {text: column for column, text in enumerate(self.texts, self.width)}
        codes, inverse = np.unique(hints.codes, return_inverse=True)
        encoded = np.zeros((len(codes), self.width + len(columns)))
        encoded[:, : self.width] = np.where(
            hints.readable[codes, None], hints.targets[codes].clip(*self.bounds), self.mean_answer
        )
        for row in np.flatnonzero(~hints.readable[codes]):
            if (text := hints.texts[codes[row]]) in columns:
                encoded[row, columns[text]] = 1
        return encoded[inverse]

    def predict(self, rows: Rows, seen: ViewMatrices) -> Floats:
        """The encoded hint that is expected of each row. A row's own hint is left out."""
        scores, others = np.zeros((len(rows), len(self.mean)), np.float32), np.arange(len(rows))
        if (known := self.held_out) and rows.origin == known.origin:
            index = np.minimum(known.positions.searchsorted(rows.positions), len(known.positions) - 1)
            scores, others = known.scores[index], np.flatnonzero(known.positions[index] != rows.positions)
        if len(others) and self.stack:
            scores[others] = self.stack({name: view[others] for name, view in seen.items()})
        return self.mean + self.slope * self._scale * scores

    def standardised(self, encoded: Floats) -> Floats:
        return (encoded - self.mean) / self._scale

    def confidence_rank(self, hints: Hints) -> Floats:
        """The rank of each confidence, from -½ to ½, since LLMs' own figures are seldom calibrated."""
        ranks = sum(self.quantiles.searchsorted(hints.confidence, side) for side in ("left", "right"))
        stated = ~np.isnan(hints.confidence) & bool(len(self.quantiles))
        return np.where(stated, ranks / (2 * QUANTILES) - 0.5, 0)

    @property
    def _scale(self) -> Floats:
        return np.concatenate([np.full(self.width, self.spread), np.ones(len(self.texts))])


def fit_hint_models(viewed: ViewedPool) -> list[HintModel]:
    return [_fit(viewed, source) for source, hints in viewed.pool.hints.items() if hints.codes.any()]


def _fit(viewed: ViewedPool, source: str) -> HintModel:
    hints = viewed.pool.hints[source]
    positions = _sample(viewed, hints)
    model = _encoding(source, hints[positions])
    targets = model.standardised(model.encode(hints[positions]))
    views, rows = viewed.views, viewed.pool.take(positions)
    seen = views.see(rows, structure=False)
    stack = Stack([member for member in MEMBERS if member.view in seen], seen, targets)
    scores = stack.held_out
    # Fitted to hints that are noise, the scores are noise too, and their slope on the hints is 0.
    agreements = (scores * targets).sum(axis=1)
    slope = float(np.clip((agreements.sum() + SLOPE_PULL) / (np.vdot(scores, scores) + SLOPE_PULL), 0, 1))
    significance = agreements.sum() / (np.linalg.norm(agreements) + 1e-9)
    noise = (
        float(expit(PATTERN_SIGNIFICANCE - significance)) * len(rows) / (len(rows) + HINTS_TO_SHOW_PATTERN)
    )
    # Every round scores the views' sample, so its scores are kept too.
    if len(rest := np.flatnonzero(~np.isin(views.positions, positions))):
        scores = np.concatenate([scores, stack.predict({name: views.sample[name][rest] for name in seen})])
    positions = np.concatenate([positions, views.positions[rest]])
    order = np.argsort(positions)
    held_out = HeldOutHints(rows.origin, positions[order], scores[order].astype(np.float32))
    return replace(model, stack=stack.predict, slope=slope, held_out=held_out, noise_probability=noise)


def _encoding(source: str, sample: Hints) -> HintModel:
    """A model that can encode these hints, and expects their mean of every row."""
    readable = sample.readable[sample.codes]
    answers = sample.targets[sample.codes[readable]]
    bounds = _plausible(answers)
    texts, counts = np.unique(sample.texts[sample.codes[~readable]], return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_TEXTS]
    stated = sample.confidence[~np.isnan(sample.confidence)]
    model = HintModel(
        source,
        bounds,
        mean_answer=answers.clip(*bounds).sum(axis=0) / max(len(answers), 1),
        texts=texts[common[counts[common] > 1]].tolist(),
        quantiles=np.quantile(stated, np.linspace(0, 1, QUANTILES)) if len(stated) else np.empty(0),
        readable_share=float(readable.mean()),
        readable_rows=len(answers),
    )
    encoded = model.encode(sample)
    varied = bool((encoded != encoded[0]).any())
    return replace(
        model,
        reliability=max(
            varied * len(encoded) / (len(encoded) + HINTS_FOR_HALF_RELIABILITY), LEAST_RELIABILITY
        ),
        mean=encoded.mean(axis=0),
        spread=varied * float(np.sqrt(encoded[:, : model.width].var(axis=0).sum())) or 1.0,
    )


def _plausible(answers: np.ndarray) -> tuple[float, float]:
    """Bounds on a hint's values, so that one absurd number spoils no row but its own."""
    ordered = np.sort(answers, axis=None).astype(float)
    outer = -(-len(ordered) // 100)
    inner = ordered[outer:-outer]
    reach = WIDTHS_BEYOND * float(np.ptp(inner)) if len(inner) else 0
    return (float(inner[0] - reach), float(inner[-1] + reach)) if reach else (-np.inf, np.inf)


def _sample(viewed: ViewedPool, hints: Hints) -> Ints:
    """A random part of the rows that have a hint. Where most rows lack one, this model is all they have."""
    hinted = np.flatnonzero(hints.codes)
    most = (
        MOST_FITTED if len(hints) <= LARGE_POOL or len(hinted) < len(hints) / 2 else MOST_FITTED_OF_LARGE_POOL
    )
    return np.random.default_rng([viewed.seed, 4]).choice(hinted, min(len(hinted), most), replace=False)
