"""Who gets which rows, and when."""

import time

import pandas as pd
import pytest

from fewlabels import Project
from fewlabels.web import prefetcher
from fewlabels.web.links import issue_links
from fewlabels.web.prefetcher import BATCH, FIRST_HAND, LEAST_IN_HAND, MOST_IN_HAND, Pace
from fewlabels.web.recent import Recent


def test_a_team_labels_every_row_once(serve, make, tickets, truth):
    project = make(tickets[:40])
    people = serve(project, "bo", "cy")
    seen = {person: set() for person in people}
    while people:
        person = people.pop(0)
        reply = person.turn(active=True)
        seen[person].update(reply["queue"])
        for id_ in reply["queue"]:
            assert not person.answer(id_, truth(id_))
        if not reply["exhausted"]:
            people.append(person)
    assert sorted(int(id_) for ids in seen.values() for id_ in ids) == list(range(40))
    assert project.labels().to_dict() == {id_: truth(id_) for id_ in range(40)}


def test_overlap_gives_rows_to_two_people(serve, make):
    ana, bo = serve(make(overlap=0.25), "bo")
    both = set(ana.rows()) & set(bo.rows())
    assert len(both) == FIRST_HAND / 4
    for place, id_ in enumerate(both):
        ana.answer(id_, "bug")
        bo.answer(id_, "bug" if place else "other")
    assert bo.question()["agreement"].items() >= {"rows": 5, "share": 0.8}.items()


def test_an_action_sent_twice_counts_once(serve, project):
    ana = serve(project)
    first, second = ana.rows()[:2]
    now = time.time()
    for id_, at in ((first, now), (second, now + 0.001), (second, now + 0.001)):
        assert not ana.answer(id_, "bug", at=at)
    assert len(project.history()) == 2
    for _ in range(2):
        assert not ana.act("undo", second, at=now + 0.001)
    ana.answer(second, "bug", at=now + 0.001)  # from a second tab, which found it unsent
    assert project.labels().to_dict() == {int(first): "bug"}
    assert ana.rows()[0] == second


def test_an_answer_given_before_a_rename_follows_it(serve, project):
    ana = serve(project)
    ana.post("edit_class", key=ana.key("bug"), name="defect")
    ana.post("add_class", name="bug")
    ana.answer(1, "bug")
    assert project.labels().to_dict() == {1: "defect"}


def test_idle_rows_return_although_the_page_stays_open(serve, project, until):
    ana = serve(project, idle_seconds=1.5)
    ana.rows()
    until(lambda: not ana.turn(active=False)["queue"])
    assert project.status().pending == 0
    assert ana.rows()


@pytest.mark.parametrize("goal", ["shares:within=0.05", None])
def test_a_goal_does_not_wait_for_someone_who_has_left(serve, project, truth, monkeypatch, goal):
    project.tell({id_: truth(id_) for id_ in range(60)}, "ana")
    project.set_goal(goal)
    ana, bo = serve(project, "bo")

    def work():
        """Until new rows have been dealt."""
        for id_ in ana.rows():
            ana.answer(id_, truth(id_))
        ana.rows()

    bo.rows()
    with monkeypatch.context() as patch:
        patch.setattr(prefetcher, "ACTIVE_SECONDS", 0)
        bo.turn(active=True)  # the last sign of him
    held = project.pending("bo")
    assert bool(project.measuring(held)) == bool(goal)
    work()
    assert project.pending("bo") == held
    monkeypatch.setattr(prefetcher, "AWAY_SECONDS", 0)
    work()
    work()
    assert project.pending("bo") == ([] if goal else held)


def test_someone_whose_link_was_just_withdrawn_is_dealt_no_more(serve, project):
    ana, bo = serve(project, "bo")
    bo.rows()
    issue_links(project.path, "ana", [])
    project.release("bo")
    assert ana.rows()
    assert not project.pending("bo")


def test_the_command_line_works_beside_the_page(serve, project):
    ana = serve(project)
    on_page = ana.rows()
    elsewhere = Project.open(project.path)
    in_file = elsewhere.ask(10, "ana", "random").ids
    assert not set(in_file) & set(map(int, on_page))
    elsewhere.tell({int(on_page[0]): "bug"}, "bo")
    assert ana.rows() == on_page[1:]


def test_the_page_says_why_no_rows_come(serve, make, until):
    from sklearn.linear_model import LogisticRegression

    ana = serve(Project.open(make(model=LogisticRegression()).path))
    assert "your own LogisticRegression" in until(lambda: ana.turn(active=True)["problem"])


@pytest.mark.parametrize("id_", ["007", "a/b?c#d", 10**18 + 1])
def test_ids_and_classes_keep_their_form(serve, make, id_):
    other = "x" if isinstance(id_, str) else 10**18
    rows = pd.DataFrame({"text": ["one small text", "another small text"]}, index=[id_, other])
    project = make(rows, classes=[1, "01", True])
    ana = serve(project)
    assert set(ana.rows()) == {str(id_), str(other)}
    keys = [each["key"] for each in ana.question()["classes"]]
    for key, name in zip(keys, project.classes, strict=True):
        ana.act("answer", id_, label=[key])
        assert repr(project.labels().to_dict()) == repr({id_: name})


def test_a_card_hides_labels_and_guesses_that_came_with_the_row(serve, make, tickets):
    ana = serve(make(tickets.assign(label="bug", label_source="model", confidence=0.9, plan="team")))
    card = ana.get("card", id=0).json()["card"]
    assert (card["texts"], card["fields"]) == ([["text", tickets.text[0]]], [["plan", "team"]])


def paced(gap):
    pace = Pace()
    for answer in range(10):
        pace.note_answer(answer * gap)
    return pace


def test_a_hand_is_as_deep_as_its_person_is_fast():
    assert paced(10).top_up(0, deal_seconds=1) == LEAST_IN_HAND + BATCH
    assert paced(0.2).reserve(deal_seconds=3) > 3 / 0.2
    assert paced(0).top_up(0, deal_seconds=600) <= MOST_IN_HAND
    rested = paced(0.2)
    rested.note_answer(time.time())
    assert rested.reserve(3) == pytest.approx(paced(0.2).reserve(3), abs=1)


def test_a_costly_count_serves_several_polls_but_never_a_request_for_a_fresh_one():
    calls = []

    def count():
        until = time.thread_time() + 0.1
        while time.thread_time() < until:
            pass
        calls.append(len(calls))
        return calls[-1]

    recent = Recent(count)
    assert [recent.get(fresh=fresh) for fresh in (False, False, True, False)] == [0, 0, 1, 1]
