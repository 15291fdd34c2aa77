import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fewlabels import Project
from fewlabels.cli import COMMANDS, main
from fewlabels.features.sentences import SentenceEncoder


def run(line, code=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == code, result.output
    if code:
        assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    return result.output


def fill(path):
    batch = pd.read_csv(path)
    batch.assign(label=np.where(batch["size"] > 0, "big", "small")).to_csv(path, index=False)


def counts():
    status = Project.open("parts.fewlabels").status()
    return status.labelled, status.pending


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    size = rng.uniform(-1, 1, 200) + rng.choice([-4, 4], 200)
    table = pd.DataFrame({"size": size.round(2), "colour": rng.choice(["red", "blue"], 200)})
    table.to_csv("parts.csv", index=False)
    return table


def test_from_a_file_to_a_label_for_every_row(parts):
    made = run("init parts.csv --classes big,small")
    assert ["size", "number"] in [line.split()[:2] for line in made.splitlines()]
    assert "Next: fewlabels next\n" in made
    for _ in range(2):
        assert "fewlabels add batch.csv" in run("next -n 10 --out batch.csv")
        fill("batch.csv")
        assert "added 10 answers" in run("add batch.csv")
    run("export --out all.csv")
    export = pd.read_csv("all.csv")
    assert export.label.tolist() == np.where(parts["size"] > 0, "big", "small").tolist()
    assert export.label_source.value_counts().to_dict() == {"model": 180, "person": 20}
    Path("new.csv").write_text("colour;size\nred;-4,5\nblue;3,5\n", "utf-8")
    run("predict new.csv")
    assert pd.read_csv("new-labelled.csv").label.tolist() == ["small", "big"]
    assert "ids 200 to 201" in run("append new.csv")


def test_status_and_check():
    run("init parts.csv --classes big,small")
    assert json.loads(run("status --json"))["accuracy"] is None
    for command in ("next -n 40", "check -n 60"):
        run(f"{command} --by ana --out batch.csv")
        fill("batch.csv")
        run("add batch.csv")
    status = json.loads(run("status --json"))
    assert (status["rows"], status["labelled"], status["pending"], status["people"]) == (
        200,
        100,
        0,
        {"ana": 100},
    )
    assert status["accuracy"]["kind"] == "checked"
    assert "100 labelled" in (text := run("status"))
    assert "A check drew random rows" in text


def test_a_team_gets_a_file_each_and_is_credited_by_it():
    run("init parts.csv")
    run("next -n 5 --by ana,bo --out b.csv")
    for name in ("b-ana.csv", "b-bo.csv"):
        fill(name)
    assert "by bo" in run("add b-ana.csv b-bo.csv")
    assert "Answers came from ana, bo" in run("undo --by cy")
    assert "5 answers" in run("undo --by ana")
    assert counts() == (5, 5)
    assert "Rows are held by ana" in run("release --by bo")
    run("release --by ana")
    assert counts() == (5, 0)


def test_batches_are_workbooks_by_default_and_never_share_a_name():
    run("init parts.csv")
    for line in ("next", "next --by ana", "next"):
        run(line)
    assert sorted(map(str, Path().glob("*.xlsx"))) == ["batch-1.xlsx", "batch-2-ana.xlsx", "batch-3.xlsx"]


def test_nobody_gets_a_batch_if_one_file_is_in_the_way():
    run("init parts.csv")
    run("next -n 5 --by bo --out b-bo.csv")
    fill("b-bo.csv")
    assert "not yet added" in run("next --by ana,bo --out b.csv", 1)
    assert counts() == (0, 5)


def test_the_project_is_found_or_the_error_says_how_to_name_it():
    assert "fewlabels init" in run("next", 1)
    run("init parts.csv")
    assert "fewlabels next -p other" in run("init parts.csv -p other")
    assert "--project" in run("next", 1)
    assert "never overwritten" in run("init parts.csv", 1)
    assert "not a fewlabels project" in run("next -p nowhere", 1)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("add missing.csv", 1, "does not exist"),
        ("add parts.csv", 1, "no column row_key"),
        ("export --out parts.csv", 1, "the data itself"),
        ("predict parts.csv --out parts.csv", 1, "the data itself"),
        ("next --strategy margn", 1, "'margin'"),
        ("next --out parts.csv/b.csv", 1, "parts.csv"),
        ("init parts.csv -p other --as size", 1, "COLUMN=ROLE"),
        ("next -n -1", 2, "--help"),
        ("nxet", 2, "No such command"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(line, code, words):
    run("init parts.csv --classes big,small")
    assert words in run(line, code)
    assert counts() == (0, 0)


def test_a_strategy_is_imported_from_the_current_folder(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_rules.py").write_text(
        "def last(context, n):\n    return sorted(context.candidates)[-n:]\n", "utf-8"
    )
    run("init parts.csv")
    run("next -n 2 --strategy my_rules:last --out b.csv")
    assert pd.read_csv("b.csv").row_id.tolist() == [198, 199]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("classes.txt", "big: Over zero, roughly\n\nsmall\n"),
        ("classes.csv", 'name,description\nbig,"Over zero, roughly"\nsmall,\n'),
        ("classes.csv", "big;Over zero, roughly\r\nsmall;\r\n"),
        ("classes.tsv", "big\tOver zero, roughly\nsmall\t\n"),
        ("classes.jsonl", '{"name": "big", "description": "Over zero, roughly"}\n{"name": "small"}\n'),
    ],
)
def test_a_classes_file_gives_names_and_descriptions(name, content):
    Path(name).write_text(content, "utf-8")
    run(f"init parts.csv --classes-file {name}")
    assert Project.open("parts.fewlabels").descriptions == {"big": "Over zero, roughly", "small": ""}


def test_classes_are_mapped_added_renamed_and_skips_brought_back(parts):
    parts.assign(old=["<=0", "big", "?", *[""] * 197]).to_csv("parts.csv", index=False)
    assert "'<=0' (1)" in run("init parts.csv --classes big,small --label-column old", 1)
    run("init parts.csv --classes big,small --label-column old --map-label '<=0=small' --map-label '*='")
    assert "Enormous" in run("classes --add 'huge: Enormous' --rename small=tiny")
    project = Project.open("parts.fewlabels")
    assert project.status().classes == {"big": 1, "tiny": 1, "huge": 0}
    project.skip([5, 6])
    assert "1 row" in run("unskip 5")


def test_init_run_again_finishes_an_interrupted_embedding(monkeypatch, pretrained):
    pretrained("minilm")
    embedded, stops = [], [KeyboardInterrupt]

    def transform(encoder, table):
        if len(embedded) >= 500 and stops:
            raise stops.pop()
        embedded.extend(table.iloc[:, 0])
        return {part: np.ones((len(table), width), np.float32) for part, width in encoder.parts.items()}

    monkeypatch.setattr(SentenceEncoder, "transform", transform)
    Path("notes.txt").write_text("".join(f"a short note, number {i}\n" for i in range(700)), "utf-8")
    assert CliRunner().invoke(main, ["init", "notes.txt", "--encoder", "minilm"]).exit_code == 1
    assert "never overwritten" in run("init notes.txt --encoder words", 1)
    run("init notes.txt --encoder minilm")
    assert len(embedded) == len(set(embedded)) == 700
    assert "never overwritten" in run("init notes.txt --encoder minilm", 1)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert "Usage" in run(f"{name} --help")


@pytest.mark.parametrize(("line", "unwanted"), [("--help", "numpy"), ("add b.csv", "scipy")])
def test_quick_commands_import_nothing_heavy(line, unwanted):
    run("init parts.csv")
    run("next --out b.csv")
    fill("b.csv")
    command = [sys.executable, "-X", "importtime", "-m", "fewlabels", *line.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert unwanted not in imports


def test_a_bad_file_is_named_and_the_others_are_stored():
    run("init parts.csv --classes big,small")
    run("next -n 3 --by ana,bo --out b.csv")
    fill("b-bo.csv")
    pd.read_csv("b-ana.csv").assign(label="bgi").to_csv("b-ana.csv", index=False)
    result = CliRunner().invoke(main, ["add", "b-ana.csv", "b-bo.csv"])
    assert "b-bo.csv: added 3 answers" in result.stdout
    assert "nothing was stored from b-ana.csv" in result.stderr
    assert "other files' answers are stored" in result.stderr
    assert (result.exit_code, counts()) == (1, (3, 3))


def test_adding_an_untouched_export_says_how_to_make_a_row_count():
    run("init parts.csv --classes big,small")
    run("export --out all.csv")
    assert "column correction" in run("add all.csv")


def test_init_gives_one_count_of_labels_when_some_are_dropped(parts):
    parts.assign(label=["big"] * 76 + ["Misc"] * 8 + [""] * 116).to_csv("parts.csv", index=False)
    made = run("init parts.csv --classes big,small --map-label misc=")
    assert "76 labelled" in made
    assert "'Misc' from 8 rows" in made
    assert "84" not in made


def test_add_takes_the_decimal_mark():
    run("init parts.csv --regression")
    run("next -n 2 --out b.csv")
    pd.read_csv("b.csv").assign(label="1,250").to_csv("b.csv", index=False)
    assert "two ways" in run("add b.csv", 1)
    run("add b.csv --decimal comma")
    assert Project.open("parts.fewlabels").labels().tolist() == [1.25, 1.25]


@pytest.mark.parametrize(
    "names",
    [[1234567.5, 1234567.25], ["long " * 15 + end for end in "ab"], ["a\N{ZERO WIDTH NON-JOINER}b", "c"]],
)
def test_classes_are_shown_exactly(parts, names):
    Project.create(parts, "parts.fewlabels", names)
    for command in ("classes", "status"):
        assert str(names[0]) in run(command)
