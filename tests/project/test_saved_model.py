"""A model in one file."""

import json
import pickle
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from fewlabels import InputError, Project, load_model
from fewlabels.cli import main
from fewlabels.errors import InputWarning

RNG = np.random.default_rng(0)
KINDS = RNG.choice(["refund", "crash", "praise"], 500)
NUMBERS = RNG.normal(size=(500, 150)) + (KINDS[:, None] == "crash")
DATA = {
    "table": pd.DataFrame({"amount": NUMBERS[:, 0], "wait": NUMBERS[:, 1], "queue": KINDS}),
    "texts": [f"please look at my {kind} today, order {i % 40} again" for i, kind in enumerate(KINDS)],
    "embeddings": NUMBERS,
    "sparse": sparse.csr_matrix(NUMBERS * (NUMBERS > 1)),
}
TASKS = {
    "single": ({}, KINDS.tolist()),
    "multi": ({"multi_label": True}, [[kind, "all"][: 1 + i % 2] for i, kind in enumerate(KINDS.tolist())]),
    "number": ({"regression": True}, NUMBERS[:, 0].tolist()),
}


def fitted(kind="table", task="single", encoder="words", **options):
    flags, labels = TASKS[task]
    return Project.create(
        DATA[kind][:450], labels=dict(enumerate(labels[:40])), encoder=encoder, **flags, **options
    )


def assert_survives(project, new_rows, tmp_path):
    expected = project.predict(new_rows)
    project.model().save(tmp_path / "saved.model")
    for model in (load_model(tmp_path / "saved.model"), pickle.loads(pickle.dumps(project.model()))):
        pd.testing.assert_frame_equal(model.predict_frame(new_rows), expected, check_exact=True)
        assert model.classes_ == project.classes


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", DATA)
def test_a_saved_or_pickled_model_predicts_the_same(kind, task, tmp_path):
    assert_survives(fitted(kind, task), DATA[kind][400:], tmp_path)


def test_a_saved_model_with_a_sentence_encoder_and_class_names_predicts_the_same(minilm, tmp_path):
    project = Project.create(DATA["texts"][:60], classes=["refund", "crash", "praise"])
    with pytest.warns(InputWarning, match="can only guess"):
        assert_survives(project, DATA["texts"][60:70], tmp_path)


def test_a_saved_model_with_hints_predicts_the_same(tmp_path):
    table = DATA["table"].drop(columns="queue").assign(gpt=KINDS)
    project = Project.create(table[:450], labels=dict(enumerate(KINDS[:20])), hint_column="gpt")
    assert_survives(project, table[450:], tmp_path)
    model = load_model(tmp_path / "saved.model")
    assert (model.predict(table[450:]) == KINDS[450:]).mean() > 0.9
    assert len(model.predict(table[450:].drop(columns="gpt"))) == 50


def test_a_saved_model_of_pictures_does_not_need_its_first_folder(dinov2, tmp_path):
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
        for i, colour in enumerate(["red", "blue", "darkred", "navy"]):
            Image.new("RGB", (40, 40), colour).save(tmp_path / folder / f"{i}.png")
    project = Project.create(tmp_path / "old", labels={"0.png": "warm", "1.png": "cold"})
    assert_survives(project, tmp_path / "new", tmp_path)
    shutil.rmtree(tmp_path / "old")
    assert load_model(tmp_path / "saved.model").predict(tmp_path / "new").tolist() == ["warm", "cold"] * 2


def test_a_users_own_model_pickles_but_is_not_saved(tmp_path):
    model = fitted(model=LogisticRegression()).model()
    assert pickle.loads(pickle.dumps(model)).predict(DATA["table"]).tolist() == KINDS.tolist()
    with pytest.raises(InputError, match="your own estimator: pickle"):
        model.save(tmp_path / "saved.model")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def saved(tmp_path):
    fitted().model().save(tmp_path / "saved.model")
    return tmp_path / "saved.model"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = json.dumps(change(json.loads(members[name])))
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def test_a_damaged_file_is_refused_or_predicts_the_same(saved):
    whole, expected = saved.read_bytes(), load_model(saved).predict_proba(DATA["table"][:20])
    refused = 0
    for place in np.linspace(0, len(whole) - 1, 60).astype(int):
        for content in (whole[:place], whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]):
            saved.write_bytes(content)
            try:
                assert np.array_equal(load_model(saved).predict_proba(DATA["table"][:20]), expected)
            except InputError as error:
                refused += "damaged" in str(error)
    assert refused > 110


def test_a_newer_file_is_refused(saved):
    rewrite(saved, "header.json", lambda header: header | {"format": 99})
    with pytest.raises(InputError, match="newer version"):
        load_model(saved)


def test_a_file_can_name_nothing_but_the_operations_of_a_model(saved):
    rewrite(saved, "state.json", lambda state: [{"operation": "subprocess.Popen", "args": "ls"}])
    with pytest.raises(InputError, match="no part of a model"):
        load_model(saved)


def test_a_model_file_names_no_module_and_no_class(saved):
    with zipfile.ZipFile(saved) as archive:
        state = archive.read("state.json").decode()
    assert "kernel_expansion" in state
    assert not re.search(r'fewlabels|"_|[A-Z]', state)


def test_only_a_model_is_replaced(saved):
    model = load_model(saved)
    model.save(saved)
    saved.write_text("my notes", encoding="utf-8")
    with pytest.raises(InputError, match="is not a model"):
        model.save(saved)
    assert saved.read_text(encoding="utf-8") == "my notes"


def test_the_commands_save_a_model_and_predict_without_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA["table"].assign(label=np.where(np.arange(500) < 40, KINDS, "")).to_csv("old.csv", index=False)
    DATA["table"][400:].to_csv("new.csv", index=False)
    for line in ("init old.csv", "export --model old.model", "predict new.csv --probabilities --out a.csv"):
        assert CliRunner().invoke(main, line.split()).exit_code == 0
    shutil.rmtree("old.fewlabels")
    result = CliRunner().invoke(main, "predict new.csv --model old.model --probabilities --out b.csv")
    assert result.exit_code == 0, result.output
    with_project, alone = (
        pd.read_csv(name).drop(columns="row_key", errors="ignore") for name in ("a.csv", "b.csv")
    )
    pd.testing.assert_frame_equal(alone, with_project)
    assert alone["label"].tolist() == KINDS[400:].tolist()
    assert alone.filter(like="probability_").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("task", TASKS)
def test_each_line_of_new_rows_gets_a_line_and_an_empty_one_no_label(task, suffix, tmp_path):
    (tmp_path / "new.csv").write_text("amount,wait,queue\n,,\n0.5,0.1,crash\n,,\n0.2,1.1,refund\n", "utf-8")
    fitted(task=task).export(tmp_path / f"out.{suffix}", tmp_path / "new.csv")
    labels = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}[suffix](
        tmp_path / f"out.{suffix}"
    )
    assert labels["label"].notna().tolist() == [False, True, False, True]
    assert suffix == "parquet" or "[" not in str(labels["label"][1])


@pytest.mark.parametrize("name", [*TASKS, "table", "bounded", "one-class", "vectors", "sentences"])
def test_a_file_of_format_1_predicts_as_it_did_also_once_saved_again(name, tmp_path, request):
    if name == "sentences":
        request.getfixturevalue("minilm")
    folder = Path(__file__).parent / "models1"
    expected = pd.DataFrame(json.loads((folder / "predictions.json").read_text(encoding="utf-8"))[name])
    load_model(folder / f"{name}.model").save(tmp_path / "again.model")
    for path in (folder / f"{name}.model", tmp_path / "again.model"):
        found = load_model(path).predict_frame(folder / ("vectors.npy" if name == "vectors" else "rows.csv"))
        # A quantised encoder's output differs a little between processors.
        tolerance = 0.03 if name == "sentences" else 1e-3
        pd.testing.assert_frame_equal(found[list(expected)], expected, atol=tolerance)
