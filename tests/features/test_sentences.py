import json
from collections import OrderedDict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, embedding
from fewlabels.features.texts import ending, opening, passages
from fewlabels.pool.rows import SENTENCE_PARTS
from fewlabels.store import format_1

FILLER = "The meeting was moved to another room on the second floor, and nobody had been told. " * 20


def embedded(texts, name="english", **options):
    dataset = load_dataset(texts)
    return Featurizer.fit(dataset, name).transform(dataset.table, SENTENCE_PARTS, **options)


@pytest.fixture
def seen(monkeypatch):
    """The texts that reach the model."""
    texts = []
    monkeypatch.setattr(embedding, "_recent", OrderedDict())
    monkeypatch.setattr(
        embedding, "load_model", lambda _: lambda new: texts.extend(new) or np.ones((len(new), 384))
    )
    return texts


def test_like_meanings_lie_together_and_near_their_class_names(minilm):
    texts = ["I lost my card", "", "my bank card has gone missing", "what a lovely sunset", "long " * 900]
    parts = embedded(texts)
    assert set(parts) == {"embedding", "wording", "tone", "attitude"}
    assert not parts.pop("attitude")[1].any()
    for vectors in parts.values():
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0, 1, 1, 1], atol=1e-6)
        assert vectors[0] @ vectors[2] > vectors[0] @ vectors[3]
    classes = Featurizer.fit(load_dataset(texts)).embed_classes(["weather", "lost card"])
    assert (parts["embedding"][[0, 3]] @ classes.T).argmax(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["minilm-int8", "e5-int8"])
def test_a_text_gets_the_very_same_vector_in_any_company(name, pretrained):
    texts = [
        f"{word} {'and so on ' * (i % 3)}"
        for i, word in enumerate(["a", "red", "fox", "ran", "!!", "9", "by", "us"] * 5)
    ]
    model = pretrained(name)
    np.testing.assert_array_equal(model(texts), np.concatenate([model([text]) for text in texts]))


def test_a_sentence_counts_wherever_it_stands_in_a_long_text(minilm):
    sentences = [
        "I have lost my bank card somewhere on the way home from work today.",
        "My credit card went missing yesterday, and I cannot find it anywhere.",
        "What a lovely sunset there was over the mountains and the lake today.",
    ]
    lost, missing, sunset = embedded([f"{FILLER}{each} {FILLER}" for each in sentences])["embedding"]
    assert np.linalg.norm(lost - missing) < 0.8 * np.linalg.norm(lost - sunset)


def test_a_reference_without_an_abstract_is_compared_with_others_by_its_title(minilm):
    titles = [f"A trial of {drug} in children who have attention deficit disorder" for drug in ("x", "y")]
    parts = embedded(pd.DataFrame({"abstract": [FILLER, "", FILLER[4:]], "Title": [titles[0], *titles]}))
    np.testing.assert_array_equal(parts["opening"][0], parts["opening"][1])
    assert parts["embedding"][0] @ parts["embedding"][1] < 0.5


def test_the_ends_of_a_text_reach_past_a_greeting():
    ask = "Please close my account, since I am moving abroad next month."
    assert opening(f"Hi,\n{ask} {FILLER}") == f"Hi,\n{ask}"
    assert ending(f"{FILLER}{ask}\nThanks!") == f"{ask}\nThanks!"
    assert opening("Short.") == ending("Short.") == "Short."


def test_attitude_sees_past_the_topic(minilm):
    texts = [
        "The hotel was superb",
        "What a brilliant goal",
        "The hotel was dreadful",
        "What a pathetic goal",
    ]
    attitudes = embedded(texts)["attitude"]
    distances = np.linalg.norm(attitudes[:, None] - attitudes, axis=2) + np.diag([np.inf] * 4)
    assert distances.argmin(axis=1).tolist() == [1, 0, 3, 2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab .\n。语🙂é", max_size=300), st.integers(16, 60))
def test_passages_hold_all_of_a_text_and_none_is_too_long(text, limit):
    pieces = passages(text, limit)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(0 < len(piece.encode()) <= limit for piece in pieces)


def test_passages_end_with_a_sentence():
    assert all(piece.endswith("told.") for piece in passages(FILLER, 500))


def test_each_text_is_embedded_once_in_a_process(seen):
    done = []
    embedded(["a", "b", "a", " ", None], "minilm", progress=done.append)
    embedded(["b", "c"], "minilm")
    assert (sorted(seen), sum(done)) == (["a", "b", "c"], 5)


def test_the_cache_forgets_the_least_recently_used(seen, monkeypatch):
    monkeypatch.setattr(embedding, "CACHE_BYTES", 2 * 384 * 4)
    for text in "abacab":
        embedded([text], "minilm")
    assert seen == list("abcb")


def test_words_need_no_model(seen):
    encoder = Featurizer.fit(load_dataset(["a b", "c"]), "words")
    assert (list(encoder.parts), encoder.embed_classes(["a"]), seen) == (["words"], None, [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("intfloat/multilingual-e5-base", "query: hello"),
        ("models/e5-large-v2", "query: hello"),
        ("intfloat/multilingual-e5-large-instruct", "hello"),
        ("sentence-transformers/all-mpnet-base-v2", "hello"),
    ],
)
def test_e5_models_get_their_prefix(name, text, seen):
    embedded(["hello"], name)
    assert seen[1] == text


def test_an_encoder_of_format_1_still_gets_whole_texts_with_no_prefix(seen):
    stored = {
        "name": "intfloat/e5-base-v2",
        "fields": [{"column": "plan", "levels": ["free", "paid"]}],
        "text_columns": ["text"],
        "words": {"terms": ["room", "card"], "counts": [1, 1], "texts": 2},
        "embedding_width": 384,
        "vectors_width": 0,
    }
    encoder = Featurizer.from_json(json.dumps(format_1._encoder(stored, pd.DataFrame())))
    parts = encoder.transform(pd.DataFrame({"text": [FILLER], "plan": ["paid"]}))
    assert seen == [FILLER.strip()]
    assert list(parts) == ["columns", "embedding", "words"]
    assert (parts["columns"].tolist(), parts["words"].toarray().tolist()) == ([[0, 1]], [[1, 0]])
    assert Featurizer.from_json(encoder.to_json()).to_json() == encoder.to_json()
