"""In Chromium: corrections in Review, blind second opinions, guidelines, and the owner's view of the team."""

import pytest
from playwright.sync_api import expect

from fewlabels import Project


def test_a_colleagues_correction_opens_a_conflict_and_overrules_nobody(serve, project, visit):
    project.tell({1: "bug"}, "ana")
    _, bo = serve(project, "bo")
    page = visit(bo, "#review")
    page.locator(".entry").press("Enter")
    expect(page.locator("dialog")).to_contain_text("the owner sees a conflict")
    page.keyboard.press("1")
    expect(page.locator(".entry")).to_contain_text("ana: bug · bo: billing")
    expect(page.locator(".entry .chip")).to_have_text("bug")
    assert [(each.label, each.answers) for each in project.status().conflicts] == [
        ("bug", {"ana": "bug", "bo": "billing"})
    ]
    page.locator(".entry").press("Enter")
    expect(page.get_by_label("Answers").locator("li")).to_have_text(["ana: bug", "bo: billing"])


def test_a_colleague_neither_outvotes_a_majority_nor_closes_their_own_conflict(serve, project):
    for person, label in {"cy": "bug", "di": "bug", "bo": "other"}.items():
        project.tell({1: label}, person)
    _, bo = serve(project, "bo")
    assert bo.answer(1, "other", action="settle") is None
    assert (project.labels()[1], len(project.status().conflicts)) == ("bug", 1)


@pytest.mark.parametrize("name", ["ana", "bo"])
def test_mending_ones_own_answer_is_an_answer_and_the_second_opinion_still_comes(serve, project, name):
    project.set_overlap(1)
    project.tell({(row := project.ask(1, name).ids[0]): "bug"}, name)
    assert project.ask(1, "cy").ids == [row]
    people = dict(zip(("ana", "bo"), serve(project, "bo"), strict=True))
    people[name].answer(row, "other", action="settle")
    assert project.answers_to(row).to_numpy().tolist() == [[name, "other", False]]
    assert project.pending("cy") == [row]


def test_a_second_opinion_shows_no_guess_and_is_hidden_in_review(serve, project):
    project.set_overlap(1)
    project.tell({(row := project.ask(1, "ana").ids[0]): "bug"}, "ana")
    project.ask(1, "bo", idle_seconds=600)
    _, bo = serve(project, "bo")
    assert bo.turn()["secondOpinions"] == [str(row)]
    assert bo.post("guesses", ids=[str(row)]).json() == {}
    assert bo.post("review", list="history").json()["entries"] == []
    assert "second opinion" in bo.get("card", id=row).text


def test_the_owners_guidelines_show_beside_a_colleagues_row_as_text(serve, project, visit):
    ana, bo = serve(project, "bo")
    labelling, setup = visit(bo), visit(ana, "#setup")
    setup.get_by_label("Guidelines").fill("<b>Refunds</b> are billing.")
    setup.button("Save the guidelines").click()
    expect(labelling.get_by_text("<b>Refunds</b> are billing.")).to_be_visible()
    assert bo.post("set_guidelines", text="").status_code == 403


def test_only_the_owner_sees_accuracies_and_sets_someone_aside(serve, project, visit, truth):
    for person in ("ana", "cy"):
        project.tell({id_: truth(id_) for id_ in range(12)}, person)
    project.tell(dict.fromkeys(range(15), "bug"), "bo")
    ana, bo = serve(project, "bo")
    assert [bo.get("annotators").status_code, bo.post("set_aside", person="cy", aside=True).status_code] == [
        403
    ] * 2
    page = visit(ana, "#progress")
    expect(page.locator("tr", has=page.button("Set bo aside"))).to_contain_text("bug instead of")
    page.button("Set bo aside").click()
    expect(visit(bo).get_by_text("has set your answers aside")).to_be_visible()
    assert (len(project.labels()), project.status().conflicts) == (12, [])
    page.button("Count bo again").click()
    expect(page.button("Set bo aside")).to_be_visible()
    assert len(project.labels()) == 15


@pytest.mark.parametrize("form", ["columns", "lines"])
def test_the_start_screen_imports_several_peoples_answers(command, visit, tickets, truth, tmp_path, form):
    rows, roles = tickets.assign(cy=tickets.index.map(truth), di="bug"), {"cy": "answers", "di": "answers"}
    if form == "lines":
        rows = rows.reset_index(names="item").melt(["item", "text"], var_name="who", value_name="label")
        rows, roles = rows.assign(seconds=rows.index), {"who": "person"}
    rows.to_csv(tmp_path / "team.csv", index=False)
    page = visit(command("--encoder", "words", "--by", "ana").people[0])
    page.button("team.csv").click()
    for column, role in roles.items():
        with page.expect_response("**/preview?"):
            page.get_by_label(f"Role of {column}", exact=True).select_option(role)
        expect(page.locator(".stale")).to_have_count(0)
    if form == "lines":
        page.button("item", exact=True).click()
    expect(page.get_by_text("240 rows, 240 labelled already")).to_be_visible()
    page.button("Begin").click()
    page.wait_for_selector("#saved", state="attached")
    assert Project.open(*tmp_path.glob("*.fewlabels")).status().people == {"cy": 240, "di": 240}
