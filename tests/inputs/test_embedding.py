import os
import subprocess
import sys
from collections import OrderedDict

import numpy as np
import pytest

from fewlabels import InputError
from fewlabels.encoders import Featurizer, embedding, models
from fewlabels.inputs import load


def embedded(texts, **options):
    dataset = load(texts)
    return Featurizer.fit(dataset).transform(dataset.table, ["embedding"], **options)["embedding"]


@pytest.fixture
def seen(monkeypatch):
    """The texts that reach the model."""
    texts = []
    monkeypatch.setattr(embedding, "_recent", OrderedDict())
    monkeypatch.setattr(
        embedding, "load_model", lambda _: lambda new: texts.extend(new) or np.ones((len(new), 384))
    )
    return texts


def test_minilm_puts_like_meanings_together(minilm):
    texts = ["I lost my card", "", "my bank card has gone missing", "what a lovely sunset", "long " * 9000]
    vectors = embedded(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0, 1, 1, 1], atol=1e-6)
    assert vectors[0] @ vectors[2] > vectors[0] @ vectors[3] + 0.4
    classes = Featurizer.fit(load(texts)).embed_classes(["weather", "lost card"])
    assert (vectors[[0, 3]] @ classes.T).argmax(axis=1).tolist() == [1, 0]


def test_a_text_gets_the_same_vector_in_any_company(minilm):
    np.testing.assert_allclose(
        minilm(["a b", "c d", "much longer than those"])[1], minilm(["c d"])[0], atol=1e-6
    )


def test_each_text_is_embedded_once_in_a_process(seen):
    done = []
    embedded(["a", "b", "a", " ", None], progress=done.append)
    embedded(["b", "c"])
    assert (sorted(seen), sum(done)) == (["a", "b", "c"], 5)


def test_the_cache_forgets_the_least_recently_used(seen, monkeypatch):
    monkeypatch.setattr(embedding, "CACHE_BYTES", 2 * 384 * 4)
    for text in "abacab":
        embedded([text])
    assert seen == list("abcb")


def test_words_need_no_model(seen):
    encoder = Featurizer.fit(load(["a b", "c"]), "words")
    assert (list(encoder.parts), encoder.embed_classes(["a"]), seen) == (["words"], None, [])


def embed_offline(**settings):
    code = "from fewlabels.encoders.embedding import embed; print(embed(['hello'], 'minilm').shape)"
    environment = os.environ | {"HF_HUB_OFFLINE": "1", **settings}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_a_downloaded_model_works_offline(minilm):
    assert embed_offline().stdout.strip() == "(1, 384)"


def test_a_failed_download_names_the_way_out(tmp_path):
    last_line = embed_offline(HF_HUB_CACHE=str(tmp_path)).stderr.splitlines()[-1]
    assert "InputError" in last_line
    assert "--encoder words" in last_line


def test_a_model_folder_with_code_is_refused(tmp_path):
    (tmp_path / "custom_module.py").touch()
    with pytest.raises(InputError, match="holds Python code"):
        models.load_model(str(tmp_path))


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="pip install sentence-transformers"):
        Featurizer.fit(load(["some text"]), "someone/some-model")
