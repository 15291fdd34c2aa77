"""ONNX Runtime sessions, and the threads that run them."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np

S = TypeVar("S")
T = TypeVar("T")

CONTRIB = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


def onnx_model(
    nodes: Sequence[Any], inputs: Sequence[Any], outputs: Sequence[Any], constants: Sequence[Any]
) -> bytes:
    from onnx import helper

    graph = helper.make_graph(nodes, "fewlabels", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid(CONTRIB, 1)]
    return helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString()


def start_session(model: str | bytes) -> Any:
    """A session that runs each call on one thread. Use `on_all_cores` to make several calls at once."""
    return _session(model, exact_integers=_integer_products_saturate())


def on_all_cores(function: Callable[[S], T], batches: Iterable[S]) -> list[T]:
    """`map`, with a thread for each core. That is faster than sharing each small batch between cores."""
    from joblib import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    with ThreadPoolExecutor((int(limit) if limit.isdecimal() else 0) or cpu_count()) as threads:
        return list(threads.map(function, batches))


def _session(model: str | bytes, *, exact_integers: bool) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_integers)))
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@cache
def _integer_products_saturate() -> bool:
    """x86 processors without VNNI clip sums of 8-bit products. The exact way halves the others' speed."""
    from onnx import TensorProto, helper, numpy_helper

    size = 64
    model = onnx_model(
        [helper.make_node("MatMulInteger", ["left", "right"], ["sums"])],
        [helper.make_tensor_value_info("left", TensorProto.UINT8, [size, size])],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, [size, size])],
        [numpy_helper.from_array(np.full((size, size), 127, np.int8), "right")],
    )
    (sums,) = _session(model, exact_integers=False).run(None, {"left": np.full((size, size), 255, np.uint8)})
    return bool((sums != size * 255 * 127).any())
