import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from fewlabels import InputError
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, make_pool


def test_numbers_are_standardised_before_they_are_narrowed(features):
    offsets = np.random.default_rng(0).normal(size=50)
    table = pd.DataFrame({"near": 1e12 + offsets, "huge": 1e300 * offsets})
    result = features(table)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result.T, [(offsets - offsets.mean()) / offsets.std()] * 2, atol=1e-3)


def test_missing_numbers_get_the_mean_and_a_mark_unless_they_are_rare(features):
    np.testing.assert_array_equal(features(pd.DataFrame({"x": [1.5, None, 3.5]})), [[-1, 0], [0, 1], [1, 0]])
    assert features(pd.DataFrame({"x": [None, *np.linspace(0, 1, 500)]})).shape == (501, 1)


def test_categories_fold_case_and_spaces_and_a_new_one_has_no_column(features):
    table = pd.DataFrame({"x": ["Web chat", " web  CHAT", "mail", "?", None, "mail"]})
    np.testing.assert_array_equal(features(table), np.eye(3)[[2, 2, 1, 0, 0, 1]])
    assert not features(pd.DataFrame({"x": ["fax"]}), Featurizer.fit(load_dataset(table))).any()


def test_words_agree_with_scikit_learn(features):
    random = np.random.default_rng(0)
    texts = [
        " ".join(random.choice(["card", "Lost", "fee,", "a", "top-up", "été"], size)) for size in range(30)
    ]
    theirs = TfidfVectorizer(ngram_range=(1, 2), binary=True, token_pattern=r"\w+").fit_transform(texts)
    ours = features(texts)
    np.testing.assert_allclose(ours @ ours.T, (theirs @ theirs.T).toarray(), atol=1e-6)


@pytest.mark.parametrize(
    "texts",
    [
        ["我的银行卡丢了", "银行卡找不到", "请问如何退款"],
        ["บัตรของฉันหาย", "บัตรหายไป", "ขอคืนเงิน"],
        ["मेरा कार्ड खो गया", "कार्ड खो दिया", "पैसे वापस चाहिए"],
        ["word " * 50_000 + "lost card", "LOST CARD", "refund please"],
    ],
)
def test_words_carry_other_scripts_and_the_end_of_long_texts(texts, features):
    first, alike, unlike = features(texts)
    assert first @ alike > first @ unlike + 0.1


def test_texts_with_no_words_give_zeros(features):
    assert not features(["", "...", None]).any()


def test_a_stored_encoder_gives_the_same_features_in_any_slices(tickets, monkeypatch):
    encoder = Featurizer.fit(load_dataset(tickets), "words")
    whole = encoder.transform(tickets)
    monkeypatch.setattr("fewlabels.features.table._BLOCK_ROWS", (7, 7))
    stored = Featurizer.from_json(encoder.to_json())
    for rows in (slice(0, 60), slice(17, 18), slice(0, 0)):
        piece = stored.transform(tickets[rows].iloc[:, ::-1].rename(columns=str.upper))
        np.testing.assert_array_equal(piece["columns"], whole["columns"][rows])
        np.testing.assert_array_equal(piece["words"].toarray(), whole["words"][rows].toarray())
    assert {part: matrix.shape[1] for part, matrix in whole.items()} == stored.parts
    assert list(stored.transform(tickets, ["words"])) == ["words"]


@pytest.mark.parametrize("text", ["{", "[]", json.dumps({"fields": [{"run": "code"}], "words": None})])
def test_a_damaged_encoder_is_refused(text):
    with pytest.raises(InputError, match="damaged"):
        Featurizer.from_json(text)


def test_bare_texts_stand_for_the_only_text_column(tickets, features):
    encoder = Featurizer.fit(load_dataset(tickets[["body"]]), "words")
    np.testing.assert_array_equal(features(tickets["body"].tolist(), encoder), features(tickets[["body"]]))


def test_new_rows_of_another_shape_are_refused(tickets):
    of_table, of_matrix = (
        Featurizer.fit(load_dataset(tickets), "words"),
        Featurizer.fit(load_dataset(np.eye(3))),
    )
    for data, encoder, message in [
        (tickets.drop(columns="amount"), of_table, "lack 'amount'"),
        (np.eye(3), of_table, "first were a table"),
        (np.eye(4), of_matrix, "have 4 features"),
        (tickets, of_matrix, "features of your own"),
    ]:
        with pytest.raises(InputError, match=message):
            make_pool(load_dataset(data), encoder)


def test_a_table_with_nothing_to_learn_from_says_why():
    with pytest.raises(InputError, match=r"'notes': empty.*with use"):
        Featurizer.fit(load_dataset(pd.DataFrame({"label": ["a", "b"], "notes": None})))
