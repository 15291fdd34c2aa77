"""Our graphs of the pretrained models, and how their files are fetched."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.special import erf, softmax

from fewlabels import InputError
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, models
from fewlabels.features.pretrained import backends
from fewlabels.features.pretrained.bert import Bert
from fewlabels.features.pretrained.transformer import Affine, Architecture, Layer

TEXTS = [
    "I lost my card",
    "Où est la gare ? 火车站在哪里",
    "Fees went up by 12% again, and nobody told us. " * 6,
]


def least_cosine(left, right):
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
@pytest.mark.parametrize("way", ["full", "8-bit", "8-bit without VNNI", "torch"])
def test_each_backend_computes_a_transformer(way, norm_first, monkeypatch):
    if way == "torch":
        pytest.importorskip("torch")
    monkeypatch.setattr(backends, "gpu", lambda: "cpu" if way == "torch" else None)
    if "VNNI" in way:
        monkeypatch.setattr("fewlabels.features.pretrained.runtime._integer_products_saturate", lambda: True)
    architecture = random_architecture(norm_first)
    tokens = np.random.default_rng(1).normal(size=(3, 7, 32)).astype(np.float32)
    (result,) = backends.load_transformer(architecture, [2], quantized="8" in way)(tokens)
    expected = [by_the_textbook(architecture, sequence) for sequence in tokens]
    np.testing.assert_allclose(result, expected, atol=0.1 if "8" in way else 1e-4)


def test_our_minilm_agrees_with_the_ready_made_graph(pretrained):
    theirs, ours = pretrained("minilm")(TEXTS), pretrained("minilm-int8")(TEXTS)
    assert least_cosine(ours, theirs) > 0.995
    full = Bert(models.BUILT_IN["minilm-int8"].checkpoint, [6], quantized=False)
    assert least_cosine(full(TEXTS), theirs) > 0.9999


@pytest.mark.parametrize("name", ["minilm-int8", "e5-int8", "multilingual-int8"])
def test_text_models_agree_with_transformers(name, pretrained):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    quick, (checkpoint, layers) = (
        pretrained(name),
        (models.BUILT_IN[name].checkpoint, models.BUILT_IN[name].layers),
    )
    source = {"pretrained_model_name_or_path": checkpoint.repository, "revision": checkpoint.revision}
    tokenizer = transformers.AutoTokenizer.from_pretrained(**source)
    model = transformers.AutoModel.from_pretrained(**source, output_hidden_states=True)
    with torch.inference_mode():
        states = [model(**tokenizer(text, return_tensors="pt")).hidden_states for text in TEXTS]
    theirs = np.array([[each[layer][0].mean(0).numpy() for layer in layers] for each in states])
    assert least_cosine(Bert(checkpoint, layers, quantized=False)(TEXTS), theirs) > 0.9999
    assert least_cosine(quick(TEXTS), theirs) > 0.99


def test_dinov2_agrees_with_transformers(dinov2):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    checkpoint = models.BUILT_IN["dinov2-int8"].checkpoint
    picture = Image.effect_mandelbrot((224, 224), (-2, -1, 1, 1), 50).convert("RGB")
    settings = json.loads(
        replace(checkpoint, files=("preprocessor_config.json",))
        .folder()
        .joinpath("preprocessor_config.json")
        .read_bytes()
    )
    pixels = (np.asarray(picture) / 255 - settings["image_mean"]) / settings["image_std"]
    model = transformers.AutoModel.from_pretrained(checkpoint.repository, revision=checkpoint.revision)
    with torch.inference_mode():
        theirs = model(torch.tensor(pixels).float().permute(2, 0, 1)[None]).last_hidden_state.numpy()
    full = type(dinov2)(checkpoint, [12], quantized=False)
    assert least_cosine(full.transformer(full.tokens(picture)[None])[0], theirs) > 0.9999
    assert least_cosine(dinov2.transformer(dinov2.tokens(picture)[None])[1][:, 0], theirs[:, 0]) > 0.97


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
    models.BUILT_IN["minilm-int8"].checkpoint.cached_folder()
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
        models.load_model(str(tmp_path))


def test_a_script_in_a_model_folder_is_let_be_and_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    (tmp_path / "train_script.py").touch()
    (tmp_path / "modules.json").write_text(
        '[{"type": "sentence_transformers.models.Pooling"}]', encoding="utf-8"
    )
    with pytest.raises(InputError, match="pip install sentence-transformers"):
        Featurizer.fit(load_dataset(["some text"]), str(tmp_path))
