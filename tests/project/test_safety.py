"""Nothing is lost: to other processes, to a kill, to damage, or to a move."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewlabels import InputError, Project
from fewlabels.store import vectors

REPOSITORY = Path(__file__).parents[2]

LABELLER = """
import contextlib, multiprocessing, sys
from fewlabels import Project
import fewlabels.project.exchange.exporting

def label(number):
    project = Project.open(sys.argv[1])
    given = []
    with project if number == 0 else contextlib.nullcontext():
        for _ in range(5):
            given += project.ask(2, f"person{number}", "random").ids
            project.tell(dict.fromkeys(given[-2:], "bug"), f"person{number}")
    return given

if __name__ == "__main__":
    with multiprocessing.Pool(8) as pool:
        print(*sum(pool.map(label, range(8), chunksize=1), []))
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_eight_processes_never_get_the_same_row(on_disk, tmp_path):
    (tmp_path / "labeller.py").write_text(LABELLER, "utf-8")
    done = subprocess.run(
        [sys.executable, tmp_path / "labeller.py", on_disk.path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    given = [int(word) for word in done.stdout.split()]
    assert len(given) == 80
    assert on_disk.labels().index.tolist() == sorted(given)


def test_eight_threads_never_get_the_same_row(project):
    def label(person):
        ids = project.ask(10, person, "random").ids
        assert project.tell(dict.fromkeys(ids, "bug"), person) == 10
        return ids

    with project, ThreadPoolExecutor(8) as threads:
        given = [id_ for ids in threads.map(label, "abcdefgh") for id_ in ids]
    assert project.labels().index.tolist() == sorted(given)


def test_others_can_write_while_a_strategy_computes_and_what_they_answer_is_not_lent(on_disk):
    other = Project.open(on_disk.path)

    def lowest(context, n):
        other.tell({0: "bug"})
        return np.sort(context.candidates)[:n]

    assert on_disk.ask(2, strategy=lowest).ids == [1, 2]


def test_answers_in_one_transaction_are_stored_together_or_not_at_all(on_disk):
    with pytest.raises(KeyboardInterrupt), on_disk.one_transaction():
        on_disk.tell({0: "bug"})
        assert on_disk.status().labelled == 1
        raise KeyboardInterrupt
    with on_disk.one_transaction():
        on_disk.tell({1: "bug"})
        with pytest.raises(InputError):
            on_disk.tell({2: "bug", 3: "no such class"})
        on_disk.tell({4: "bug"})
        assert Project.open(on_disk.path).labels().empty
    assert on_disk.labels().index.tolist() == Project.open(on_disk.path).labels().index.tolist() == [1, 4]


def test_kills_and_full_disks_lose_nothing():
    full_disks = "0" if os.name == "nt" else "6"
    script = [sys.executable, REPOSITORY / "benchmarks" / "durability.py"]
    done = subprocess.run(
        [*script, "--kills", "6", "--full-disks", full_disks, "--commands", "add", "upgrade", "export"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "untouched" in done.stdout


@pytest.mark.parametrize("harm", ["delete", "cut", "flip"])
def test_a_damaged_cache_is_rebuilt(on_disk, truth, harm):
    on_disk.tell(dict(enumerate(truth[:9])))
    expected = on_disk.predict()
    copy = shutil.copytree(on_disk.path, on_disk.path.with_name("copy"))
    cached = contents(copy / "cache")
    assert cached
    for path, content in cached.items():
        half = len(content) // 2
        path.write_bytes(content[:half] + (b"" if harm == "cut" else b"\xff" * 8 + content[half + 8 :]))
    if harm == "delete":
        shutil.rmtree(copy / "cache")
    pd.testing.assert_frame_equal(Project.open(copy).predict(), expected)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"not a database" * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content[:8192] + b"\x07" * (len(content) - 8192),
    ],
    ids=["emptied", "replaced", "cut", "overwritten"],
)
def test_a_damaged_store_is_refused_and_left_untouched(on_disk, damage):
    store = on_disk.path / "project.sqlite"
    store.write_bytes(damage(store.read_bytes()))
    before = contents(on_disk.path)
    with pytest.raises(InputError, match=r"is damaged.*restore"):
        Project.open(on_disk.path)
    assert contents(on_disk.path) == before


def test_a_newer_store_is_refused_and_left_untouched(on_disk):
    with closing(sqlite3.connect(on_disk.path / "project.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    before = contents(on_disk.path)
    with pytest.raises(InputError, match=r"newer version.*upgrade"):
        Project.open(on_disk.path)
    assert contents(on_disk.path) == before


def test_damaged_rows_and_vectors_are_named_and_the_answers_are_still_there(tmp_path, tickets):
    Project.create(tickets, tmp_path / "p", labels={0: "a", 1: "b"}, features=np.eye(90))
    for path in [*(tmp_path / "p" / "rows").iterdir(), *(tmp_path / "p" / "vectors").iterdir()]:
        path.write_bytes(path.read_bytes()[:-20])
    project = Project.open(tmp_path / "p")
    for call in (project.rows, project.ask):
        with pytest.raises(InputError, match="missing or damaged"):
            call()
    assert project.labels().tolist() == ["a", "b"]


def test_a_project_is_never_overwritten_but_may_fill_an_empty_folder(on_disk, tickets, tmp_path):
    with pytest.raises(InputError, match="never overwritten"):
        Project.create(tickets, on_disk.path)
    (tmp_path / "empty").mkdir()
    assert len(Project.create(tickets, tmp_path / "empty", encoder="words")) == 90


def test_a_refused_project_leaves_nothing_behind(tickets, tmp_path):
    with pytest.raises(InputError, match="not among the classes"):
        Project.create(tickets, tmp_path / "p", ["a"], {0: "b"}, encoder="words")
    assert not list(tmp_path.iterdir())


def test_a_project_outlives_its_source_and_moves_with_its_pending_batch(tmp_path, tickets, truth, sheet):
    tickets.to_csv(tmp_path / "data.csv", index=False)
    project = Project.create(
        tmp_path / "data.csv", tmp_path / "p", labels=dict(enumerate(truth[:9])), encoder="words"
    )
    batch, expected = sheet(project), project.predict()
    (tmp_path / "data.csv").unlink()
    moved = Project.open((tmp_path / "p").rename(tmp_path / "ein Ordner #1 mit 100% Ümläuten"))
    pd.testing.assert_frame_equal(moved.predict(), expected)
    assert moved.add(batch.fill("bug")).answers == 4


def test_using_a_project_unpickles_nothing(on_disk, truth):
    on_disk.tell(dict(enumerate(truth[:9])))
    on_disk.ask(2)
    loads = []
    sys.addaudithook(
        lambda event, arguments: loads.append(arguments) if event == "pickle.find_class" else None
    )
    project = Project.open(on_disk.path)
    assert (len(project.ask(2)), len(project.export())) == (2, 90)
    assert loads == []


@pytest.mark.parametrize("kind", ["npy", "parquet"])
def test_a_large_pool_is_referenced_and_a_changed_one_is_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(vectors, "LARGEST_COPY_BYTES", 100)
    truth = np.arange(60) % 2
    matrix = np.random.default_rng(0).normal(size=(60, 4)) + 6 * truth[:, None]

    def save(folder, matrix):
        if kind == "npy":
            np.save(folder / "pool.npy", matrix)
            return folder / "pool.npy"
        (folder / "pool").mkdir(exist_ok=True)
        for i, half in enumerate(np.split(matrix, 2)):
            pd.DataFrame({"embedding": list(half)}).to_parquet(folder / "pool" / f"part-{i}.parquet")
        return folder / "pool"

    (tmp_path / "here").mkdir()
    Project.create(
        save(tmp_path / "here", matrix), tmp_path / "here" / "p", labels=dict(enumerate(truth[:8]))
    )
    there = shutil.copytree(tmp_path / "here", tmp_path / "there")
    assert not (there / "p" / "vectors").exists()
    save(tmp_path / "here", matrix[::-1])
    assert Project.open(there / "p").export().label.tolist() == truth.tolist()
    with pytest.raises(InputError, match="moved or changed"):
        Project.open(tmp_path / "here" / "p").ask(2)


def test_a_memory_map_is_referenced_only_when_it_is_its_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "LARGEST_COPY_BYTES", 100)
    np.save(tmp_path / "pool.npy", np.eye(20))
    mapped = np.load(tmp_path / "pool.npy", mmap_mode="r")
    for name, matrix in {"whole": mapped, "reversed": mapped[::-1], "transposed": mapped.T}.items():
        assert (Project.create(matrix, tmp_path / name).path / "vectors").exists() == (name != "whole")


def test_others_can_write_to_a_project_that_is_kept_open_and_no_journal_stays(tmp_path):
    path = tmp_path / "kept.fewlabels"
    with Project.create(np.eye(4), path, classes=["a", "b"]) as project:
        project.tell({0: "a"})
        Project.open(path).tell({1: "b"})
        project.tell({2: "a"})
    assert Project.open(path).labels().to_dict() == {0: "a", 1: "b", 2: "a"}
    assert not list(path.glob("*-journal"))
