"""Multiple-instance learning: a long text has a class if one of its passages has it.

Each class gets a logistic model. A passage's score is linear in its features, and a row's log-odds are the
log-sum-exp of its passages' scores, a soft form of their maximum. The weights have a Gaussian prior whose
mean comes from the class's description, and under which words of like meaning get like weights.

The result is one more view of the rows for the ensemble. A labelled row's own best passage would score too
well, so it is seen through weights that were fitted without it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, logsumexp

from fewlabels.archive import operation
from fewlabels.learning.kernels import Kernel
from fewlabels.learning.labels import Labels
from fewlabels.learning.members import Member, kernel_member
from fewlabels.learning.operations import (
    Formula,
    NeighbourAverage,
    Pipeline,
    Rescale,
    Step,
    UnitLength,
    ViewMatrices,
    apply,
)
from fewlabels.learning.priors import FirstGuess
from fewlabels.learning.ridge import Fitted, basis_size
from fewlabels.learning.views import ViewedPool
from fewlabels.pool import Bools, Floats, Ints, Matrix, Rows, dense
from fewlabels.pool.passages import Passages
from fewlabels.pool.sources import stack

PASSAGE_VIEW = "passages"
FOLDS, STEPS = 4, 16
MOST_ROWS, MOST_CLASSES, MOST_SAMPLED = 1_000, 20, 1_000

# These were chosen on the clauses `TUNED_ON` of benchmarks/documents.py.
# The prior's standard deviations, for a term, a direction of meaning, and a dimension of an embedding.
TERM_SPREAD, MEANING_SPREAD, EMBEDDING_SPREAD = 15.0, 10.0, 3.0
OFFSET_SPREAD, FEWEST_USES = 2.0, 2
DESCRIPTION_SPREAD, DESCRIPTION_DOUBT = 1.6, 0.3
"""How far a description alone spreads the passages' scores, and the share by which that may be off."""
FEEDBACK_PASSAGES, FEEDBACK_ROUNDS, QUERY_WEIGHT, MEANING_WEIGHT = 20, 2, 0.5, 0.7
SHARPNESS, NEIGHBOURS, FOCUS_KEPT = 3.0, 15, 0.5
GUIDED_SHARE, CHANCES_SHARE, FOCUS_SHARE = 16.0, 3.0, 1.0
"""The weight in the stack before the answers say more, where each other member has 1. The first is for a
model that has a description or marks to go by."""
PRIOR_ROWS, UNCHECKED_TRUST = 10.0, 0.25

# No passage shows that something is absent, so such a class gets what the others leave.
_ABSENCE = re.compile(
    r"(no|not|nein|non|none|false|0|other|others|negative|absent|missing|excluded?|irrelevant|(no|not)[ _].*)"
)


@dataclass(frozen=True, eq=False)
class PassageClues:
    """What people have said of the passages that decide. It travels with the labels, among their priors."""

    descriptions: dict[int, Matrix] = field(default_factory=dict)
    """By the class's column, the features of its description as one passage."""
    marks: dict[int, Matrix] = field(default_factory=dict)
    """By position, the words that a person marked, packed as the passages of one row."""

    def improve(
        self, guess: FirstGuess, viewed: ViewedPool, rows: Rows, seen: ViewMatrices, targets: np.ndarray
    ) -> FirstGuess:
        """They are a prior of the passages' weights, which `PassageLearner` takes, and not of the rows."""
        return guess


@operation("passage_scorer")
class PassageScorer:
    """A passage's log-odds of showing each of some classes."""

    columns: Ints
    """Which classes."""
    weights: Floats
    offsets: Floats

    def __call__(self, features: Matrix) -> Floats:
        return features @ self.weights + self.offsets

    def of_rows(self, packed: Matrix) -> Floats:
        """Each row's log-odds of having those classes."""
        passages = Passages.unpack(packed)
        return passages.soft_maximum(self(passages.features))[0]

    def explain(self, features: Matrix) -> tuple[int, Floats]:
        """The class that one row's passages speak for most, and each one's chance of showing it."""
        scores = self(features).astype(np.float64)
        best = int(logsumexp(scores, axis=0).argmax())
        return int(self.columns[best]), expit(scores[:, best])


@operation("passage_chances")
class PassageChances:
    """Rows × classes: how far the passages put each class's chance above its `usual` one."""

    scorer: PassageScorer
    usual: Floats
    rest: Floats
    """For each class, its share of whatever chance the scored classes gain or lose."""

    def __call__(self, packed: Matrix) -> Floats:
        passages = Passages.unpack(packed)
        return self.of(passages, self.scorer(passages.features))

    def of(self, passages: Passages, scores: Floats) -> Floats:
        gains = expit(passages.soft_maximum(scores)[0]) - self.usual
        result = -gains.sum(axis=1, keepdims=True) * self.rest
        result[:, self.scorer.columns] += gains
        return result.astype(np.float32)


@operation("passage_focus")
class PassageFocus:
    """The embedding of each row's deciding passage: the mean of its passages, weighted by their scores."""

    scorer: PassageScorer
    steps: Sequence[Step] = ()

    def __call__(self, packed: Matrix) -> Floats:
        passages = Passages.unpack(packed)
        return self.of(passages, self.scorer(passages.features))

    def of(self, passages: Passages, scores: Floats) -> Floats:
        _, shares = passages.soft_maximum(SHARPNESS * logsumexp(scores, axis=1, keepdims=True))
        return apply(self.steps, np.add.reduceat(shares * passages.features, passages.starts))


@dataclass(frozen=True, eq=False)
class PassageModel:
    view: PassageChances | PassageFocus
    held_out: Floats
    """The labelled rows in that view."""
    member: Member

    @property
    def before_answers(self) -> Formula | None:
        """What the descriptions alone add to the scores. Nobody has checked them, so it is little."""
        return (
            Pipeline([PASSAGE_VIEW], [Rescale(scale=UNCHECKED_TRUST)])
            if isinstance(self.view, PassageChances)
            else None
        )


def passage_model(viewed: ViewedPool, labels: Labels) -> PassageModel | None:
    """None where the texts are short, or nothing is known of their passages yet."""
    return viewed.kept(PassageLearner).fit(labels) if "passages" in viewed.pool.parts else None


def with_passages(seen: ViewMatrices, view: Step | None, rows: Rows) -> ViewMatrices:
    return seen if view is None else seen | {PASSAGE_VIEW: view(rows.passages)}


class PassageLearner:
    """Fits `PassageModel`s to one pool, and keeps what it has learnt from the unlabelled rows."""

    def __init__(self, viewed: ViewedPool) -> None:
        self._pool, self._seed, sample = viewed.pool, viewed.seed, viewed.views.positions
        self._sample = Passages.unpack(self._pool.take(sample[:: 1 + len(sample) // MOST_SAMPLED]).passages)
        self._centre = np.asarray(self._sample.features.mean(axis=0), np.float32).ravel()
        self._are_terms = sparse.issparse(self._sample.features)
        self._described: dict[bytes, Floats] = {}
        self._last: tuple[Labels, PassageModel | None] | None = None

    def fit(self, labels: Labels) -> PassageModel | None:
        """None where there is nothing to go by. Costs nothing while the labels stay the same."""
        if self._last is None or not self._last[0].same_as(labels):
            self._last = labels, self._fit(labels)
        return self._last[1]

    def _fit(self, labels: Labels) -> PassageModel | None:
        rows, targets = self._pool.take(labels.positions), labels.targets
        if is_number := targets.dtype != bool:  # its passages are those that show it to be high
            targets = targets > (np.median(targets) if len(targets) else 0)
        order = np.random.default_rng([self._seed, 4]).permutation(len(rows))
        clues = next((each for each in labels.priors if isinstance(each, PassageClues)), PassageClues())
        columns = _classes_to_score(labels.names, targets, list(clues.descriptions))
        if not len(columns):
            return None
        means = np.column_stack([self._prior_mean(clues.descriptions.get(each)) for each in columns])
        folds = np.empty(len(rows), np.intp)
        by_class = order[np.lexsort(targets[order][:, columns].T)]
        folds[by_class] = np.arange(len(rows)) % FOLDS  # so each fold gets some of each class
        usual = (targets[:, columns].sum(axis=0) + 1) / (len(rows) + max(labels.n_classes, 2) + 1)

        # Marked words count as one more row, which has no other passage to explain its class.
        taught = order[:MOST_ROWS]
        marked = [at for at in taught if rows.positions[at] in clues.marks and targets[at, columns].any()]
        assert rows.passages is not None
        packed = stack([rows.passages[taught], *(clues.marks[rows.positions[at]] for at in marked)])
        taught = np.append(taught, marked).astype(np.intp)
        offsets = logit(usual) - self._sample.soft_maximum(self._centred(means))[0].mean(axis=0)
        weights, offsets = self._fit_folds(packed, targets[taught][:, columns], folds[taught], means, offsets)

        scorer = PassageScorer(columns, weights.mean(axis=1), offsets.mean(axis=0))
        passages = Passages.unpack(rows.passages)
        by_fold = (passages.features @ weights.reshape(len(weights), -1)).reshape(
            -1, *offsets.shape
        ) + offsets
        held_out = by_fold[np.arange(len(by_fold)), passages.for_each_passage(folds)]
        view: PassageChances | PassageFocus
        if self._are_terms:
            view = PassageChances(scorer, usual, np.zeros(1) if is_number else _rest(columns, labels))
            member = Member(
                PASSAGE_VIEW,
                PASSAGE_VIEW,
                _scaled_chances,
                GUIDED_SHARE if clues.descriptions or marked else CHANCES_SHARE,
            )
        else:
            view = self._focus(scorer)
            member = replace(kernel_member(PASSAGE_VIEW, Kernel("rbf", 0.5), ridge=0.05), share=FOCUS_SHARE)
        return PassageModel(view, view.of(passages, held_out), member)

    def _focus(self, scorer: PassageScorer) -> PassageFocus:
        """Each row's focus is averaged with the nearest ones of the sample, which evens out its noise."""
        sample = PassageFocus(scorer).of(self._sample, scorer(self._sample.features))
        centring = Rescale(sample.mean(axis=0), to_float32=True), UnitLength()
        points = apply(centring, sample)
        smoothing = NeighbourAverage(points, points, min(NEIGHBOURS, 1 + len(points) // 20), FOCUS_KEPT)
        return PassageFocus(scorer, (*centring, smoothing, UnitLength()))

    def _fit_folds(
        self, packed: Matrix, targets: Bools, folds: Ints, means: Floats, offsets: Floats
    ) -> tuple[Floats, Floats]:
        """The likeliest weights (features × folds × classes) and offsets, each without its fold's rows."""
        passages = Passages.unpack(packed)
        means, offsets = np.tile(means, FOLDS), np.tile(offsets, FOLDS).astype(np.float32)
        counted = np.repeat(folds[:, None] != np.arange(FOLDS), targets.shape[1], axis=1)
        targets = np.tile(targets, FOLDS)
        # A term that hardly any of these passages has would hardly move, so it is left out of the search.
        features, used = passages.features, np.arange(len(self._centre))
        if self._are_terms:
            used = np.flatnonzero(
                np.bincount(sparse.csr_matrix(features).indices, minlength=len(used)) >= FEWEST_USES
            )
            features = features[:, used]
        n_with_meaning = used.searchsorted(len(self._meanings))
        meanings, centre = self._meanings[used[:n_with_meaning]], self._centre[used]
        spread = TERM_SPREAD if self._are_terms else EMBEDDING_SPREAD
        described = passages.features @ means - self._centre @ means
        edges = np.cumsum([1, 1, meanings.shape[1]])

        def loss_and_gradient(free: Floats) -> tuple[Floats, Floats]:
            """`free` has a standard normal prior."""
            shift, trust, by_meaning, own = np.split(free, edges)
            moved = spread * own
            moved[:n_with_meaning] += meanings @ by_meaning
            scores = features @ moved - centre @ moved + (1 + DESCRIPTION_DOUBT * trust) * described
            logits, shares = passages.soft_maximum(scores + offsets + OFFSET_SPREAD * shift)
            losses = counted * (np.logaddexp(0, logits) - targets * logits)
            errors = shares * passages.for_each_passage(counted * (expit(logits) - targets))
            by_feature = features.T @ errors - np.outer(centre, errors.sum(axis=0))
            gradients = [
                OFFSET_SPREAD * errors.sum(axis=0),
                DESCRIPTION_DOUBT * _dot(errors, described),
                meanings.T @ by_feature[:n_with_meaning],
                spread * by_feature,
            ]
            return losses.sum(axis=0) + _dot(free, free) / 2, np.vstack(gradients) + free

        start = np.zeros((edges[-1] + len(used), len(offsets)), np.float32)
        shift, trust, by_meaning, own = np.split(minimize_columns(loss_and_gradient, start, STEPS), edges)
        weights = (1 + DESCRIPTION_DOUBT * trust) * means
        weights[: len(self._meanings)] += self._meanings @ by_meaning
        weights[used] += spread * own
        offsets = offsets + OFFSET_SPREAD * shift[0] - self._centre @ weights
        return weights.reshape(len(weights), FOLDS, -1), offsets.reshape(FOLDS, -1)

    def _prior_mean(self, description: Matrix | None) -> Floats:
        if description is None:
            return np.zeros_like(self._centre)
        query = dense(description).ravel()
        if (key := query.tobytes()) not in self._described:
            weights = self._with_feedback(query) if self._are_terms else query
            self._described[key] = DESCRIPTION_SPREAD * self._standardised(weights)
        return self._described[key]

    def _with_feedback(self, query: Floats) -> Floats:
        """The words of the passages that match a description best say how the texts put it (Rocchio)."""
        sample, by_meaning = self._sample, np.zeros_like(query)
        by_meaning[: len(self._meanings)] = self._meanings @ (query[: len(self._meanings)] @ self._meanings)
        by_meaning, weights = MEANING_WEIGHT * self._standardised(by_meaning), query
        for _ in range(FEEDBACK_ROUNDS * bool(query.any())):
            scores = self._centred(weights)
            best = np.argsort(-scores)[: min(FEEDBACK_PASSAGES, 1 + len(sample.counts) // 10)]
            found = np.asarray(sample.features[best].mean(axis=0)).ravel() - self._centre
            trust = len(best) / FEEDBACK_PASSAGES  # a small pool's few matches may be chance
            weights = trust * found / (np.linalg.norm(found) or 1) + QUERY_WEIGHT * query
        return self._standardised(weights) + by_meaning

    @cached_property
    def _meanings(self) -> Floats:
        """For each of the first terms, how each direction of meaning moves its weight."""
        vectors = self._pool.term_vectors() if self._pool.term_vectors else None
        if vectors is None:
            return np.zeros((0, 0), np.float32)
        features = self._sample.features
        embedded = features[:: 1 + features.shape[0] // 5_000][:, : len(vectors)] @ vectors
        variances, directions = np.linalg.eigh(np.cov(embedded.T, bias=True))
        # Half whitened: a few common topics would otherwise take up most of the space.
        variances = variances.clip(min=1e-3 * variances.max() + 1e-12)
        scales = MEANING_SPREAD * variances**-0.25 / np.sqrt(np.sqrt(variances).sum())
        return (vectors @ (directions * scales)).astype(np.float32)

    def _centred(self, weights: Floats) -> Floats:
        """The scores of the sample's passages, with a mean of 0."""
        return self._sample.features @ weights - self._centre @ weights

    def _standardised(self, weights: Floats) -> Floats:
        return (weights / (self._centred(weights).std() or 1)).astype(np.float32)


def minimize_columns(
    loss_and_gradient: Callable[[Floats], tuple[Floats, Floats]], start: Floats, steps: int, memory: int = 4
) -> Floats:
    """L-BFGS on each column by itself, all in one pass. A step that does not help is halved."""
    point, (loss, gradient) = start, loss_and_gradient(start)
    history: list[tuple[Floats, Floats, Floats]] = []
    scale, length = 0.5 / (1 + np.sqrt(_dot(gradient, gradient))), np.ones_like(loss)
    for _ in range(steps):
        direction, alphas = -gradient, []
        for move, change, curvature in reversed(history):
            alphas.append(curvature * _dot(move, direction))
            direction -= alphas[-1] * change
        direction *= scale
        for (move, change, curvature), alpha in zip(history, reversed(alphas), strict=True):
            direction += (alpha - curvature * _dot(change, direction)) * move
        move = length * direction
        new_loss, new_gradient = loss_and_gradient(point + move)
        change, helps = new_gradient - gradient, new_loss < loss
        product = _dot(move, change)
        is_convex = product > 1e-12
        history = [*history, (move, change, is_convex / np.maximum(product, 1e-12))][-memory:]
        scale = np.where(is_convex, product / np.maximum(_dot(change, change), 1e-12), scale)
        point, gradient = point + helps * move, np.where(helps, new_gradient, gradient)
        loss, length = np.minimum(loss, new_loss), np.where(helps, 1, length / 2)
    return point


def _dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->j", left, right)


def _classes_to_score(names: Sequence[object], targets: Bools, described: list[int]) -> Ints:
    """Those with a description or an example. Of two classes, a passage may show only one."""
    counts = targets.sum(axis=0)
    known = [at for at, count in enumerate(counts) if at in described or 0 < count < len(targets)]
    present = [at for at in known if not (names and _ABSENCE.fullmatch(str(names[at]).casefold()))]
    if len(counts) == 2 and len(described) == 1:
        present = described
    return np.array(sorted(present, key=lambda at: -counts[at])[:MOST_CLASSES], np.intp)


def _rest(columns: Ints, labels: Labels) -> Floats:
    """Where a row has one class, the chances must keep their sum."""
    takes = ~np.isin(np.arange(labels.n_classes), columns)
    takes = takes if takes.any() else ~takes
    return np.zeros(len(takes)) if labels.multi_label else takes / takes.sum()


def _scaled_chances(chances: Floats, targets: Floats) -> Fitted:
    """The chances are held out already, so all that is left to fit is how far to trust them."""
    mean = (targets - chances).sum(axis=0) / (len(targets) + PRIOR_ROWS)
    prior = PRIOR_ROWS / 4
    slope = max(((chances * (targets - mean)).sum() + prior) / (np.square(chances).sum() + prior), 1e-3)
    step = Rescale((-mean / slope).astype(np.float32), float(slope))
    return Fitted((step,), step(chances)[: basis_size(len(targets))])
