"""Hints in a project: storing them, and every way in and out."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

import fewlabels
from fewlabels import InputError, Project
from fewlabels.cli import main
from fewlabels.hints.reading import HintCells
from fewlabels.store import hints as stored
from fewlabels.store.database import Store

CLASSES = ["billing", "bug", "other"]
pytestmark = pytest.mark.filterwarnings("ignore:no row has an answer")


def test_the_store_agrees_with_a_dictionary(monkeypatch):
    monkeypatch.setattr(stored, "BLOCK_ROWS", 8)
    rng, expected = np.random.default_rng(0), {}
    with Store.create(None).writing() as db:
        for _ in range(60):
            positions = rng.permutation(50)[: rng.integers(20)]
            texts, sure = (
                rng.choice(["", "", "a", "b", "ü"], len(positions)).tolist(),
                rng.integers(9, size=len(positions)),
            )
            stored.write_hints(db, "s", positions, HintCells.of(texts, sure))
            expected |= dict(zip(positions.tolist(), zip(texts, sure.tolist(), strict=True), strict=True))
            wanted = rng.integers(60, size=30)
            cells = stored.read_hints(db, "s", wanted)
            for position, code, confidence in zip(wanted, cells.codes, cells.confidence, strict=True):
                text, stated = expected.get(position, ("", None))
                assert cells.texts[code] == text
                assert confidence == stated if text else np.isnan(confidence)


def test_a_hint_is_never_an_answer(blobs, tmp_path):
    table = blobs.table.assign(gpt=blobs.hints, p=blobs.rng.random(400))
    Project.create(table, tmp_path / "p", hint_column="gpt", hint_confidence="p")
    project = Project.open(tmp_path / "p")
    assert (project.classes, project.status().labelled) == (CLASSES, 0)
    assert not {"gpt", "p"} & {
        *pd.read_csv(project.ask(20, out=tmp_path / "batch.csv") and tmp_path / "batch.csv")
    }
    export = project.export()
    assert export["hint_gpt"].tolist() == blobs.hints.tolist()
    assert export["hint_gpt_confidence"].to_numpy() == pytest.approx(table["p"], abs=1e-5)
    assert (export["label_source"] == "model").all()
    assert export["confidence"].max() < 0.75
    assert (export["label"] == blobs.truth).mean() >= (blobs.hints == blobs.truth).mean() - 0.005


def test_setting_replacing_and_removing(blobs):
    project = Project.create(blobs.table.set_axis([f"r{i}" for i in range(400)]), classes=CLASSES)
    assert project.set_hints({"r1": "Bug.", "r2": "HW", "r3": "bug"}, {"r1": 0.9}, source="rules") == 3
    assert project.set_hints(pd.Series({"r2": "other", "r3": None}), source="rules") == 1
    project.set_hints(blobs.hints, 0.5)
    shown = project.hints(["r3", "r2", "r1"])
    assert shown["rules"].fillna("").to_dict() == {"r3": "", "r2": "other", "r1": "bug"}
    assert shown["hints"].tolist() == blobs.hints[[3, 2, 1]].tolist()
    project.rename_class("bug", "defect")
    project.merge_classes("other", into="billing")
    assert project.hints(["r1", "r2"])["rules"].tolist() == ["defect", "billing"]
    assert set(project.predict()["label"]) == {"defect", "billing"}
    project.remove_hints("hints")
    assert project.hint_sources == ["rules"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({1: "bug", 999: "bug"},), "no row has the id 999"),
        ((["bug"] * 3,), "each of the 400 rows"),
        ((pd.Series(["bug"] * 2, index=[1, 1]),), "repeated"),
        (({1: "bug"}, {1: "very"}), "a confidence is a number"),
        (({1: "bug"}, None, ""), "a source of hints is named"),
    ],
)
def test_bad_hints_store_nothing(blobs, arguments, message):
    project = Project.create(blobs.table, classes=CLASSES)
    with pytest.raises(InputError, match=message):
        project.set_hints(*arguments)
    assert project.hint_sources == []


def test_new_rows_may_have_hints_or_not(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300), "gpt": rng.choice(CLASSES, 300)})
    project = Project.create(table[:200], classes=CLASSES, hint_column="gpt")
    project.append(table[200:250])
    project.append(table[250:][["x"]])
    assert project.hints()["gpt"].fillna("").tolist() == [*table["gpt"][:250], *[""] * 50]
    project.model().save(tmp_path / "model")
    model = fewlabels.load_model(tmp_path / "model")
    assert model.predict(table[250:]).tolist() == table["gpt"][250:].tolist()
    assert model.predict_frame(table[250:][["x"]])["confidence"].mean() < 0.6


def test_status_and_overruled(blobs):
    project = Project.create(blobs.table, classes=CLASSES)
    assert list(project.overruled()) == ["source", "hint", "label", "confidence", "label_source"]
    project.set_hints(blobs.hints, source="gpt")
    assert project.status().hints[0].accuracy is None
    for _ in range(3):
        project.tell({row: blobs.truth[row] for row in project.ask(20).ids})
    (source,), answered = project.status().hints, project.labels().index
    assert source.accuracy.low < (blobs.hints == blobs.truth).mean() < source.accuracy.high
    assert (blobs.hints == blobs.truth)[answered].mean() < source.accuracy.low
    hint, label, rows = source.confusions[0]
    assert rows == ((blobs.hints == hint) & (blobs.truth == label))[answered].sum()
    assert json.loads(json.dumps(project.status().to_dict()))["hints"][0]["rows"] == 400

    overruled, labels = project.overruled(), project.predict()["label"]
    assert sorted(overruled.index) == np.flatnonzero(labels != blobs.hints).tolist()
    assert overruled["confidence"].is_monotonic_decreasing
    assert overruled["hint"].tolist() == blobs.hints[overruled.index].tolist()


def test_your_own_model_says_that_it_takes_no_hints(blobs):
    table = blobs.table.assign(gpt=blobs.hints)
    with pytest.raises(InputError, match="cannot learn from hints"):
        Project.create(table, hint_column="gpt", model=LogisticRegression())
    batch = fewlabels.select(table, hint_column="gpt", model=LogisticRegression())
    assert any("hints were not used" in note for note in batch.notes)


def test_select_and_simulate(blobs):
    table = blobs.table.assign(gpt=blobs.hints)
    asked = fewlabels.select(table, hint_column="gpt").ids
    assert (blobs.hints != blobs.truth)[asked].mean() > 0.5
    noise = pd.DataFrame({"x": blobs.rng.normal(size=400), "gpt": blobs.hints, "label": blobs.truth})
    result = fewlabels.simulate(
        noise, hint_column="gpt", strategies="auto", baseline=None, rounds=1, repeats=1
    )
    assert result.curves["score"].iloc[-1] > 0.7


def test_hints_from_a_file(blobs, tmp_path):
    project = Project.create(blobs.table, tmp_path / "p", CLASSES)

    def run(*words):
        return CliRunner().invoke(main, ["hints", "-p", str(project.path), *map(str, words)]).output

    (tmp_path / "some.csv").write_text("row_id,guess,confidence\n7,Bug.,0.9\n3,,\n5,other,0.2\n")
    assert "Stored 2 hints" in run(tmp_path / "some.csv", "--source", "rules", "--data-row", 2)
    assert project.hints()["rules"].dropna().to_dict() == {5: "other", 7: "bug"}
    pd.DataFrame({"hint": blobs.hints}).to_csv(tmp_path / "gpt.csv", index=False)
    assert "Stored 400 hints" in run(tmp_path / "gpt.csv")
    assert "Hints from gpt: 400 hints" in run()
    blobs.table.assign(hint=blobs.hints).sort_values("a").to_csv(tmp_path / "sorted.csv", index=False)
    assert "add a column row_id" in run(tmp_path / "sorted.csv")
    assert "-n goes with --llm" in run(tmp_path / "gpt.csv", "-n", 3)
    run("--remove", "gpt")
    assert project.hint_sources == ["rules"]


def test_numbered_classes_keep_their_names_beside_blanks(blobs):
    project = Project.create(blobs.table, classes=[0, 1])
    project.set_hints({0: 1, 1: 0})
    assert repr(project.hints()["hints"].dropna().tolist()) == "[1, 0]"
    assert project.export()["hint_hints"].dropna().tolist() == ["1", "0"]


def test_files_whose_names_differ_after_a_dot_are_two_sources(blobs, tmp_path):
    project = Project.create(blobs.table, classes=CLASSES)
    for name in ("gpt-4.1.csv", "gpt-4.5.csv.gz"):
        pd.DataFrame({"hint": blobs.hints}).to_csv(tmp_path / name, index=False)
        project.set_hints(tmp_path / name)
    assert project.hint_sources == ["gpt-4.1", "gpt-4.5"]


def test_a_column_that_a_sort_leaves_alone_does_not_prove_the_order(blobs, tmp_path):
    table = blobs.table.round(3).assign(wave=np.repeat(["first", "second"], 200))
    project = Project.create(table, classes=CLASSES)
    table.assign(hint=blobs.hints).sort_values(["wave", "hint"]).to_csv(tmp_path / "gpt.csv", index=False)
    with pytest.raises(InputError, match="add a column row_id"):
        project.set_hints(tmp_path / "gpt.csv")
    table.assign(hint=blobs.hints).to_csv(tmp_path / "gpt.csv", index=False)
    assert project.set_hints(tmp_path / "gpt.csv") == 400


def test_ids_under_another_name_are_never_matched_by_position(blobs, tmp_path):
    project = Project.create(blobs.table, classes=CLASSES)
    lines = pd.DataFrame({"custom_id": range(400), "label": blobs.hints})
    lines.sample(frac=1, random_state=0).to_csv(tmp_path / "gpt.csv", index=False)
    with pytest.raises(InputError, match=r"'custom_id' of gpt\.csv seems to hold ids"):
        project.set_hints(tmp_path / "gpt.csv")
    project.set_hints(tmp_path / "gpt.csv", id_column="custom_id")
    lines.to_csv(tmp_path / "in order.csv", index=False)
    project.set_hints(tmp_path / "in order.csv")
    assert project.hints().to_dict("list") == {"gpt": list(blobs.hints), "in order": list(blobs.hints)}


def test_a_column_added_to_the_data_is_taken_before_its_old_label(blobs, tmp_path):
    table = blobs.table.round(3).assign(label=[*blobs.shifted[:20], *[None] * 380])
    project = Project.create(table, classes=CLASSES, label_column="label")
    table.assign(gpt=blobs.hints).to_csv(tmp_path / "new.csv", index=False)
    project.set_hints(tmp_path / "new.csv")
    assert project.hints()["new"].tolist() == blobs.hints.tolist()
    assert "the column 'gpt'" in project.notes[0]
    table.assign(gpt=blobs.hints, why="").assign(why="no reason").to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match="name the column of hints"):
        project.set_hints(tmp_path / "new.csv")


def test_hints_that_people_overruled_are_listed(blobs):
    project = Project.create(blobs.table.assign(gpt=blobs.truth), hint_column="gpt")
    project.tell({0: ({*CLASSES} - {blobs.truth[0]}).pop()})
    assert project.overruled().loc[0, ["hint", "label_source"]].tolist() == [blobs.truth[0], "person"]


def swap(project):
    for old, new in [("bug", "spare"), ("billing", "bug"), ("spare", "billing")]:
        project.rename_class(old, new)
    return {"bug": "billing", "billing": "bug"}


def rename(project):
    project.rename_class("bug", "defect")
    project.rename_class("billing", "money")
    return {"bug": "defect", "billing": "money"}


def reuse(project):
    project.rename_class("bug", "defect")
    project.add_class("bug")
    return {"bug": "defect"}


def merge(project):
    project.merge_classes("bug", into="other")
    return {"bug": "other"}


def test_hints_set_after_a_swap_use_the_present_names(blobs):
    project = Project.create(blobs.table, classes=CLASSES)
    project.set_hints({0: "bug"})
    swap(project)
    project.set_hints({1: "bug"})
    assert project.hints([0, 1])["hints"].tolist() == ["billing", "bug"]
    project.remove_class("bug")
    project.add_class("bug")
    assert project.status().hints[0].unreadable == 1


@pytest.mark.parametrize("edit", [swap, rename, reuse, merge])
def test_hints_keep_their_class_when_classes_are_edited(blobs, tmp_path, edit):
    table = pd.DataFrame({"x": blobs.rng.normal(size=400), "gpt": blobs.truth})
    project = Project.create(table[:300], classes=CLASSES, hint_column="gpt")
    project.tell(dict(enumerate(blobs.truth[:60])))
    expected = table["gpt"].replace(edit(project)).tolist()
    project.model().save(tmp_path / "model")
    assert fewlabels.load_model(tmp_path / "model").predict(table).tolist() == expected
    assert project.predict(table)["label"].tolist() == expected
    project.append(table[300:])
    assert project.hints()["gpt"].tolist() == project.predict()["label"].tolist() == expected
