"""The papers' strategies through `select`, `Project` and the command line, and at their limits."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

from fewlabels import InputError, Project, select
from fewlabels.cli import main
from fewlabels.strategies import DED, resolve
from fewlabels.strategies.published import common, ded, discriminative, information, svm
from fewlabels.testing import check_strategy

NAMES = ["ted", "ded", "discriminative", "svm-diversity", "fisher", "svm-batch"]
VARIANTS = ["ded:solver=greedy,epsilon=1e-6", "ded:solver=alternating", "ded:kernel=rbf"]


@pytest.mark.parametrize("strategy", VARIANTS)
def test_other_solvers_and_kernels_pass_the_suite(strategy):
    check_strategy(strategy, skip=["sparse_stays_sparse"])  # the slow one, which the defaults pass


def test_guesses_survive_reopening_part_answers_and_undo(blobs, tmp_path):
    rows, classes = blobs(80, 4)
    Project.create(rows, tmp_path / "p", labels=dict(enumerate(classes[:8].tolist())))

    def ask():
        return Project.open(tmp_path / "p").ask(4, by="ana", strategy="discriminative").state

    (groups,) = ask()["guesses"]
    wrong = {group["rows"][0]: 1 - int(classes[group["examples"][0]]) for group in groups}
    Project.open(tmp_path / "p").tell(wrong, by="ana")
    assert ask()["beta"] < 1
    Project.open(tmp_path / "p").undo(by="ana")
    assert ask()["beta"] == 1


def test_parameters_are_set_from_the_command_line(blobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, classes = blobs(90, 6, 3)
    labels = [f"c{number}" if row < 12 else None for row, number in enumerate(classes)]
    pd.DataFrame(rows).add_prefix("x").assign(label=labels).to_csv("rows.csv", index=False)
    for command in ["init rows.csv", "next -n 5 --out batch.csv --strategy ded:solver=greedy,ridge=30"]:
        assert CliRunner().invoke(main, command).exit_code == 0
    chosen = pd.read_csv("batch.csv")["row_id"].tolist()
    assert (
        chosen == select("rows.csv", None, 5, DED(30, "greedy")).ids != select("rows.csv", None, 5, "ded").ids
    )


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("ded:ridge=0", "ridge must be a number above 0"),
        ("ded:epsilon=mean", "epsilon must be a number above 0 or median"),
        ("ted:solver=fast", "use one of spectral, greedy, alternating"),
        ("ted:kernel=poly", "use one of linear, rbf"),
        ("ted:gamma=2", "set kernel=rbf"),
        ("discriminative:alpha=-1", "alpha must be a number, 0 or more"),
        ("discriminative:beta=2", "beta must be a number from 0 to 1"),
        ("discriminative:intercept=no", "intercept must be true or false"),
        ("fisher:delta=nan", "delta must be a number"),
        ("svm-diversity:c=true", "c must be a number"),
        ("svm-batch:neighbours=2.5", "neighbours must be a whole number"),
    ],
)
def test_a_bad_parameter_is_named(strategy, message):
    with pytest.raises(InputError, match=message):
        resolve(strategy)


@pytest.mark.parametrize("strategy", NAMES)
def test_past_its_limits_a_strategy_gives_a_full_batch_and_says_how(blobs, monkeypatch, strategy):
    for module, limit in [
        (common, "MAX_STORED_ROWS"),
        (ded, "MAX_STORED_ROWS"),
        (svm, "MAX_STORED_ROWS"),
        (common, "MAX_LINEAR_ROWS"),
        (information, "FISHER_MAX_ROWS"),
        (discriminative, "MAX_VARIABLES"),
    ]:
        monkeypatch.setattr(module, limit, 90)
    monkeypatch.setattr(common, "MAX_LABELS", 20)
    rows, classes = blobs(400, 40, 3)
    classes[2:100:3], classes[50] = 0, 2  # a sample of the labels would miss this class
    batch = select(rows, dict(enumerate(classes[:100].tolist())), 30, strategy)
    assert len(batch) == 30
    assert batch.scores == sorted(batch.scores, reverse=True)
    for words in ["among 120", "parts", "of the 100 labelled rows"]:
        assert any(words in note for note in batch.notes)


@pytest.mark.parametrize("strategy", [*NAMES, *VARIANTS])
def test_a_sparse_column_of_time_stamps_is_as_good_as_a_centred_one(blobs, pick, strategy):
    rows, classes = blobs(60, 8)
    rows, answers = np.round(rows * 64) / 64, dict(enumerate(classes[:8]))
    far = pick(strategy, sparse.csr_matrix(rows + 1e12 * np.eye(8)[0]), answers, 4)
    uses_angles = strategy in ("svm-diversity", "fisher")
    near = pick(strategy, rows + uses_angles * 1e12 * np.eye(8)[0], answers, 4)
    assert set(far.ids) == set(near.ids)


@pytest.mark.parametrize("strategy", ["discriminative", "svm-batch"])
def test_a_strategy_that_cannot_use_the_users_model_says_so(blobs, pick, strategy):
    rows, classes = blobs(40, 3)
    batch = pick(strategy, rows, dict(enumerate(classes[:6])), 3, probabilities=np.full((40, 2), 0.5))
    assert "not by yours" in batch.notes[0]


def test_importing_the_strategies_leaves_the_slow_libraries_alone():
    script = "import sys, fewlabels.strategies; print({'sklearn', 'scipy.optimize'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
