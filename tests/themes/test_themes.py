"""Finding themes, and making classes of them."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_mutual_info_score

from fewlabels import InputError, Project, load_model
from fewlabels.cli import main
from tests.hints.conftest import serve, server  # noqa: F401
from tests.themes.conftest import FILLERS, WORDS, tickets_of

pytestmark = pytest.mark.filterwarnings("ignore:no row has an answer", "ignore:no two answers differ")


def accept_all(tickets, misname=None):
    for theme in tickets.project.themes(3):
        name = tickets.truth[theme.examples[0]]
        tickets.project.accept_themes(theme, (misname or {}).get(name, name))


def test_themes_are_the_topics_and_are_named_by_their_words(tickets):
    themes = tickets.project.themes()
    assert sorted(id_ for each in themes for id_ in each.ids) == list(range(120))
    assert [each.size for each in themes] == [40, 40, 40]
    for theme in themes:
        (topic,) = set(tickets.truth[theme.ids])
        assert set(theme.name.replace(",", "").split()) <= set(WORDS[topic].split())
        assert not set(theme.words) & set(FILLERS.split())
        assert len(set(theme.examples) & set(theme.ids)) == 5
    assert Project.open(tickets.project.path).themes() == themes


def test_a_theme_opens_into_smaller_ones(tickets):
    largest = tickets.project.themes(2)[0]
    parts = tickets.project.themes(2, within=largest)
    assert sorted(parts[0].ids + parts[1].ids) == largest.ids
    assert [len(set(tickets.truth[each.ids])) for each in parts] == [1, 1]


def test_themes_within_a_class_show_what_has_gathered_there(tickets):
    coarse = np.where(tickets.truth == "billing", "billing", "other")
    tickets.project.tell(dict(enumerate(coarse[:40].tolist())))
    themes = tickets.project.themes(2, within="other")
    assert sorted(map(sorted, (set(tickets.truth[each.ids]) for each in themes))) == [["crash"], ["delivery"]]
    with pytest.raises(InputError, match="did you mean 'other'"):
        tickets.project.themes(within="othre")


@pytest.mark.parametrize("width", [2, 64])
def test_rows_outside_the_sample_join_their_theme(monkeypatch, width):
    monkeypatch.setattr("fewlabels.themes.clustering.SAMPLE_SIZE", 300)
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=2000)
    centres = 6 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ np.eye(2, width)
    themes = Project.create(centres[truth] + rng.normal(size=(2000, width)) + 50).themes(4)
    found = pd.Series({id_: number for number, each in enumerate(themes) for id_ in each.ids}).sort_index()
    assert adjusted_mutual_info_score(truth, found) > 0.98
    assert [each.name for each in themes] == ["theme 1", "theme 2", "theme 3", "theme 4"]


@pytest.mark.parametrize(
    "texts", [["one small text"], ["the same old words"] * 30, ["a red door", "", "a blue sky"] * 10]
)
@pytest.mark.parametrize("n", [None, 5])
def test_few_distinct_rows_give_no_more_themes_than_that(texts, n):
    project = Project.create(pd.DataFrame({"text": texts}), encoder="words", roles={"text": "text"})
    themes = project.themes(n)
    assert 1 <= len(themes) <= len(set(texts))
    assert sum(each.size for each in themes) == len(texts)


@pytest.mark.parametrize("n", [0, 2.5, 501])
def test_an_impossible_number_of_themes_is_refused(tickets, n):
    with pytest.raises(InputError, match="themes"):
        tickets.project.themes(n)


def test_words_of_a_script_without_spaces_are_joined():
    rng = np.random.default_rng(0)
    texts = [
        f"{topic}{''.join(rng.choice(list('的了在是我有和就'), 2))}"
        for topic in ["足球比赛", "银行账单"] * 40
    ]
    project = Project.create(pd.DataFrame({"text": texts}), encoder="words", roles={"text": "text"})
    assert all(each.words[0] in "足球比赛银行账单" and len(each.words[0]) == 2 for each in project.themes(2))


def test_an_accepted_theme_is_a_guess_and_never_an_answer(tickets, tmp_path):
    accept_all(tickets)
    project = tickets.project
    assert (project.status().labelled, project.hint_sources) == (0, [])
    assert project.predict()["label"].tolist() == tickets.truth.tolist()
    assert set(project.predict()["label_source"]) == {"model"}
    project.merge_classes("crash", into="billing")
    project.model().save(tmp_path / "model")
    merged = pd.Series(tickets.truth).replace("crash", "billing").tolist()
    assert load_model(tmp_path / "model").predict(tickets.table).tolist() == merged


def test_answers_overrule_misnamed_themes(tickets):
    accept_all(tickets, misname={"billing": "crash", "crash": "billing"})
    tickets.project.tell({row: tickets.truth[row] for row in tickets.project.ask(12).ids})
    assert tickets.project.predict()["label"].tolist() == tickets.truth.tolist()


def test_appended_rows_are_offered_only_where_they_are_unlike_the_earlier_ones():
    rng = np.random.default_rng(0)
    centres = 8 * np.eye(3, 40)
    project = Project.create(centres[np.arange(200) % 2] + rng.normal(size=(200, 40)))
    assert project.themes(new=True) == []
    ids = np.array(project.append(centres[np.arange(90) % 3] + rng.normal(size=(90, 40))))
    (theme,) = project.themes(new=True)
    assert theme.ids == ids[2::3].tolist()
    project.tell(dict.fromkeys(theme.examples, "third"))
    assert project.themes(new=True) == []


def test_a_language_model_names_themes_only_with_consent(tickets, server):  # noqa: F811
    project, themes = tickets.project, tickets.project.themes(3)
    assert project.name_themes(themes, server.url, "m", confirm=lambda plan: False) == themes
    assert not server.requests
    server.respond = lambda request: {"name": request.row["words"][:4].upper(), "description": "About\nthat."}
    plans = []
    named = project.name_themes(themes, server.url, "m", confirm=lambda plan: plans.append(plan) or True)
    assert [each.name for each in named] == [each.words[0][:4].upper() for each in themes]
    assert plans[0].rows == 15
    project.accept_themes(named[0])
    assert project.descriptions == {named[0].name: "About that."}


def test_the_command_lists_writes_and_accepts_themes(tickets, tmp_path):
    def run(*words):
        return CliRunner().invoke(main, list(map(str, words))).output

    words, themes = ["themes", "-p", tickets.project.path, "-n", 3], tickets.project.themes(3)
    listed = run(*words, "--out", tmp_path / "classes.csv")
    assert f"2. {themes[1].name} (40 rows)" in listed
    assert tickets.table["text"][themes[1].examples[0]] in listed
    assert "exists" in run(*words, "--out", tmp_path / "classes.csv")
    tickets_of(["billing"])[0].to_csv(tmp_path / "rows.csv", index=False)
    run(
        "init",
        tmp_path / "rows.csv",
        "-p",
        tmp_path / "q",
        "--encoder",
        "words",
        "--classes-file",
        tmp_path / "classes.csv",
    )
    assert Project.open(tmp_path / "q").classes == [each.name for each in themes]
    assert "from 1 to 3" in run(*words, "--accept", "4=x")
    assert "first guess for 80 rows" in run(*words, "--accept", "1,3=both", "--accept", "2")
    assert tickets.project.classes == ["both", themes[1].name]


def test_append_points_to_new_themes_only_where_there_are_some(tmp_path):
    def run(*words):
        return CliRunner().invoke(main, [*map(str, words), "-p", str(tmp_path / "p")]).output

    rng = np.random.default_rng(0)
    for name, centre in ("first", 0), ("same", 0), ("other", 9):
        table = pd.DataFrame(rng.normal(size=(60, 3)) + centre, columns=list("abc"))
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    run("init", tmp_path / "first.csv", "--classes", "a,b")
    assert "--new" not in run("append", tmp_path / "same.csv")
    assert "60 appended rows may need a new class" in run("append", tmp_path / "other.csv")
    assert "1. theme 1 (" in run("themes", "--new")


def test_one_answer_does_not_pull_other_themes_into_its_class(tickets):
    accept_all(tickets, misname={"delivery": "crash"})
    tickets.project.tell({int(np.argmax(tickets.truth == "billing")): "billing"})
    expected = pd.Series(tickets.truth).replace("delivery", "crash")
    assert tickets.project.predict()["label"].tolist() == expected.tolist()
    assert sorted(each.label for each in tickets.project.themes(3)) == ["billing", "crash", "crash"]


def test_words_that_only_appended_rows_have_can_name_their_theme(tickets):
    ids = tickets.project.append(tickets_of(["garden"], seed=1)[0])
    (theme,) = tickets.project.themes(1, within=ids)
    assert set(theme.name.replace(",", "").split()) <= set(WORDS["garden"].split())


@pytest.mark.parametrize("sample_size", [600, 4_000])
def test_with_many_classes_each_first_row_is_the_most_typical_of_its_theme(monkeypatch, sample_size):
    monkeypatch.setattr("fewlabels.themes.clustering.SAMPLE_SIZE", sample_size)
    rng = np.random.default_rng(0)
    truth, spreads = np.arange(900) % 30, rng.uniform(0.3, 1.5, (900, 1))
    rows = rng.normal(size=(30, 300))[truth] + spreads * rng.normal(size=(900, 300))
    project = Project.create(rows, classes=range(30))
    project.tell({row: row for row in range(10)})
    asked = project.ask(15).ids
    assert len(set(truth[asked]) - set(range(10))) >= 13
    assert np.median(spreads[asked]) < 0.45


@pytest.mark.parametrize(("first", "later"), [(1, 1), (1, 50), (50, 1), (3, 3)])
def test_a_handful_of_appended_or_earlier_rows_makes_no_new_theme(first, later):
    rng = np.random.default_rng(0)
    project = Project.create(rng.normal(size=(first, 3)))
    project.append(rng.normal(size=(later, 3)))
    assert project.themes(new=True) == []


def test_a_table_with_categories_and_blanks_has_themes():
    table = pd.DataFrame({"kind": ["a", "b"] * 30, "size": [1.0, 50.0, 2.0, 51.0, None, 52.0] * 10})
    themes = Project.create(table, regression=True).themes(2)
    assert sorted(each.ids for each in themes) == [list(range(0, 60, 2)), list(range(1, 60, 2))]
