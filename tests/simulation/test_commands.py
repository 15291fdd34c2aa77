import re
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fewlabels.cli import main

QUICK = "--rounds 3 --repeats 2 --jobs 1 --model sklearn.naive_bayes:GaussianNB"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path.copy())
    return tmp_path


@pytest.fixture
def table(folder):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 2)), columns=["width", "height"])
    rows["label"] = np.where(rows["width"] > 0, "wide", "narrow")
    rows.to_csv(folder / "shapes.csv", index=False)
    return rows


def fewlabels(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_the_demo_shows_a_saving_and_a_promise_that_holds_and_leaves_no_files(folder):
    result = fewlabels("demo")
    assert (result.exit_code, result.stderr) == (0, "")

    def figure(pattern):
        return float(re.search(pattern, result.stdout)[1])

    assert figure(r"needs ([\d.]+) times") > 1.3
    assert figure(r"cy .* (\d+)%\n") < figure(r"ana .* (\d+)%\n") - 5
    assert 95 <= figure(r"Goal met: at least ([\d.]+)%") <= figure(r"true labels, ([\d.]+)% are right")
    assert figure(r"upright .* (\d+)%\n") < 10 < 80 < figure(r"sides .* (\d+)%\n")
    assert "fewlabels init" in result.stdout
    assert not list(folder.iterdir())


def test_simulate_prints_a_table_and_draws_the_curves(folder, table):
    (folder / "rules_of_mine.py").write_text(
        "first = lambda context, n: context.candidates[:n]", encoding="utf-8"
    )
    strategies = "margin,ded:ridge=0.1,solver=greedy,rules_of_mine:first"
    result = fewlabels(f"simulate shapes.csv {QUICK} --strategy {strategies} --out scores.csv")
    assert result.exit_code == 0
    final = pd.read_csv("scores.csv").query("labels == 30").groupby("strategy")["score"].mean()
    assert set(final.index) == {"margin", "ded:ridge=0.1,solver=greedy", "rules_of_mine:first", "random"}
    assert re.search(rf"margin +[\d.]+% +{final['margin']:.1%} +[\d.]+x \([\d.]+ to [\d.]+\)", result.stdout)
    assert "margin, in 2 rounds: cold start" in result.stdout
    assert (folder / "shapes-curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_table(folder, table):
    clean = fewlabels(f"simulate shapes.csv {QUICK} -s random --baseline margin").stdout
    table.rename(columns={"label": "Form"}).to_csv(
        "shapes.csv", index=False, sep=";", decimal=",", encoding="utf-16"
    )
    assert (
        fewlabels(f"simulate shapes.csv {QUICK} -s random --baseline margin --label-column Form").stdout
        == clean
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out shapes.csv --overwrite", "is the data itself"),
        ("--out answers.csv", "already there"),
        ("--out scores.xlsx", "ends with .csv"),
        ("--plot shapes.csv", "cannot draw"),
        ("--model nowhere:Thing", "cannot load the model"),
        ("--model math:pi", "no scikit-learn model"),
        ("--strategy margn", "did you mean"),
        ("--jobs 0", "jobs must be"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(folder, table, arguments, message):
    (folder / "answers.csv").write_text("a week's work", encoding="utf-8")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = fewlabels(f"simulate shapes.csv {QUICK} {arguments}")
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
