"""Chooses where a transformer runs."""

from collections.abc import Sequence

from fewlabels.features.pretrained.onnx_backend import OnnxTransformer
from fewlabels.features.pretrained.torch_backend import TorchTransformer, gpu
from fewlabels.features.pretrained.transformer import Architecture, Transformer


def load_transformer(architecture: Architecture, outputs: Sequence[int], *, quantized: bool) -> Transformer:
    """On a GPU in full precision where PyTorch finds one, and otherwise on the CPU with ONNX Runtime."""
    if device := gpu():
        return TorchTransformer(architecture, outputs, device)
    return OnnxTransformer(architecture, outputs, quantized=quantized)
