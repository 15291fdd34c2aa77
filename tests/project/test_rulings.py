"""Which answer stands, which one Undo takes back, and what becomes of answers when classes change."""

import time

import pytest
from click.testing import CliRunner

from fewlabels import InputError, Project
from fewlabels.cli import main
from fewlabels.errors import InputWarning


def say(project, row=0, **labels):
    for person, label in labels.items():
        project.tell({row: label}, person)
    return project.labels().get(row)


def test_a_ruling_stands_else_the_most_probable_answer_and_a_tie_goes_to_the_latest(project):
    assert say(project, ana="bug", bo="other") == "other"
    assert say(project, cy="bug", di="billing") == "bug"
    assert len(project.status().conflicts) == 1
    assert [project.settle({0: "billing"}, "lead") for _ in range(2)] == [1, 0]
    with pytest.warns(InputWarning, match="a ruling stands"):
        assert say(project, ed="bug") == "billing"
    assert project.status().conflicts == []
    assert project.standing([0, 1]).to_dict("index") == {
        0: {"label": "billing", "by": "lead", "ruling": True}
    }
    with pytest.warns(InputWarning, match=r"row 0 keeps its label.*settle"):
        assert say(project, lead="other") == "billing"
    project.undo("lead")
    project.settle({0: "other"}, "lead")
    assert project.labels()[0] == "other"
    project.undo("lead")
    project.undo("lead")
    assert (project.labels()[0], len(project.status().conflicts)) == ("bug", 1)


def test_a_ruling_is_no_disagreement_and_an_imported_label_breaks_a_tie(make):
    project = make(labels={0: "bug"})
    assert say(project, ana="bug", bo="other") == "bug"
    say(project, 1, ana="bug")
    project.settle({1: "other"}, "bo")
    status = project.status()
    assert (status.agreement.rows, status.people) == (1, {"ana": 2, "bo": 2})


def test_a_row_that_was_ruled_a_skip_can_come_back(project):
    say(project, ana="bug")
    project.settle({0: "(skip)"})
    assert (project.status().labelled, project.status().skipped) == (0, 1)
    assert (project.unskip(), project.labels()[0]) == (1, "bug")


@pytest.mark.parametrize("ruling", ["billing", "(skip)"])
def test_a_batch_changes_no_ruling_and_says_so(project, sheet, ruling):
    batch = sheet(project, 1)
    project.add(batch.fill("bug"))
    project.settle({batch.ids[0]: ruling}, "ana")
    assert project.add(batch.fill("other")).differing == batch.ids


@pytest.mark.parametrize("newer", ["ana", "bo"])
@pytest.mark.parametrize("way", ["tell", "settle"])
def test_an_older_answer_never_beats_a_newer_one(project, newer, way):
    before = time.time() - 60
    getattr(project, way)({0: "bug"}, newer)
    assert getattr(project, way)({0: "other"}, "ana", given_at=before) == 1
    assert project.history().stands.tolist() == [True, False]


def test_undo_names_one_answer_which_is_never_stored_again(project):
    first, second = time.time() - 2, time.time() - 1
    project.tell({0: "bug", 1: "bug"}, "ana", given_at=first)
    project.settle({0: "other"}, "ana", given_at=second)
    assert [project.undo("ana", row=0, given_at=first) for _ in range(2)] == [[0], []]
    assert project.tell({0: "bug", 1: "bug"}, "ana", given_at=first) == 0
    assert project.history().undone.tolist() == [True, False, False]


def test_undo_after_a_lapse_lends_the_row_again_and_release_can_spare_files(project, sheet, monkeypatch):
    batch = sheet(project, 1)
    row, _ = project.ask(2, "ana", "random", idle_seconds=60).ids
    project.tell({row: "bug"}, "ana")
    later = time.time() + 100
    monkeypatch.setattr("time.time", lambda: later)
    project.undo("ana", row=row, idle_seconds=60)
    assert project.release("ana", lapsing_only=True) == [row]
    assert project.pending("ana") == batch.ids


def test_the_revision_follows_what_could_change_a_figure(project, truth, tmp_path):
    steps = [
        (lambda: project.tell(dict(enumerate(truth[:30]))), True),
        (lambda: project.ask(2, strategy="random", idle_seconds=60), False),
        (project.renew, False),
        (project.release, False),
        (lambda: project.status().accuracy, False),
        (lambda: project.export(tmp_path / "out.csv"), False),
        (lambda: project.confirm([0]), True),
        (lambda: project.confirm([0]), False),
        (lambda: project.describe_class("bug", "Broken"), True),
        (lambda: project.append(["one more"]), True),
    ]
    for number, (step, changes) in enumerate(steps):
        before = project.revision
        step()
        assert (project.revision != before) == changes, number


def test_merging_moves_answers_ends_conflicts_and_keeps_the_old_name(project, sheet):
    batch = sheet(project, 1)
    say(project, 89, ana="bug", bo="other")
    other = Project.open(project.path) if project.path else project
    assert len(other.status().conflicts) == 1
    project.merge_classes("other", into="bug")
    project.add(batch.fill("other"))
    assert (other.status().classes, other.status().conflicts) == ({"bug": 2, "billing": 0}, [])
    assert (set(project.history().label), project.class_name(2)) == ({"bug"}, "bug")
    with pytest.raises(InputError, match="same class"):
        project.merge_classes("other", into="bug")


def test_merging_classes_of_one_answer_names_the_class_once(make):
    project = make(multi_label=True, labels={0: ["a", "b"], 1: ["b", "c"]})
    project.merge_classes("b", into="a")
    assert project.labels().tolist() == [["a"], ["a", "c"]]


def test_a_removed_classs_rows_are_asked_again_and_nothing_overruled_comes_back(make, sheet):
    project = make(labels={0: "bug", 1: "bug"})
    batch = sheet(project, 1)
    project.add(batch.fill("typo"))
    say(project, 0, ana="typo")
    say(project, 2, ana="bug")
    project.settle({2: "typo"})
    say(project, 3, ana="bug", bo="typo")
    project.remove_class("typo")
    assert project.add(batch.path).answers == 0
    assert (project.labels().to_dict(), project.classes) == ({1: "bug", 3: "bug"}, ["bug"])
    assert {0, 2, *batch.ids} <= set(project.ask(90, strategy="random").ids)
    with pytest.raises(InputError, match="was removed"):
        project.class_name(1)
    say(project, 0, ana="typo")
    assert project.status().classes == {"bug": 2, "typo": 1}


def test_editing_classes_never_moves_them(make):
    project = make(labels={0: "c", 1: "c", 2: "b", 3: "d"})
    project.describe_class("d", "last")
    project.add_class("a")
    project.rename_class("b", "z")
    project.tell({1: "aa", 0: "a"})
    assert project.classes == ["z", "c", "d", "a", "aa"]
    project.describe_class("d", "")
    assert not any(project.descriptions.values())


def test_a_class_is_not_doubled_or_revived_by_mistake(make):
    project = make(classes=["ENTY", "LOC"])
    project.rename_class("LOC", "Loc")
    project.rename_class("Loc", "place")
    for change, cause in [
        (lambda: project.add_class("enty"), "'ENTY' already"),
        (lambda: project.rename_class("place", "Enty "), "'ENTY' already"),
        (lambda: project.describe_class("HUM", "people"), "not a class"),
        (lambda: project.remove_class("LOC"), "now called 'place'"),
    ]:
        with pytest.raises(InputError, match=cause):
            change()
    assert project.classes == ["ENTY", "place"]


@pytest.fixture
def run(on_disk):
    return lambda *words: CliRunner().invoke(main, [*map(str, words), "-p", str(on_disk.path)]).output


def test_the_undo_command_takes_back_the_file_and_leaves_the_page_alone(on_disk, sheet, run):
    on_disk.add(sheet(on_disk, 3).fill("bug"))
    on_disk.tell({89: "other"}, "ana", origin="page")
    assert "Took back 3 answers from batch0.csv" in run("undo", "--by", "ana")
    assert "Nothing to undo" in run("undo", "--by", "ana")
    assert on_disk.labels().to_dict() == {89: "other"}


def test_the_settle_and_classes_commands(on_disk, run):
    say(on_disk, 7, ana="bug", bo="other")
    assert "ana: bug; bo: other" in run("settle")
    assert "0 conflicts left" in run("settle", "7=Billing")
    assert "not a class" in run("classes", "--merge", "other=bug", "--remove", "nothing")
    assert len(on_disk.classes) == 3
    assert "1 row can be asked again" in run("classes", "--merge", "other=bug", "--remove", "billing")
    assert on_disk.classes == ["bug"]
