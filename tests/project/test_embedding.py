"""Text is embedded once, in an order that lets work start early and go on after an interruption."""

import threading
import zlib

import numpy as np
import pandas as pd
import pytest

from fewlabels import InputError, Project
from fewlabels.features import embedding
from fewlabels.project import segment_features

N_ROWS = 3200


class TextModel:
    """Stands in for the sentence models, so that a test can count the first one's work and hold it up."""

    def __init__(self):
        self.texts = []
        self.limit = np.inf
        self.patience = 0
        self.go_on = threading.Event()

    def __call__(self, texts, name):
        if name == "e5-int8":
            return np.hstack([vectors_of(texts), -vectors_of(texts)])
        if len(texts) > 2 and len(self.texts) >= self.limit and not self.go_on.wait(self.patience):
            raise KeyboardInterrupt
        self.texts += texts
        return vectors_of(texts)


def vectors_of(texts):
    vectors = np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=384) for text in texts])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(embedding, "embed", stand_in := TextModel())
    monkeypatch.setattr(embedding, "fetch_model", lambda name: None)
    monkeypatch.setattr(segment_features, "EARLY_ROWS", (2000, 2000))
    return stand_in


@pytest.fixture
def texts():
    return [f"this is {'early' if i < N_ROWS / 2 else 'late'} text number {i}" for i in range(N_ROWS)]


def features_of(project):
    seen = []
    project.ask(1, strategy=lambda context, n: seen.append(context.pool) or context.sample(n))
    return seen[0].take(np.arange(len(seen[0]))).parts


def assert_each_row_has_its_own(parts, texts):
    second = vectors_of([f"query: {text}" for text in texts])
    for part, expected in {"embedding": vectors_of(texts), "wording": second, "tone": -second}.items():
        np.testing.assert_allclose(parts[part], expected, atol=1e-6)


def test_interrupted_embedding_resumes_and_gives_each_row_its_own(model, texts, tmp_path):
    model.limit = 1400
    with pytest.raises(KeyboardInterrupt):
        Project.create(texts, tmp_path / "p")
    project = Project.open(tmp_path / "p")
    assert project.prepared() == 1500
    model.limit, model.texts = np.inf, []
    embedded = features_of(project)
    assert len(model.texts) == N_ROWS - 1500
    assert_each_row_has_its_own(embedded, texts)


def test_asking_starts_on_a_random_two_thousand_while_the_rest_go_on(model, texts, make):
    model.limit, model.patience = 2000, 60
    project = make(texts, encoder=None, prepare=False, labels={0: "early", N_ROWS - 1: "late"})
    with project.preparing_in_background():
        try:
            batch = project.ask(400, strategy="random")
            assert project.prepared() == 2000
            assert "2,000 random rows" in batch.notes[-1]
            assert {texts[i] for i in batch.ids} <= set(model.texts)
            assert 0.4 < np.mean(np.array(batch.ids) < N_ROWS / 2) < 0.6
            project.tell({i: texts[i].split()[2] for i in batch.ids[:20]})
            assert set(project.ask(1500, strategy="random").ids).isdisjoint(batch.ids)
            assert project.guess(batch.ids[:3]).index.tolist() == batch.ids[:3]
        finally:
            model.go_on.set()
        assert len(project.predict()) == N_ROWS
    assert_each_row_has_its_own(features_of(project), texts)


def test_a_reopened_project_chooses_without_the_text_model(model, texts, tmp_path):
    Project.create(texts[:50], tmp_path / "p", {"early": "At the start", "late": ""}).ask(2)
    assert {"early: At the start", "late"} <= set(model.texts)
    model.texts = []
    assert len(Project.open(tmp_path / "p").ask(2)) == 2
    assert model.texts == []


def test_appending_embeds_only_the_new_rows(model, texts, make):
    project = make(texts[:50], encoder=None)
    model.texts = []
    project.append(pd.DataFrame({"text": texts[50:60]}))
    assert len(features_of(project)["embedding"]) == 60
    assert set(model.texts) == set(texts[50:60])


def test_a_text_model_that_cannot_be_had_leaves_no_project(monkeypatch, texts, tmp_path):
    def unreachable(*_):
        raise InputError("use --encoder words")

    monkeypatch.setattr(embedding, "embed", unreachable)
    monkeypatch.setattr(embedding, "fetch_model", unreachable)
    with pytest.raises(InputError, match="--encoder words"):
        Project.create(texts, tmp_path / "p")
    assert not list(tmp_path.iterdir())


def test_switching_the_encoder_keeps_the_answers_and_replaces_the_features(model, texts, tmp_path):
    project = Project.create(texts[:40], tmp_path / "p", labels={0: "early", 1: "late"}, encoder="minilm")
    other_process = Project.open(tmp_path / "p")
    pending, before = project.ask(3).ids, project.status()
    assert set(features_of(other_process)) == {"embedding", "words"}
    old_files = set((tmp_path / "p" / "cache").glob("0-embedding*"))

    project.set_encoder("english")
    assert_each_row_has_its_own(features_of(other_process), texts[:40])
    assert (other_process.encoder, other_process.status().classes) == ("english", before.classes)
    assert set(project.ask(35).ids).isdisjoint([0, 1, *pending])
    assert old_files and not any(file.exists() for file in old_files)


def test_a_switch_to_a_model_that_cannot_be_had_changes_nothing(monkeypatch, texts):
    def unreachable(name):
        raise InputError(f"{name} could not be downloaded")

    project = Project.create(texts[:40], encoder="words")
    monkeypatch.setattr(embedding, "fetch_model", unreachable)
    with pytest.raises(InputError, match="could not be downloaded"):
        project.set_encoder("multilingual")
    assert (project.encoder, list(features_of(project))) == ("words", ["words"])
