"""Our graphs of the pretrained models, and how their files are fetched."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.special import erf, softmax

from fewlabels import InputError
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, embedding
from fewlabels.features.bert import Bert
from fewlabels.features.onnx_graph import Affine, Architecture, Layer, Transformer

REFERENCE = np.load(Path(__file__).with_name("reference_vectors.npz"))


def least_cosine(left, right):
    right = np.float32(right)
    return ((left * right).sum(-1) / np.linalg.norm(left, axis=-1) / np.linalg.norm(right, axis=-1)).min()


def random_architecture(norm_first, width=32):
    random = np.random.default_rng(0)

    def affine(*shape):
        weight = random.normal(size=shape) / shape[-1] ** 0.5 + (len(shape) == 1)
        return Affine(np.float32(weight), np.float32(random.normal(0, 0.3, shape[0])))

    shapes = [(width, width)] * 4 + [(width,), (4 * width, width), (width, 4 * width), (width,)]
    layers = [Layer(*(affine(*shape) for shape in shapes)) for _ in range(2)]
    return Architecture(layers, affine(width), 4, 1e-6, norm_first)


def by_the_textbook(architecture, x):
    def linear(x, affine):
        return x @ affine.weight.T + affine.bias

    def norm(x, affine):
        return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * affine.weight + affine.bias

    def attention(x, layer):
        heads = zip(
            *(np.hsplit(linear(x, each), 4) for each in (layer.query, layer.key, layer.value)), strict=True
        )
        return linear(
            np.hstack([softmax(q @ k.T / 8**0.5, axis=1) @ v for q, k, v in heads]), layer.attention_out
        )

    def feed_forward(x, layer):
        wide = linear(x, layer.up)
        return linear(wide * (1 + erf(wide / 2**0.5)) / 2, layer.down)

    if architecture.norm_first:
        for layer in architecture.layers:
            x = x + attention(norm(x, layer.attention_norm), layer)
            x = x + feed_forward(norm(x, layer.feed_forward_norm), layer)
        return norm(x, architecture.outer_norm)
    x = norm(x, architecture.outer_norm)
    for layer in architecture.layers:
        x = norm(x + attention(x, layer), layer.attention_norm)
        x = norm(x + feed_forward(x, layer), layer.feed_forward_norm)
    return x


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("way", ["full", "8-bit", "8-bit without VNNI"])
def test_the_graph_computes_a_textbook_transformer(way, norm_first, monkeypatch):
    if "VNNI" in way:
        monkeypatch.setattr("fewlabels.features.onnx_graph._integer_products_saturate", lambda: True)
    architecture = random_architecture(norm_first)
    tokens = np.random.default_rng(1).normal(size=(3, 7, 32)).astype(np.float32)
    (result,) = Transformer(architecture, [2], quantized="8" in way)(tokens)
    expected = [by_the_textbook(architecture, sequence) for sequence in tokens]
    np.testing.assert_allclose(result, expected, atol=0.1 if "8" in way else 1e-4)


@pytest.mark.parametrize("name", ["minilm-int8", "e5-int8", "multilingual-int8"])
def test_a_text_model_gives_the_vectors_of_transformers(name, pretrained):
    texts, built_in = REFERENCE["texts"].tolist(), embedding.BUILT_IN[name]
    assert least_cosine(pretrained(name)(texts), REFERENCE[name]) > 0.99
    in_full_precision = Bert(built_in.checkpoint, built_in.layers, quantized=False)
    assert least_cosine(in_full_precision(texts), REFERENCE[name]) > 0.9999


def test_minilm_reads_256_tokens_in_full_precision(pretrained):
    assert least_cosine(pretrained("minilm")(REFERENCE["texts"].tolist()), REFERENCE["minilm"]) > 0.9999


def test_dinov2_gives_the_vectors_of_transformers(dinov2):
    def kept_tokens(model):
        tokens = model.tokens(Image.fromarray(REFERENCE["picture"]))
        return np.array([layer[0, ::32] for layer in model.transformer(tokens[None])])

    built_in, theirs = embedding.BUILT_IN["dinov2-int8"], REFERENCE["dinov2-int8"]
    in_full_precision = type(dinov2)(built_in.checkpoint, built_in.layers, quantized=False)
    assert least_cosine(kept_tokens(in_full_precision), theirs) > 0.9999
    assert least_cosine(kept_tokens(dinov2)[:, 0], theirs[:, 0]) > 0.97


def test_a_runtime_that_cannot_be_loaded_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"Visual C\+\+"):
        Transformer(random_architecture(False), [2], quantized=True)


def run_offline(code, **settings):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", **settings}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_a_downloaded_model_works_offline_and_in_silence(minilm):
    done = run_offline(
        "from fewlabels.features.embedding import embed; print(embed(['a'], 'minilm-int8').shape)"
    )
    assert (done.stdout.strip(), done.stderr) == ("(1, 384)", "")


def test_a_download_is_announced_and_a_failed_one_names_the_ways_out(tmp_path):
    code = (
        "import fewlabels; fewlabels.select(['Ich habe gestern meine Karte verloren.', 'Wo ist sie?'], n=1)"
    )
    lines = run_offline(code, HF_HUB_CACHE=str(tmp_path)).stderr.splitlines()
    assert "multilingual-MiniLM-L12-v2 (480 MB)" in lines[0]
    assert all(words in lines[-1] for words in ("InputError", "words", str(tmp_path)))


def test_the_hub_is_sent_no_telemetry_even_if_it_was_imported_first(monkeypatch):
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    embedding.BUILT_IN["minilm-int8"].checkpoint.cached_folder()
    assert [part.split("/")[0] for part in build_hf_headers()["user-agent"].split("; ")][1:] == [
        "hf_hub",
        "python",
    ]


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("modules.json", [{"type": "custom_module.Transformer"}]),
        ("config.json", {"auto_map": {"AutoModel": "modeling.Model"}}),
        ("sentence_bert_config.json", {"model_args": {"trust_remote_code": True}}),
        ("2_Dense/config.json", {"activation_function": "custom_module.Activation"}),
    ],
)
def test_a_model_folder_whose_settings_name_code_is_refused(file, settings, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(json.dumps(settings), encoding="utf-8")
    with pytest.raises(InputError, match="own Python code"):
        embedding.load_model(str(tmp_path))


def test_a_script_in_a_model_folder_is_let_be_and_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    (tmp_path / "train_script.py").touch()
    (tmp_path / "modules.json").write_text(
        '[{"type": "sentence_transformers.models.Pooling"}]', encoding="utf-8"
    )
    with pytest.raises(InputError, match="pip install sentence-transformers"):
        Featurizer.fit(load_dataset(["some text"]), str(tmp_path))
