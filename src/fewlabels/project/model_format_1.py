"""Converts a model file of format 1, which held the objects of release 0.2.0 by class and attribute.

The numbers that stand here were constants of that release, and must not follow today's.
"""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from fewlabels import archive
from fewlabels.answers import TASKS
from fewlabels.hints.hint_model import HintModel
from fewlabels.hints.prior import HintGuess
from fewlabels.learning import Model, NumberModel
from fewlabels.learning import operations as ops
from fewlabels.learning.calibration import Correction, HeldOutScores
from fewlabels.learning.coverage import Coverage
from fewlabels.learning.ensemble import ClassPredictor, ClassScores
from fewlabels.learning.kernels import Kernel
from fewlabels.learning.operations import (
    Clip,
    Formula,
    Pipeline,
    Projection,
    Rescale,
    Step,
    UnitLength,
    WeightedSum,
)
from fewlabels.learning.regression import ErrorScale, NumberPredictor
from fewlabels.learning.self_training import SelfTraining
from fewlabels.learning.user_model import ClassShares

Old: TypeAlias = SimpleNamespace
"""A stored object: its class's name as `kind`, and its attributes without their leading underscores."""


class _OldEvidence(HeldOutScores):
    @property
    def correction(self) -> Correction:
        weights = (0.13, -0.21, 0.82) if self.task.multi_label else (0.53, -0.26, -0.07)
        return super().correction._replace(weights=weights)


def convert(path: Path, header: dict[str, Any]) -> tuple[dict[str, Any], list[Model | NumberModel]]:
    """The header and the state that a file of format 2 would hold."""
    with archive.opened(path) as file:
        stored = json.loads(file.read("state.json"))
        state = _value(stored["root"], stored["objects"], {}, file)
        question = {"name": "label", "task": header["task"], "classes": header["classes"]}
        plain = {name: state[name] for name in ("featurizer", "schema", "given_form")}
        plain["featurizer"] = json.loads(plain["featurizer"])
        units = {column["name"]: column["unit"] for column in plain["schema"]["columns"]}
        for encoder in plain["featurizer"]["encoders"]:
            for field in encoder.get("fields", ()):
                if field.get("unit", "") is None:  # from a project that release 0.1.0 made
                    field["unit"] = units[field["column"]]
        return {"questions": ["label"], "models": [question], **plain}, [
            _model(state["model"], header["task"])
        ]


def _value(plain: Any, records: list[Any], built: dict[int, Any], file: zipfile.ZipFile) -> Any:
    def value(plain: Any) -> Any:
        return _value(plain, records, built, file)

    match plain:
        case {"scalar": number}:
            return number
        case {"list": entries}:
            return list(map(value, entries))
        case {"tuple": entries}:
            return tuple(map(value, entries))
        case {"dict": entries}:
            return {value(key): value(each) for key, each in entries}
        case {"object": number}:
            if number not in built:
                built[number] = value(records[number])
            return built[number]
        case {"array": name}:
            return archive.read_array(file, name)
        case {"csr": arrays, "shape": shape}:
            return archive.checked_csr(value(arrays), shape)
        case {"class": kind, "attributes": attributes}:
            values = {name.lstrip("_"): value(each) for name, each in attributes.items()}
            return Old(**values, kind=kind.partition(":")[2])
    return plain


def _model(old: Old, task: str) -> Model | NumberModel:
    if old.kind == "ClassShares":
        return ClassShares(old.shares)
    views = dict(_views(old.views, old.uses_structure))
    hints, stack = old.hints and _hints(old.hints), old.stack and _stack(old.stack)
    if old.kind == "RegressionEnsemble":
        metric = Pipeline([old.view], [Rescale(scale=old.scales)])
        scale = old.error_scale and ErrorScale(metric, old.error_scale.points, old.error_scale.errors)
        step = old.step if stack else 0.0
        return NumberPredictor(
            views, hints, old.mean, old.spread, Clip(*old.bounds), stack, step, scale, old.multiple
        )
    refine = old.self_training and _self_training(old.self_training, old.refining)
    scorer = ClassScores(
        old.level, [_name_guess(each) for each in old.guesses], hints, stack, old.step, refine
    )
    near, seen = old.coverage, old.evidence
    coverage = Coverage(
        near.view, near.labelled, near.reach, near.points if near.n_covered else None, near.n_covered
    )
    # That release calibrated on first use, so the file may hold only what calibration starts from.
    evidence = _OldEvidence(
        seen.held_out, seen.targets, seen.unanswered, TASKS[task].with_classes("a classifier")
    )
    unchecked = 0.25 * max(1 - len(old.hints.held_out) / 20, 0) if hints else 0
    return ClassPredictor(
        views, scorer, coverage, evidence.pool_calibrator, (1 - evidence.error_floor) * (1 - unchecked)
    )


def _views(old: Old, structure: bool) -> Iterator[tuple[str, Formula]]:
    if "sentence" in old.sample:
        yield "sentence", Pipeline(["features/embedding"])
    for parts, family in old.projections:
        yield from _family(family, parts).items()
    if "embedding_lsa" in old.sample and "embedding_pca" in old.sample:
        yield "counts/weighted topics", Pipeline(["counts/topics"], [Rescale(scale=0.7)])
        yield "embedding_lsa", Pipeline(["embedding_pca", "counts/weighted topics"])
    elif "embedding_lsa" in old.sample:
        yield "embedding_lsa", Pipeline(["counts/topics"])
    for name, (source, view) in old.structures.items() if structure else ():
        yield name, Pipeline([source], [*_steps(view), UnitLength()])


def _family(old: Old, parts: list[str]) -> dict[str, Formula]:
    inputs = [f"features/{part}" for part in parts]
    match old.kind:
        case "ScaledColumns":
            return dict.fromkeys(("columns", "standard scores"), Pipeline(inputs, _steps(old.scale)))
        case "EmbeddingViews":
            return _embedding(old, inputs)
        case "JointViews":
            alone = zip(old.names, inputs, old.scales, strict=True)
            views: dict[str, Formula] = {name: Pipeline([part], _steps(scale)) for name, part, scale in alone}
            for name, index, reduce in old.reductions:
                views[name] = Pipeline([old.names[index]], _steps(reduce))
            weights = np.repeat(old.weights, [len(scale.mean) for scale in old.scales]).astype(np.float32)
            return views | _embedding(old.joint, old.names, Rescale(scale=weights))
        case "SparseViews":
            topics: list[Step] = [*_steps(old.reduce), UnitLength(), *_steps(old.scale_topics)]
            return {
                "counts/scaled": Pipeline(inputs, _steps(old.scale)),
                "terms": Pipeline(["counts/scaled"], [UnitLength(signs_only=True)] if old.are_words else []),
                "counts/topics": Pipeline(["counts/scaled"], topics),
            }
    return _table(old, inputs)


def _embedding(old: Old, inputs: list[str], *first: Step) -> dict[str, Formula]:
    return {
        "embedding": Pipeline(inputs, [*first, *_steps(old.scale), *_steps(old.narrow)]),
        "embedding_pca": Pipeline(["embedding"], _steps(old.reduce)),
    }


def _table(old: Old, inputs: list[str]) -> dict[str, Formula]:
    values, scores = (
        ops.StandardScores(old.cuts, old.numbers, old.mean, old.spread, bend) for bend in (2, 6)
    )
    ranks = ops.Ranks(old.cuts, old.numbers, [ops.Interpolation(*knots) for knots in old.knots])
    weighted, softly = Rescale(scale=old.weights), Rescale(scale=old.weights**0.7)
    scales = {name: _steps(scale) for name, scale in old.scales.items()}
    both = [(1, Pipeline(["table/values"])), (1, Pipeline(["table/ranks"]))]
    return {
        "table/values": Pipeline(inputs, [values]),
        "table/ranks": Pipeline(inputs, [ranks]),
        "values": Pipeline(["table/values"], [weighted, *scales["values"], *_steps(old.reduce)]),
        "ranks": Pipeline(["table/ranks"], [weighted, *scales["ranks"]]),
        "columns": WeightedSum(both, [softly, *scales["columns"]]),
        "standard scores": Pipeline(inputs, [scores, softly, *scales["standard scores"]]),
    }


def _steps(old: Old) -> list[Step]:
    match old.kind:
        case "UnitSpread":
            return [Rescale(old.mean, old.scale, to_float32=True)]
        case "RandomizedSVD":
            return [Projection(old.basis, old.used if old.used is not None and len(old.used) else None)]
        case "SmoothedDirections":
            k = min(8, 1 + len(old.smooth) // 20)
            return [ops.NeighbourAverage(old.graph.sample, old.smooth, k, kept=0.2), *_steps(old.rescale)]
        case "Diffused":
            return [ops.NeighbourAverage(old.landmarks, old.places, min(3, 1 + len(old.places) // 20))]
        case "KernelRidge":
            return [ops.KernelExpansion(_kernel(old.kernel), old.basis, old.weights, old.intercepts)]
        case "StepRidge":
            return [ops.Ramps(old.columns, old.low, old.high, old.scales), *_steps(old.ridge)]
        case "CensoredProcess":
            return [*_steps(old.ridge), Clip(*old.bounds)]
        case "TransformedLinear":
            return [*_steps(old.ridge), ops.Interpolation(old.knots, old.means)]
        case "Trees":
            return [ops.Trees(40, old.columns, old.thresholds, old.children, old.values[:, None])]
        case "LinearDiscriminant":
            return [Projection(old.weights), Rescale(-old.offsets)]
        case "QuadraticDiscriminant":
            return [ops.Gaussians(old.means, old.whiteners, old.offsets), Rescale(scale=1 / 2.5)]
    raise ValueError(f"it names {old.kind!r:.60}, which is no part of a model")


def _kernel(old: Old) -> Kernel:
    if old.kind == "MaternWithTrend":
        return Kernel("matern", scales=old.scales, trend=old.trend)
    return Kernel("linear") if old.kind == "Linear" else Kernel(old.shape, old.gamma)


def _stack(old: Old) -> WeightedSum:
    return WeightedSum(
        [(weight, Pipeline([view], _steps(each))) for view, each, weight in old.terms.values()]
    )


def _self_training(old: Old, share: float) -> SelfTraining:
    if not hasattr(old, "discriminant"):
        return SelfTraining(None, 0.0, old.lift, share)
    votes = Pipeline([old.view], [*_steps(old.discriminant), Rescale(-old.offsets), ops.Softmax()])
    return SelfTraining(votes, old.weight, old.lift, share)


def _name_guess(old: Old) -> WeightedSum:
    own = Pipeline(["sentence"], [Projection(old.names), Rescale(old.usual)])
    around = Pipeline([old.smoothed], [Projection(old.from_smoothed)])
    return WeightedSum([(0.3, own), (0.7, around)], [ops.Softmax(20.0), Rescale(old.shares, old.trust)])


def _hints(old: Old) -> HintGuess:
    models = [
        HintModel(
            source=each.source,
            bounds=each.bounds,
            mean_answer=each.usual,
            texts=each.texts,
            quantiles=each.quantiles,
            readable_share=each.readable_share,
            reliability=each.credit,
            mean=each.mean,
            spread=each.spread,
            stack=_stack(each.stack),
            slope=each.slope,
        )
        for each in old.opinions
    ]
    weights, confusions = [each.weights for each in old.trusts], [each.meanings for each in old.trusts]
    return HintGuess(old.level, old.spread, models, weights, confusions, old.log_weights)
