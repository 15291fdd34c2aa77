"""A stack of transformer layers, as plain weights, which any backend can run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fewlabels.pool import Floats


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
    layers: Sequence[Layer]
    outer_norm: Affine
    """The norm outside the layers: before the first, or with `norm_first` on each output."""
    heads: int
    epsilon: float
    norm_first: bool
    """Whether each block is normalised before it, as in ViT, or after it, as in BERT."""

    def forward(self, operations: "Operations", tokens: Any, outputs: Sequence[int]) -> list[Any]:
        """The tokens after each layer in `outputs`, counting from 1."""
        add, normalize = operations.add, operations.norm
        tokens = tokens if self.norm_first else normalize(tokens, self.outer_norm)
        after = []
        for layer in self.layers:
            for block, norm in (
                (operations.attention, layer.attention_norm),
                (operations.feed_forward, layer.feed_forward_norm),
            ):
                if self.norm_first:
                    tokens = add(tokens, block(normalize(tokens, norm), layer))
                else:
                    tokens = normalize(add(tokens, block(tokens, layer)), norm)
            after.append(tokens)
        chosen = [after[number - 1] for number in outputs]
        return [normalize(each, self.outer_norm) for each in chosen] if self.norm_first else chosen


class Operations(Protocol):
    """What a backend supplies to `Architecture.forward`."""

    def add(self, left: Any, right: Any) -> Any: ...

    def norm(self, tokens: Any, norm: Affine) -> Any: ...

    def attention(self, tokens: Any, layer: Layer) -> Any: ...

    def feed_forward(self, tokens: Any, layer: Layer) -> Any: ...


class Transformer(Protocol):
    batch_tokens: int
    """About how many tokens to pass in one call."""

    def __call__(self, tokens: Floats) -> list[Floats]:
        """From sequences × tokens × width, an array of that shape for each output layer.

        The sequences have one length, so there is no padding, and none affects another.
        """
