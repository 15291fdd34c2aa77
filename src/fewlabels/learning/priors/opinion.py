"""A second opinion on each hint: what the other rows' hints say of a row like this one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from fewlabels.learning.ensemble.member import kernel_member
from fewlabels.learning.ensemble.stack import Stack
from fewlabels.learning.kernels import laplace, rbf
from fewlabels.learning.views import ViewMatrices
from fewlabels.learning.views.views import LARGE_POOL
from fewlabels.pool import Floats, Ints, Rows
from fewlabels.pool.hints import Hints

if TYPE_CHECKING:
    from fewlabels.learning import Learner

MOST_TAUGHT, MOST_TAUGHT_OF_LARGE_POOL = 2_500, 1_500
HINTS_FOR_HALF_CREDIT, LEAST_CREDIT = 10, 0.05
SLOPE_PULL = 1.0
WIDTHS_BEYOND = 3
PATTERN_SIGNIFICANCE, HINTS_TO_SHOW_PATTERN = 4.0, 200
MOST_TEXTS = 200
QUANTILES = 101
# With thousands of rows to learn from, the views that smooth over neighbours add nothing.
MEMBERS = [
    kernel_member("embedding", rbf, gamma=0.5, ridge=0.1),
    kernel_member("terms", rbf, gamma=0.1, ridge=0.02),
    kernel_member("ranks", laplace, gamma=0.7, ridge=0.05),
]


class Opinion:
    """A model of one source's hints. It needs no answers, so it is fitted once for all rounds.

    A hint is encoded as the answer that it names, if any, followed by a flag for each common text that names
    none, such as an old system's categories.
    """

    credit: float
    """From 0 to 1. A few hints, or a rule that only ever gives one answer, say little of the other rows."""
    patternless: float
    """From 0 to 1: how sure it is that the hints have nothing to do with the features."""

    def __init__(self, learner: Learner, source: str) -> None:
        hints = learner.pool.hints[source]
        self.source, self.width = source, hints.targets.shape[1]
        positions = _taught(learner, hints)
        taught = hints[positions]
        readable = taught.readable[taught.codes]
        self.readable_rows, self.readable_share = int(readable.sum()), float(readable.mean())
        answers = taught.targets[taught.codes[readable]]
        self._bounds = _plausible(answers)
        self._usual = answers.clip(*self._bounds).sum(axis=0) / max(self.readable_rows, 1)
        texts, counts = np.unique(taught.texts[taught.codes[~readable]], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MOST_TEXTS]
        self._texts: list[str] = texts[common[counts[common] > 1]].tolist()
        stated = taught.confidence[~np.isnan(taught.confidence)]
        self._quantiles = np.quantile(stated, np.linspace(0, 1, QUANTILES)) if len(stated) else np.empty(0)

        encoded = self.encode(taught)
        varied = bool((encoded != encoded[0]).any())
        self.credit = max(varied * len(encoded) / (len(encoded) + HINTS_FOR_HALF_CREDIT), LEAST_CREDIT)
        self.mean = encoded.mean(axis=0)
        self.spread = varied * float(np.sqrt(encoded[:, : self.width].var(axis=0).sum())) or 1.0
        self._scale = np.concatenate([np.full(self.width, self.spread), np.ones(len(self._texts))])
        self._fit(learner, learner.pool.take(positions), self.standardised(encoded))

    def _fit(self, learner: Learner, rows: Rows, targets: Floats) -> None:
        views = learner.views
        seen = views.see(rows, structure=False)
        self._stack = Stack([member for member in MEMBERS if member.view in seen], seen, targets)
        scores = self._stack.held_out
        # Fitted to hints that are noise, the scores are noise too, and their slope on the hints is 0.
        agreements = (scores * targets).sum(axis=1)
        self._slope = float(
            np.clip((agreements.sum() + SLOPE_PULL) / (np.vdot(scores, scores) + SLOPE_PULL), 0, 1)
        )
        significance = agreements.sum() / (np.linalg.norm(agreements) + 1e-9)
        self.patternless = (
            float(expit(PATTERN_SIGNIFICANCE - significance))
            * len(rows)
            / (len(rows) + HINTS_TO_SHOW_PATTERN)
        )
        # Every round scores the views' sample, so its opinions are kept too.
        if len(rest := np.flatnonzero(~np.isin(views.positions, rows.positions))):
            scores = np.concatenate(
                [scores, self._stack.predict({name: views.sample[name][rest] for name in seen})]
            )
        positions = np.concatenate([rows.positions, views.positions[rest]])
        order = np.argsort(positions)
        self._origin, self._positions, self._known = (
            rows.origin,
            positions[order],
            scores[order].astype(np.float32),
        )

    def hints_of(self, rows: Rows) -> Hints:
        """New rows need not have any."""
        hints = rows.pool_hints.get(self.source)
        return Hints.blank(len(rows), self.width) if hints is None else hints[rows.positions]

    def encode(self, hints: Hints) -> Floats:
        columns = {text: column for column, text in enumerate(self._texts, self.width)}
        codes, inverse = np.unique(hints.codes, return_inverse=True)
        encoded = np.zeros((len(codes), self.width + len(columns)))
        encoded[:, : self.width] = np.where(
            hints.readable[codes, None], hints.targets[codes].clip(*self._bounds), self._usual
        )
        for row in np.flatnonzero(~hints.readable[codes]):
            if (text := hints.texts[codes[row]]) in columns:
                encoded[row, columns[text]] = 1
        return encoded[inverse]

    def predict(self, rows: Rows, seen: ViewMatrices) -> Floats:
        """The encoded hint that is expected of each row. A row's own hint is left out."""
        index = np.minimum(self._positions.searchsorted(rows.positions), len(self._positions) - 1)
        others = np.flatnonzero((self._positions[index] != rows.positions) | (rows.origin != self._origin))
        scores = self._known[index]
        if len(others):
            scores[others] = self._stack.predict({name: view[others] for name, view in seen.items()})
        return self.mean + self._slope * self._scale * scores

    def standardised(self, encoded: Floats) -> Floats:
        return (encoded - self.mean) / self._scale

    def sureness(self, hints: Hints) -> Floats:
        """The rank of each confidence, from -½ to ½, since LLMs' own figures are seldom calibrated."""
        ranks = sum(self._quantiles.searchsorted(hints.confidence, side) for side in ("left", "right"))
        stated = ~np.isnan(hints.confidence) & bool(len(self._quantiles))
        return np.where(stated, ranks / (2 * QUANTILES) - 0.5, 0)


def _plausible(answers: np.ndarray) -> tuple[float, float]:
    """Bounds on a hint's values, so that one absurd number spoils no row but its own."""
    ordered = np.sort(answers, axis=None).astype(float)
    outer = -(-len(ordered) // 100)
    inner = ordered[outer:-outer]
    reach = WIDTHS_BEYOND * float(np.ptp(inner)) if len(inner) else 0
    return (float(inner[0] - reach), float(inner[-1] + reach)) if reach else (-np.inf, np.inf)


def _taught(learner: Learner, hints: Hints) -> Ints:
    """A random part of the rows that have a hint. Where most rows lack one, the opinion is all they have."""
    hinted = np.flatnonzero(hints.codes)
    most = (
        MOST_TAUGHT if len(hints) <= LARGE_POOL or len(hinted) < len(hints) / 2 else MOST_TAUGHT_OF_LARGE_POOL
    )
    return np.random.default_rng([learner.seed, 4]).choice(hinted, min(len(hinted), most), replace=False)
