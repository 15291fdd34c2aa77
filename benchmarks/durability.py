"""Kill commands at random moments, or let the disk fill under them, and see whether anything is lost.

    python benchmarks/durability.py --kills 120 --full-disks 120

Each command runs in a process that has imported everything beforehand, so the kills fall within its work.
A full disk is a cap on the size of the files that the process may write, which Windows cannot set.
"""

import argparse
import contextlib
import gc
import io
import math
import multiprocessing
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels import Project, load_model
from fewlabels.cli import main as fewlabels
from fewlabels.data.files import read_table

ROWS = 3000
CRASHED, REFUSED = 1, 3  # exit codes: a traceback, and an error of one line
PRELOADED = [
    "__main__",
    "fewlabels.project.ingest",
    "fewlabels.project.exchange.exporting",
    "fewlabels.project.trained",
    "fewlabels.data.files.workbook_writer",
    "fewlabels.learning.ensemble",
    "sklearn.ensemble",
    "sklearn.linear_model",
]
FORMAT_1 = Path(__file__).parents[1] / "tests" / "project" / "format1-team"
COMMANDS = {
    "init": "init rows.csv -p new.fewlabels --classes low,high",
    "add": "add second.csv -p old.fewlabels",
    "append": "append more.csv -p old.fewlabels",
    "undo": "undo --by ana -p old.fewlabels",
    "export": "export --out export.csv -p old.fewlabels",
    "workbook": "export --out export.xlsx -p old.fewlabels",
    "upgrade": "add check.csv -p format1.fewlabels",
    "merge": "classes --merge high=low -p old.fewlabels",
    "hints": "hints hints.csv --source rules -p old.fewlabels",
    "goal": "goal shares:within=0.05 -p old.fewlabels",
    "draw": "next -n 200 --out third.csv -p goal.fewlabels",
    "model": "export --model saved.model -p old.fewlabels",
}


def set_up(folder):
    """A project with one batch added and another filled in, beside an export and a model from before.

    There is also a copy with a goal, and a project of format 1 with its check filled in.
    """
    folder.mkdir()
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 4)), columns=list("abcd"))
    rows.to_csv(folder / "rows.csv", index=False)
    (-rows).to_csv(folder / "more.csv", index=False)
    hints = pd.DataFrame({"row_id": rows.index, "hint": np.where(rows.a + rows.b > 0, "high", "low")})
    hints.to_csv(folder / "hints.csv", index=False)
    project = Project.create(
        folder / "rows.csv", folder / "old.fewlabels", ["low", "high"], {0: "low", 1: "high"}
    )
    project.export(folder / "export.csv")
    project.model().save(folder / "saved.model")
    for name, size in {"first.csv": 30, "second.csv": 400}.items():
        project.ask(size, "ana", "random", out=folder / name)
        batch = pd.read_csv(folder / name)
        batch.assign(label=np.where(batch.a > 0, "high", "low")).to_csv(folder / name, index=False)
    project.add(folder / "first.csv")
    Project.open(shutil.copytree(project.path, folder / "goal.fewlabels")).set_goal("shares:within=0.05")
    shutil.copytree(FORMAT_1 / "project", folder / "format1.fewlabels")
    pd.read_csv(FORMAT_1 / "check.csv").assign(label="bug").to_csv(folder / "check.csv", index=False)


def state_of(folder):
    """Everything that a user could lose. Reading it fails if a project or model does not open and work."""
    workbook = folder / "export.xlsx"
    state = {
        "export": (folder / "export.csv").read_bytes(),
        "workbook": workbook.exists() and read_table(workbook).shape,
        "model": load_model(folder / "saved.model").predict(pd.read_csv(folder / "rows.csv")[:200]).tolist(),
    }
    for path in folder.glob("[!.]*.fewlabels"):
        project = Project.open(path)
        state[path.name] = (
            project.labels().to_dict(),
            project.status().pending,
            project.rows().shape,
            project.hints().count().to_dict(),
            project.goal,
            len(project.measuring(project.pending())),
        )
        assert len(project.ask(1, "cy", "random")) == 1
    return state


def run_command(folder, name, most_bytes, started):
    if most_bytes is not None:
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    errors = io.StringIO()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(errors),
    ):
        started.send(True)
        try:
            fewlabels(COMMANDS[name].split())
        except SystemExit as stop:
            if stop.code:
                gc.collect()  # an object left half-closed may print a traceback only now
                raise SystemExit(REFUSED if errors.getvalue().count("\n") == 1 else CRASHED) from None


def attempt(processes, template, name, kill_after=None, most_bytes=None):
    """Run a command on a copy of the template: its exit code, its seconds, and the state that it leaves."""
    folder = shutil.copytree(template, template.with_name("copy"))
    receiver, sender = processes.Pipe(duplex=False)
    process = processes.Process(target=run_command, args=(folder, name, most_bytes, sender))
    process.start()
    sender.close()
    receiver.recv()
    start = time.perf_counter()
    if kill_after is not None:
        time.sleep(kill_after)
        process.kill()
    process.join()
    seconds = time.perf_counter() - start
    state = state_of(folder)
    shutil.rmtree(folder)
    return process.exitcode, seconds, state


def trials(kills, full_disks, seed, commands):
    """Yields each trial's cause, command and result, which is "untouched", "complete" or "BROKEN"."""
    rng = np.random.default_rng(seed)
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    processes = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    processes.set_forkserver_preload(PRELOADED)
    with tempfile.TemporaryDirectory() as scratch:
        template = Path(scratch) / "template"
        set_up(template)
        before = state_of(shutil.copytree(template, template.with_name("before")))
        undisturbed = {name: attempt(processes, template, name) for name in commands}
        runs = [(cause, i, n) for cause, n in (("kill", kills), ("full disk", full_disks)) for i in range(n)]
        for cause, number, total in runs:
            name = commands[number % len(commands)]
            # Stratified, so that a few runs of a command meet early and late kills, small and large caps.
            share = (number // len(commands) + rng.uniform()) / math.ceil(total / len(commands))
            normal_code, seconds, after = undisturbed[name]
            assert normal_code == 0 and after != before
            if cause == "kill":
                code, _, state = attempt(processes, template, name, kill_after=share * seconds)
            else:
                code, _, state = attempt(processes, template, name, most_bytes=int(10 ** (3 + 3 * share)))
            if code != CRASHED and state == after:
                yield cause, name, "complete"
            else:
                yield cause, name, "untouched" if state == before and code not in (0, CRASHED) else "BROKEN"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=120)
    parser.add_argument("--full-disks", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    results = Counter(trials(**vars(parser.parse_args())))
    print(pd.Series(results).unstack(fill_value=0).to_string())
    raise SystemExit(any(result == "BROKEN" for _, _, result in results))


if __name__ == "__main__":
    main()
