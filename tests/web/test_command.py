"""`fewlabels label` as a real process."""

import multiprocessing
import os
import random
import re
import threading
from contextlib import closing, suppress

import httpx
import pytest
from click.testing import CliRunner

from fewlabels import InputError, Project
from fewlabels.cli import main
from fewlabels.web import addresses, server
from fewlabels.web.worker import Worker


@pytest.fixture
def label(tmp_path, tickets, monkeypatch):
    """Runs the command up to where it would serve, and notes how it would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(addresses, "USUAL_PORT", 0)
    tickets.to_csv("tickets.csv", index=False)

    def label(*words):
        result = {}

        def serve(launch):
            host, ports = launch.listeners[0].getsockname()[0], list(map(addresses.port_of, launch.listeners))
            result.update(vars(launch), host=host, ports=ports)
            result["roles"] = [(link.person, link.is_owner) for link in launch.links]

        monkeypatch.setattr(server, "serve", serve)
        run = CliRunner().invoke(main, ["label", "--no-browser", *words], catch_exceptions=False)
        return result | {"output": run.output}

    return label


def test_the_same_command_makes_a_project_and_then_goes_on_with_it(label, tickets):
    words = ["tickets.csv", "--classes", "billing,bug", "--encoder", "words", "--by", "ana"]
    first = label(*words)
    assert first["host"] == "127.0.0.1"
    assert first["roles"] == [("ana", True)]
    first["project"].tell({0: "bug"})
    again = label(*words)
    assert again["links"] == first["links"]
    assert len(again["project"].labels()) == 1
    assert "keeps the --encoder" in again["output"]

    project = label("--overlap", "1")["project"]
    assert set(project.ask(3, "ana").ids) == set(project.ask(3, "bo").ids)

    tickets[:50].to_csv("tickets.csv", index=False)
    assert "was not made from tickets.csv" in label(*words)["output"]


def test_share_prints_a_link_for_each_person(label, project):
    shared = label("--share", "--host", "127.0.0.1", "--owner", "ana", "--by", "bo,cy")
    lines = [line.strip() for line in shared["output"].splitlines() if "token=" in line]
    assert [line.split(": ")[0] for line in lines] == ["ana (owner)", "bo", "cy"]
    assert len({line.split("token=")[1] for line in lines}) == 3


def test_the_team_and_the_pictures_are_remembered(label, project, tmp_path):
    first = label("--owner", "ana", "--by", "bo,cy", "--images", ".")
    again = label()
    assert again["links"] == first["links"]
    assert again["settings"].images == str(tmp_path.resolve())
    assert label("--by", "")["links"] == first["links"][:1]


@pytest.mark.parametrize("where", [[], ["--host", "127.0.0.1"]])
def test_the_last_colleague_does_not_become_the_owner(label, project, where):
    owner, bo, _ = label("--by", "bo,cy", *where)["links"]
    assert label("--by", "bo", *where)["links"] == [owner, bo]


def test_a_withdrawn_link_stays_dead_and_its_rows_go_back(label, project):
    *_, cy = label("--by", "bo,cy")["links"]
    project.ask(3, "cy", "random", idle_seconds=600)
    in_file = project.ask(2, "cy", "random").ids
    assert "the links of cy no longer work" in label("--by", "bo")["output"]
    assert project.pending("cy") == in_file
    assert cy.token not in [link.token for link in label("--by", "bo,cy")["links"]]


def test_a_project_keeps_every_port_on_which_answers_may_wait(label, project):
    (port,) = label()["ports"]
    assert label()["ports"] == [port]
    with addresses.listen(addresses.LOOPBACK, port):
        assert f"port {port} is in use" in label("--port", str(port))["output"]
        elsewhere = label()
    assert f"this project's port, {port}" in elsewhere["output"]
    assert label()["ports"] == [port, *elsewhere["ports"]]
    assert label("--port", str(port))["ports"] == label()["ports"] == [port]


def test_new_links_reach_a_running_page(label, command, project):
    old = command("-p", project.path).people[0]
    output = label("--new-links")["output"]
    assert "running already" in output
    assert old.get("state").status_code == 403
    assert old.http.get(re.search(r"http://\S+", output)[0]).is_success


def test_sharing_a_page_that_runs_for_this_machine_only_is_refused(label, command, project):
    command("-p", project.path)
    output = label("--share", "--by", "bo,cy")["output"]
    assert "stop it there" in output
    assert "token=" not in output


def test_kills_lose_no_acknowledged_answer(command, make, truth):
    project = make([f"ticket number {i}" for i in range(3000)])
    running = command("-p", project.path)
    person, acknowledged, moments = running.people[0], {}, random.Random(0)
    for _ in range(4):
        person.turn()
        killer = threading.Timer(moments.uniform(0.05, 0.3), running.kill)
        killer.start()
        with suppress(httpx.TransportError):
            for id_ in range(len(acknowledged), len(project)):
                assert not person.answer(id_, truth(id_), at=1e9 + id_)  # the same on a second try
                acknowledged[id_] = truth(id_)
        killer.join()
        assert acknowledged.items() <= project.labels().to_dict().items()
        running.start()
    assert acknowledged
    assert project.history()["id"].is_unique


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot ask another process to stop")
def test_stopping_leaves_the_store_as_one_file(command, project):
    running = command("-p", project.path)
    person = running.people[0]
    person.answer(person.rows()[0], "bug")
    running.process.terminate()
    assert "fewlabels export" in running.process.stdout.read()
    assert running.process.wait() == 0
    assert [path.name for path in project.path.glob("project.*")] == ["project.sqlite"]
    assert len(project.labels()) == 1


def test_the_worker_passes_errors_on_and_comes_back_after_dying(project):
    others = set(multiprocessing.active_children())
    with closing(Worker(project.path)) as worker:
        with pytest.raises(InputError, match="nowhere"):
            worker.run(Project.rows, ["nowhere"])
        (process,) = set(multiprocessing.active_children()) - others
        process.kill()
        process.join()
        with pytest.raises(ChildProcessError):
            worker.run(len)
        assert worker.run(len) == len(project)
