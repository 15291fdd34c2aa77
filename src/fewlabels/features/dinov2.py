"""DINOv2, a vision transformer, run from its publisher's weights."""

import json
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.features.hub import Checkpoint
from fewlabels.features.onnx_graph import Affine, Architecture, Layer, Transformer
from fewlabels.learning.kernels import unit_length
from fewlabels.pool import Floats

if TYPE_CHECKING:
    from PIL.Image import Image

# ImageNet's statistics, with which the model was trained.
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_MIDDLE_SPREAD, _QUARTER_SPREAD, _QUARTER_CENTRES = 0.25, 0.15, (0.33, 0.67)
_CUBIC = -0.75  # the parameter of PyTorch's bicubic interpolation


class Dinov2:
    """Turns a picture into a vector of what it shows, followed by four of what lies where.

    Args:
        checkpoint: The publisher's files.
        layers: The layer from which the layout is pooled, and the last one, counting from 1.
        quantized: Whether to use 8-bit arithmetic on the CPU.
    """

    size = 224
    """Each picture is resized to a square with this side. Nothing is cropped."""

    def __init__(self, checkpoint: Checkpoint, layers: Sequence[int], *, quantized: bool = True) -> None:
        from safetensors.numpy import load_file

        folder = checkpoint.folder()
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        weights = load_file(folder / "model.safetensors")

        def affine(name: str, scale: str | None = None) -> Affine:
            weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
            # A layer scale multiplies each output, so it can be folded into the linear layer before it.
            return (
                Affine(weight * weights[scale][:, None], bias * weights[scale])
                if scale
                else Affine(weight, bias)
            )

        blocks = [
            Layer(
                affine(f"{at}.attention.attention.query"),
                affine(f"{at}.attention.attention.key"),
                affine(f"{at}.attention.attention.value"),
                affine(f"{at}.attention.output.dense", f"{at}.layer_scale1.lambda1"),
                affine(f"{at}.norm1"),
                affine(f"{at}.mlp.fc1"),
                affine(f"{at}.mlp.fc2", f"{at}.layer_scale2.lambda1"),
                affine(f"{at}.norm2"),
            )
            for at in (f"encoder.layer.{number}" for number in range(max(layers)))
        ]
        architecture = Architecture(
            blocks,
            affine("layernorm"),
            config["num_attention_heads"],
            config["layer_norm_eps"],
            norm_first=True,
        )
        self.transformer = Transformer(architecture, layers, quantized=quantized)
        self._patch = config["patch_size"]
        projection = affine("embeddings.patch_embeddings.projection")
        self._projection = projection.weight.transpose(2, 3, 1, 0).reshape(-1, len(projection.bias))
        positions = weights["embeddings.position_embeddings"][0]
        self._class_token = weights["embeddings.cls_token"][0, 0] + positions[0]
        self._offsets = _resized(positions[1:], self.size // self._patch) + projection.bias
        self._middle = _window(self.size // self._patch, (0.5, 0.5), _MIDDLE_SPREAD)
        corners = product(_QUARTER_CENTRES, repeat=2)
        self._quarters = np.stack([_window(self.size // self._patch, at, _QUARTER_SPREAD) for at in corners])

    def __call__(self, picture: "Image") -> Floats:
        earlier, last = (tokens[0] for tokens in self.transformer(self.tokens(picture)[None]))
        whole = unit_length(np.stack([last[0], self._middle @ last[1:]])).sum(axis=0)
        # Patches that resemble the class token belong to the subject, wherever it lies, and count for more.
        likeness = unit_length(last[1:]) @ last[0]
        likeness = (likeness - likeness.mean()) / (likeness.std() + 1e-6)
        layout = unit_length((self._quarters * np.exp(likeness.clip(max=2))) @ earlier[1:])
        return np.concatenate([whole, layout.ravel()])

    def tokens(self, picture: "Image") -> Floats:
        """The transformer's input: the class token, and then the patches row by row."""
        from PIL.Image import Resampling

        pixels: Floats = np.asarray(picture.resize((self.size, self.size), Resampling.BICUBIC), np.float32)
        pixels = (pixels / 255 - _MEAN) / _DEVIATION
        side = self.size // self._patch
        patches = pixels.reshape(side, self._patch, side, self._patch, 3).swapaxes(1, 2).reshape(side**2, -1)
        return np.vstack([self._class_token, patches @ self._projection + self._offsets])


def _window(side: int, point: Sequence[float], spread: float) -> Floats:
    """Gaussian weights of the patches around a point. Lengths are shares of the picture's side."""
    down, across = point
    centres = (np.arange(side, dtype=np.float32) + 0.5) / side
    return np.exp(-((centres[:, None] - down) ** 2 + (centres - across) ** 2) / (2 * spread**2)).ravel()


def _resized(positions: Floats, side: int) -> Floats:
    """A square grid of position embeddings, interpolated to another side as PyTorch does it."""
    old = round(len(positions) ** 0.5)
    centres = (np.arange(side) + 0.5) * old / side - 0.5
    nearest = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    gaps = np.abs(nearest - centres[:, None])
    near, far = ((_CUBIC + 2) * gaps - _CUBIC - 3) * gaps**2 + 1, _CUBIC * (gaps - 1) * (gaps - 2) ** 2
    mixing = np.zeros((side, old), np.float32)
    np.add.at(mixing, (np.arange(side)[:, None], nearest.clip(0, old - 1)), np.where(gaps <= 1, near, far))
    grid = np.einsum("ia,jb,abw->ijw", mixing, mixing, positions.reshape(old, old, -1), optimize=True)
    return grid.reshape(side**2, -1)
