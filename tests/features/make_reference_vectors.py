"""Writes reference_vectors.npz: what `transformers` computes with each built-in model.

Run it where PyTorch and `transformers` are installed. The tests need neither.
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoTokenizer

from fewlabels.features.embedding import BUILT_IN

TEXTS = [
    "I lost my card",
    "Où est la gare ? 火车站在哪里",
    "Fees went up by 12% again, and nobody told us. " * 6,
    " ".join(f"Invoice {number} is overdue." for number in range(60)),  # longer than `minilm` reads
]
IMAGENET_MEAN, IMAGENET_DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
KEPT_TOKENS = slice(None, None, 32)


@torch.inference_mode()
def main():
    picture = Image.merge(
        "RGB", [Image.effect_mandelbrot((224, 224), (-2, -1, 1, 1), n) for n in (9, 20, 50)]
    )
    stored = {"texts": np.array(TEXTS), "picture": np.asarray(picture)}
    for name, built_in in BUILT_IN.items():
        checkpoint = built_in.checkpoint
        source = {"pretrained_model_name_or_path": checkpoint.repository, "revision": checkpoint.revision}
        model = AutoModel.from_pretrained(**source, output_hidden_states=True)
        if "dinov2" in name:
            pixels = (stored["picture"] / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
            states = model(torch.tensor(pixels).float().permute(2, 0, 1)[None]).hidden_states
            vectors = [model.layernorm(states[layer])[0, KEPT_TOKENS].numpy() for layer in built_in.layers]
        else:
            tokenizer, length = AutoTokenizer.from_pretrained(**source), 256 if name == "minilm" else 512
            tokens = [tokenizer(t, return_tensors="pt", truncation=True, max_length=length) for t in TEXTS]
            states = [model(**each).hidden_states for each in tokens]
            vectors = [[each[layer][0].mean(0).numpy() for layer in built_in.layers] for each in states]
        stored[name] = np.array(vectors, np.float16)
    np.savez_compressed(Path(__file__).with_name("reference_vectors.npz"), **stored)


if __name__ == "__main__":
    main()
