"""Runs a transformer from its plain weights, as an ONNX graph. Every built-in model runs this way."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fewlabels.errors import InputError
from fewlabels.pool import Floats

if TYPE_CHECKING:
    from onnx import NodeProto, TensorProto, ValueInfoProto
    from onnxruntime import InferenceSession

S = TypeVar("S")
T = TypeVar("T")

_CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators
_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
_LOWEST_GELU = -0.17
_PROBE_SIZE = 64


class Affine(NamedTuple):
    """A linear layer, whose weight is outputs × inputs, or a layer norm."""

    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Layer:
    query: Affine
    key: Affine
    value: Affine
    attention_out: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    feed_forward_norm: Affine


@dataclass(frozen=True)
class Architecture:
    layers: Iterable[Layer]
    """They are taken once, in turn, so that only one need be in memory in full precision."""
    outer_norm: Affine
    """The norm outside the layers: before the first, or with `norm_first` on each output."""
    heads: int
    epsilon: float
    norm_first: bool
    """Whether each block is normalised before it, as in ViT, or after it, as in BERT."""


class Transformer:
    """Runs on a GPU in full precision, or else on the CPU, and there in 8 bits if it is `quantized`."""

    def __init__(self, architecture: Architecture, outputs: Sequence[int], *, quantized: bool) -> None:
        on_gpu = _has_gpu()
        self.batch_tokens = 8192 if on_gpu else 384  # the latter stay in the processor's cache
        self._heads = architecture.heads
        provider, saturates = _GPU if on_gpu else _CPU, _integer_products_saturate()
        with TemporaryDirectory() as folder:  # a graph that is given as bytes stays in memory twice
            with (path := Path(folder, "graph.onnx")).open("wb") as file:
                _Graph(architecture, quantized and not on_gpu, file).write(outputs)
            self._session = _session(path, provider, exact_integers=saturates)

    def __call__(self, tokens: Floats) -> list[Floats]:
        """From sequences × tokens × width, an array of that shape for each output layer.

        The sequences have one length, so there is no padding, and none affects another.
        """
        count, length, width = tokens.shape
        by_head = np.array([count, length, self._heads, width // self._heads], np.int64)
        results = self._session.run(None, {"tokens": tokens.reshape(-1, width), "by_head": by_head})
        return [result.reshape(tokens.shape) for result in results]


def on_all_cores(function: Callable[[S], T], batches: Iterable[S]) -> list[T]:
    """`map`, with a thread for each core. That is faster than sharing each small batch between cores."""
    from joblib import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    with ThreadPoolExecutor((int(limit) if limit.isdecimal() else 0) or cpu_count()) as threads:
        return list(threads.map(function, batches))


class _Graph:
    """Collects nodes. A value is its name in the graph, and its rows are the tokens of all sequences."""

    def __init__(self, architecture: Architecture, quantized: bool, file: BinaryIO) -> None:
        self._architecture, self._quantized, self._file = architecture, quantized, file
        self._width = len(architecture.outer_norm.bias)
        self._nodes: list[NodeProto] = []

    def forward(self, tokens: str, outputs: Sequence[int]) -> list[str]:
        """The tokens after each layer in `outputs`, counting from 1."""
        outer_norm, norm_first = self._architecture.outer_norm, self._architecture.norm_first
        tokens = tokens if norm_first else self.norm(tokens, outer_norm)
        after = []
        for layer in self._architecture.layers:
            blocks = (self.attention, layer.attention_norm), (self.feed_forward, layer.feed_forward_norm)
            for block, norm in blocks:
                if norm_first:
                    tokens = self.op("Add", tokens, block(self.norm(tokens, norm), layer))
                else:
                    tokens = self.norm(self.op("Add", tokens, block(tokens, layer)), norm)
            after.append(tokens)
        chosen = [after[number - 1] for number in outputs]
        return [self.norm(each, outer_norm) for each in chosen] if norm_first else chosen

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        from onnx.helper import make_node

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(make_node(kind, names, [f"value{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def norm(self, tokens: str, norm: Affine) -> str:
        return self.op("LayerNormalization", tokens, *norm, epsilon=self._architecture.epsilon)

    def attention(self, tokens: str, layer: Layer) -> str:
        # The softmax ignores the keys' bias, and passes the values' bias through to the next linear layer.
        times = self._multiplier(tokens)
        queries = self.op("Add", times(layer.query.weight), layer.query.bias)
        queries, keys, values = (
            self.op("Transpose", self.op("Reshape", each, "by_head"), perm=[0, 2, 1, 3])
            for each in (queries, times(layer.key.weight), times(layer.value.weight))
        )
        scale = (self._width / self._architecture.heads) ** -0.5
        scores = self.op("FusedMatMul", queries, keys, transB=1, alpha=scale, domain=_CONTRIB)
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scores), values), perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, np.array([-1, self._width], np.int64))
        weight, bias = layer.attention_out
        return self.op("Add", self._multiplier(mixed)(weight), bias + weight @ layer.value.bias)

    def feed_forward(self, tokens: str, layer: Layer) -> str:
        wide = self._multiplier(tokens)(layer.up.weight)
        wide = self.op("BiasGelu", wide, layer.up.bias, domain=_CONTRIB)
        return self.op("Add", self._multiplier(wide, after_gelu=True)(layer.down.weight), layer.down.bias)

    def write(self, outputs: Sequence[int]) -> None:
        from onnx import TensorProto, helper

        names = self.forward("tokens", outputs)
        declare = helper.make_tensor_value_info
        inputs = [
            declare("tokens", TensorProto.FLOAT, ["n", self._width]),
            declare("by_head", TensorProto.INT64, [4]),
        ]
        results = [declare(name, TensorProto.FLOAT, ["n", self._width]) for name in names]
        self._file.write(_model(self._nodes, inputs, results, []))

    def _multiplier(self, tokens: str, *, after_gelu: bool = False) -> Callable[[Floats], str]:
        """Returns a function that multiplies the tokens by a weight.

        Each token is rounded on a scale of its own. ONNX Runtime's dynamic quantisation takes one scale for
        a whole batch, which would make a row's features depend on its neighbours.
        """
        if not self._quantized:
            return lambda weight: self.op("MatMul", tokens, weight.T)
        across = np.array([1], np.int64)
        # GELU is hardly ever negative, so nearly all of the 256 levels go to the positive side.
        zero = np.uint8(16 if after_gelu else 128)
        largest = self.op("ReduceMax", tokens if after_gelu else self.op("Abs", tokens), across, keepdims=0)
        least_step = np.float32(-_LOWEST_GELU / zero if after_gelu else 1e-12)
        steps = self.op("Max", self.op("Div", largest, np.float32(255 - zero)), least_step)
        zeros = self.op("Expand", zero, self.op("Shape", steps))
        levels = self.op("QuantizeLinear", tokens, steps, zeros, axis=0)
        steps = self.op("Unsqueeze", steps, across)

        def times(weight: Floats) -> str:
            weight_steps = np.abs(weight).max(axis=1).clip(min=1e-12) / np.float32(127)
            weight_levels = np.rint(weight.T / weight_steps).astype(np.int8)
            inputs = levels, weight_levels, np.float32(1), weight_steps, zero
            return self.op("Mul", self.op("MatMulIntegerToFloat", *inputs, domain=_CONTRIB), steps)

        return times

    def _constant(self, value: ArrayLike) -> str:
        """Protobuf merges messages that follow each other. One large message would be copied many times."""
        from onnx import GraphProto, ModelProto, numpy_helper

        constant = numpy_helper.from_array(np.asarray(value), f"constant{self._file.tell()}")
        self._file.write(ModelProto(graph=GraphProto(initializer=[constant])).SerializeToString())
        return constant.name


def _model(
    nodes: Sequence[NodeProto],
    inputs: Sequence[ValueInfoProto],
    outputs: Sequence[ValueInfoProto],
    constants: Sequence[TensorProto],
) -> bytes:
    from onnx import helper

    graph = helper.make_graph(nodes, "fewlabels", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid(_CONTRIB, 1)]
    return helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString()


def _runtime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError(
            f"ONNX Runtime, which runs the encoders, cannot be loaded ({error}). On Windows, install "
            "the Microsoft Visual C++ Redistributable. Texts can also do without it, with the encoder words"
        ) from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _session(model: Path | bytes, provider: str, *, exact_integers: bool) -> InferenceSession:
    """It runs each call on one thread. Use `on_all_cores` to make several calls at once."""
    options = _runtime().SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_integers)))
    return _runtime().InferenceSession(model, options, [provider])


@cache
def _has_gpu() -> bool:
    """The package onnxruntime-gpu lists CUDA on any machine, but a session gets it only where it works."""
    if _GPU not in _runtime().get_available_providers():
        return False
    return _GPU in _session(_probe(), _GPU, exact_integers=False).get_providers()


@cache
def _integer_products_saturate() -> bool:
    """x86 processors without VNNI clip sums of 8-bit products. The exact way halves the others' speed."""
    left = np.full((_PROBE_SIZE, _PROBE_SIZE), 255, np.uint8)
    (sums,) = _session(_probe(), _CPU, exact_integers=False).run(None, {"left": left})
    return bool((sums != _PROBE_SIZE * 255 * 127).any())


def _probe() -> bytes:
    """A graph that multiplies its input by a matrix of the largest 8-bit numbers."""
    from onnx import TensorProto, helper, numpy_helper

    shape = [_PROBE_SIZE, _PROBE_SIZE]
    return _model(
        [helper.make_node("MatMulInteger", ["left", "right"], ["sums"])],
        [helper.make_tensor_value_info("left", TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, shape)],
        [numpy_helper.from_array(np.full(shape, 127, np.int8), "right")],
    )
