"""A transformer on PyTorch, for a GPU."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import Any

from fewlabels.features.pretrained.transformer import Affine, Architecture, Layer
from fewlabels.pool import Floats


@cache
def gpu() -> str | None:
    """PyTorch's name for a GPU, if the sentence-transformers extra is installed and there is one."""
    if not find_spec("sentence_transformers"):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


class TorchTransformer:
    batch_tokens = 8192

    def __init__(self, architecture: Architecture, outputs: Sequence[int], device: str) -> None:
        import torch

        self._architecture, self._outputs, self._device = architecture, outputs, device
        self._functions = torch.nn.functional
        self._lock = Lock()  # callers prepare their batches on many threads, and share one device
        affines = [
            architecture.outer_norm,
            *(a for layer in architecture.layers for a in vars(layer).values()),
        ]
        self._on_device = {
            id(each): [torch.tensor(array, device=device) for array in each] for each in affines
        }

    def __call__(self, tokens: Floats) -> list[Floats]:
        import torch

        with self._lock, torch.inference_mode():
            results = self._architecture.forward(
                self, torch.tensor(tokens, device=self._device), self._outputs
            )
            return [result.cpu().numpy() for result in results]

    def add(self, left: Any, right: Any) -> Any:
        return left + right

    def norm(self, tokens: Any, norm: Affine) -> Any:
        weight, bias = self._on_device[id(norm)]
        return self._functions.layer_norm(tokens, weight.shape, weight, bias, self._architecture.epsilon)

    def attention(self, tokens: Any, layer: Layer) -> Any:
        by_head = (
            self._linear(tokens, each).unflatten(2, (self._architecture.heads, -1)).transpose(1, 2)
            for each in (layer.query, layer.key, layer.value)
        )
        mixed = self._functions.scaled_dot_product_attention(*by_head)
        return self._linear(mixed.transpose(1, 2).flatten(2), layer.attention_out)

    def feed_forward(self, tokens: Any, layer: Layer) -> Any:
        return self._linear(self._functions.gelu(self._linear(tokens, layer.up)), layer.down)

    def _linear(self, tokens: Any, affine: Affine) -> Any:
        return self._functions.linear(tokens, *self._on_device[id(affine)])
