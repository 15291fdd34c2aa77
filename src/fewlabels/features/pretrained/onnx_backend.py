"""A transformer as an ONNX graph, run on the CPU in 8-bit or full precision."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fewlabels.features.pretrained.runtime import CONTRIB, onnx_model, start_session
from fewlabels.features.pretrained.transformer import Affine, Architecture, Layer
from fewlabels.pool import Floats

_LOWEST_GELU = -0.17


class OnnxTransformer:
    batch_tokens = 384  # few enough to stay in the processor's cache

    def __init__(self, architecture: Architecture, outputs: Sequence[int], *, quantized: bool) -> None:
        self._heads = architecture.heads
        graph = _Graph(len(architecture.outer_norm.bias), self._heads, architecture.epsilon, quantized)
        self._session = start_session(graph.serialized(architecture.forward(graph, "tokens", outputs)))

    def __call__(self, tokens: Floats) -> list[Floats]:
        count, length, width = tokens.shape
        by_head = np.array([count, length, self._heads, width // self._heads], np.int64)
        results = self._session.run(None, {"tokens": tokens.reshape(-1, width), "by_head": by_head})
        return [result.reshape(tokens.shape) for result in results]


class _Graph:
    """Collects nodes. A value is its name in the graph, and its rows are the tokens of all sequences."""

    def __init__(self, width: int, heads: int, epsilon: float, quantized: bool) -> None:
        self._width, self._heads, self._epsilon, self._quantized = width, heads, epsilon, quantized
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        from onnx.helper import make_node

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(make_node(kind, names, [f"value{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def add(self, left: str, right: str) -> str:
        return self.op("Add", left, right)

    def norm(self, tokens: str, norm: Affine) -> str:
        return self.op("LayerNormalization", tokens, *norm, epsilon=self._epsilon)

    def attention(self, tokens: str, layer: Layer) -> str:
        # The softmax ignores the keys' bias, and passes the values' bias through to the next linear layer.
        times = self._multiplier(tokens)
        queries = self.op("Add", times(layer.query.weight), layer.query.bias)
        queries, keys, values = (
            self.op("Transpose", self.op("Reshape", each, "by_head"), perm=[0, 2, 1, 3])
            for each in (queries, times(layer.key.weight), times(layer.value.weight))
        )
        scale = (self._width / self._heads) ** -0.5
        scores = self.op("FusedMatMul", queries, keys, transB=1, alpha=scale, domain=CONTRIB)
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scores), values), perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, np.array([-1, self._width], np.int64))
        weight, bias = layer.attention_out
        return self.op("Add", self._multiplier(mixed)(weight), bias + weight @ layer.value.bias)

    def feed_forward(self, tokens: str, layer: Layer) -> str:
        wide = self._multiplier(tokens)(layer.up.weight)
        wide = self.op("BiasGelu", wide, layer.up.bias, domain=CONTRIB)
        return self.op("Add", self._multiplier(wide, after_gelu=True)(layer.down.weight), layer.down.bias)

    def serialized(self, outputs: list[str]) -> bytes:
        from onnx import TensorProto, helper

        declare = helper.make_tensor_value_info
        inputs = [
            declare("tokens", TensorProto.FLOAT, ["n", self._width]),
            declare("by_head", TensorProto.INT64, [4]),
        ]
        results = [declare(name, TensorProto.FLOAT, ["n", self._width]) for name in outputs]
        return onnx_model(self._nodes, inputs, results, self._constants)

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
            return self.op("Mul", self.op("MatMulIntegerToFloat", *inputs, domain=CONTRIB), steps)

        return times

    def _constant(self, value: Any) -> str:
        from onnx.numpy_helper import from_array

        self._constants.append(from_array(np.asarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name
