"""python -m benchmarks.people DATA RESULTS PART [--seeds N]

PART is teams, together, crowd, numbers, mending, speed, tune or priors.
Runs are kept in RESULTS, and resume. `teams`, `together` and `crowd` need cleanlab and crowd-kit.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.people.team import ACCURACIES, NAMES, Team
from fewlabels import Project
from fewlabels.answers import reliability
from fewlabels.project.annotators import with_fresh_guesses

ROUNDS, EACH, MOST_ROWS = 15, 8, 2_000
# The settings were chosen on the first five tables. The others were picked before any result was seen.
CHOSEN_ON = ("pendigits", "segment", "spambase", "satimage", "car")
HELD_OUT = ("shuttle", "mfeat_fourier", "ann_thyroid", "twonorm", "phoneme")
NUMBERS = ("cpu_act", "kin8nm", "cal_housing")


def read_table(path: Path, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    rows = pd.read_csv(path, keep_default_na=False, dtype={"label": str})
    rows = rows.sample(min(len(rows), MOST_ROWS), random_state=seed).reset_index(drop=True)
    return rows, rows.pop("label").to_numpy(dtype=str)


def rounds(
    project: Project, answer: Callable[[str, list[int]], dict], names: tuple[str, ...] = NAMES
) -> Iterator[None]:
    for _ in range(ROUNDS):
        for name, batch in project.ask_many(dict.fromkeys(names, EACH * len(NAMES) // len(names))).items():
            project.tell(answer(name, batch.ids), name)
        yield


def run_fewlabels(rows: pd.DataFrame, truth: np.ndarray, team: Team, seed: int) -> dict:
    project = Project.create(rows, classes=np.unique(truth).tolist(), seed=seed)
    wrong = [float(np.mean(project.predict()["label"] != truth)) for _ in rounds(project, team.answer)]
    people, labels = project.annotators(), project.predict().query("label_source == 'person'")
    answers, guessed = project.history(), project.predict().query("label_source == 'model'")
    right = (answers["label"] == truth[answers["id"]]).groupby(answers["by"]).mean()
    return {
        "wrong": wrong,
        "held": float(np.mean([people.low[name] <= right[name] <= people.high[name] for name in NAMES])),
        "rate held": float(
            np.mean([people.low[name] <= team.accuracy[name] <= people.high[name] for name in NAMES])
        ),
        "again": len(answers) - len(labels),
        "people wrong": int((labels["label"] != truth[labels.index]).sum()),
        "expected wrong": float((1 - labels["confidence"]).sum()),
        "model wrong": int((guessed["label"] != truth[guessed.index]).sum()),
        "model expected": float((1 - guessed["confidence"]).sum()),
    }


def run_activelab(rows: pd.DataFrame, truth: np.ndarray, team: Team, seed: int) -> dict:
    from benchmarks.people.peers import activelab

    labels = activelab(pd.get_dummies(rows).to_numpy(float), team, seed, EACH)
    return {"wrong": [float(np.mean(each != truth)) for each in islice(labels, ROUNDS)]}


def hardness_of(rows: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    """How unsure of the true class a forest is that has seen most of the other rows."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(oob_score=True, random_state=0).fit(pd.get_dummies(rows), truth)
    return -forest.oob_decision_function_[np.arange(len(truth)), forest.classes_.searchsorted(truth)]


def kept(
    args: argparse.Namespace, who: str, run: Callable[..., dict], table: str, kind: str, seed: int
) -> dict:
    together = args.part == "together"
    path = args.results / "people" / f"{who}-{table}-{kind}{'-together' * together}-{seed}.json"
    if not path.exists():
        rows, truth = read_table(args.data / "tabular" / f"{table}.csv.gz", seed)
        team = Team(kind, truth, seed, hardness_of(rows, truth) if together else None)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run(rows, truth, team, seed)))
    return json.loads(path.read_text())


def answers_to_reach(curve: np.ndarray, level: float) -> float:
    """In rounds, from where the curve last lies above the level. Never reaching it counts as all."""
    above = np.flatnonzero(curve > level)
    if not len(above) or above[-1] == len(curve) - 1:
        return len(curve) if len(above) else 1
    last = above[-1]
    return last + 1 + (curve[last] - level) / (curve[last] - curve[last + 1])


def teams(args: argparse.Namespace) -> None:
    lines = []
    for table, kind in product(args.tables or CHOSEN_ON + HELD_OUT, ACCURACIES):
        ours = pd.DataFrame(
            kept(args, "fewlabels", run_fewlabels, table, kind, seed) for seed in range(args.seeds)
        )
        peer = np.mean(
            [
                kept(args, "activelab", run_activelab, table, kind, seed)["wrong"]
                for seed in range(args.seeds)
            ],
            0,
        )
        curve = np.mean(ours.pop("wrong").tolist(), 0)
        saving = answers_to_reach(peer, peer[-1]) / answers_to_reach(curve, peer[-1])
        figures = {
            "ours %": 100 * curve[-1],
            "ActiveLab %": 100 * peer[-1],
            "ratio": curve[-1] / peer[-1],
            "saving": saving,
        }
        lines.append(
            {"held out": table not in CHOSEN_ON, "table": table, "team": kind} | figures | dict(ours.mean())
        )
    table = pd.DataFrame(lines).set_index(["held out", "table", "team"])
    print(table.round(2).to_string(), table.groupby("held out").mean().round(2).to_string(), sep="\n")
    print(
        "geometric means",
        np.exp(np.log(table[["ratio", "saving"]]).groupby("held out").mean()).round(2),
        sep="\n",
    )


def tune(args: argparse.Namespace) -> None:
    """The wrong labels under other thresholds, as a geometric mean over the tables and teams."""
    dealing = "fewlabels.project.second_opinions"
    for name, values in {
        "fewlabels.store.ledger.DOUBTED": (0.15, 0.25, 0.4),
        f"{dealing}.LARGEST_SHARE": (0.25, 0.75),
        f"{dealing}.UNRELIABLE": (0.0, 0.75),
        f"{dealing}.PAIRED_BELOW": (0.0, 1.0),
    }.items():
        for value in values:
            with patch(name, value):
                run = partial(kept, args, f"tune-{name}-{value}", run_fewlabels)
                wrong = [
                    np.mean([run(table, kind, seed)["wrong"][-1] for seed in range(args.seeds)])
                    for table, kind in product(CHOSEN_ON, ACCURACIES)
                ]
            print(f"{name} = {value}: {np.exp(np.log(wrong).mean()):.2%}")


def priors(args: argparse.Namespace) -> None:
    """The log-loss of labels' chances under other priors, with teams and with imported labels."""
    cases = []
    for table in CHOSEN_ON:
        rows, truth = read_table(args.data / "tabular" / f"{table}.csv.gz", 0)
        classes = np.unique(truth).tolist()
        projects = [
            Project.create(rows, classes=classes, labels=dict(enumerate(slipped(truth, share, 0)[:800])))
            for share in (0, 0.03, 0.12)
        ]
        for kind in ACCURACIES:
            projects.append(Project.create(rows, classes=classes))
            list(rounds(projects[-1], Team(kind, truth, 0).answer))
        judged = (with_fresh_guesses(each._models, each._workspace.snapshot()) for each in projects)
        cases += [(each.consensus, np.searchsorted(classes, truth)) for each in judged]
    for name in (
        "TEAM_PRIOR",
        "PERSON_PRIOR",
        "CLASS_PRIOR",
        "BIAS_PRIOR",
        "CONFUSION_PRIOR",
        "SPREAD_PRIOR",
    ):
        for value in getattr(reliability, name) * np.array([1 / 3, 1, 3]):
            with patch.object(reliability, name, value):
                fitted = [(replace(consensus), truth) for consensus, truth in cases]
                loss = sum(
                    -np.log(chance if each.answers[at].classes == (truth[at],) else 1 - chance)
                    for each, truth in fitted
                    for at, chance in each.chances.items()
                )
            print(f"{name} = {value:.1f}: {loss:.0f}")


def slipped(truth: np.ndarray, share: float, seed: int) -> np.ndarray:
    rng, (classes, codes) = np.random.default_rng(seed), np.unique(truth, return_inverse=True)
    shifts = (rng.random(len(truth)) < share) * rng.integers(1, len(classes), len(truth))
    return classes[(codes + shifts) % len(classes)]


def mending(args: argparse.Namespace) -> None:
    """A tenth of the labels are wrong, and one careful person checks 25 rows at a time."""
    lines = []
    for table, seed, way in product(HELD_OUT, range(args.seeds), ("label_column", "hint_column")):
        rows, truth = read_table(args.data / "tabular" / f"{table}.csv.gz", seed)
        project = Project.create(rows.assign(label=slipped(truth, 0.1, seed)), seed=seed, **{way: "label"})
        for checked in range(25, 201, 25):
            project.tell({row: truth[row] for row in project.ask(25).ids})
            if checked in (50, 100, 200):
                lines.append((way, checked, (project.predict()["label"] != truth).sum()))
    print(pd.DataFrame(lines, columns=["way", "checked", "wrong"]).pivot_table("wrong", "way", "checked"))


def crowd(args: argparse.Namespace) -> None:
    """Five real answers to each sentence, drawn anew for each seed, against a medical student's labels.

    The student errs too, so the labels are also compared with those of the crowd's other answers.
    """
    from crowdkit.aggregation import DawidSkene, MajorityVote

    lines = pd.read_csv(args.data / "crowd" / "treats.csv.gz")
    items, scores = lines.groupby("item")[["text", "label"]].first(), []
    for seed in range(args.seeds):
        some = lines.sample(frac=1, random_state=seed).groupby("item").head(5)
        project = Project.create(items[["text"]], classes=["no", "yes"], encoder="words")
        for person, own in some.groupby("person"):
            project.tell(own.set_index("item")["answer"], person)
        votes, others = (
            each[["item", "person", "answer"]].set_axis(["task", "worker", "label"], axis="columns")
            for each in (some, lines.drop(some.index))
        )
        labels = {"fewlabels": project.labels()}
        project.ask(1, "owner")
        labels["fewlabels, after a batch was chosen"] = project.labels()
        labels |= {
            "Dawid-Skene": DawidSkene(100).fit_predict(votes),
            "majority": MajorityVote().fit_predict(votes),
        }
        scores.append(
            {name: 100 * (each[items.index] == items["label"]).mean() for name, each in labels.items()}
        )
        of_others = DawidSkene(100).fit_predict(others)
        for name, each in {"fewlabels": labels["fewlabels"], "the student": items["label"]}.items():
            scores[-1][f"{name}, against the others"] = 100 * (each[of_others.index] == of_others).mean()
        scores[-1]["fewlabels' mean confidence"] = 100 * project.predict()["confidence"].mean()
    print(pd.DataFrame(scores).agg(["mean", "sem"]).round(2).T)


def numbers(args: argparse.Namespace) -> None:
    """People add a little noise, and a slip is another row's number. One name gets no second opinions."""
    for table, kind in product(NUMBERS, ACCURACIES):
        errors = []
        for seed in range(args.seeds):
            rows, cells = read_table(args.data / "regression" / f"{table}.csv.gz", seed)
            truth, rng = cells.astype(float), np.random.default_rng(seed)
            said = {
                name: np.where(
                    rng.random(len(truth)) < right,
                    rng.normal(truth, truth.std() / 20),
                    rng.permutation(truth),
                )
                for name, right in zip(NAMES, rng.permutation(ACCURACIES[kind]), strict=True)
            }
            answer = partial(_numbers_of, said)
            for names in (NAMES, ("all",)):
                project = Project.create(rows, regression=True, seed=seed)
                list(rounds(project, answer, names))
                errors.append(np.abs(project.predict()["label"] - truth).mean() / truth.std())
        print(f"{table}, {kind}: error {np.mean(errors[::2]):.3f}, as one name {np.mean(errors[1::2]):.3f}")


def _numbers_of(said: dict[str, np.ndarray], name: str, rows: list[int]) -> dict[int, float]:
    return {
        row: said[name if name in said else NAMES[turn % len(NAMES)]][row] for turn, row in enumerate(rows)
    }


def speed(args: argparse.Namespace) -> None:
    """The processor time of all rounds, for the team and for one person who takes as many rows."""
    for table in CHOSEN_ON:
        rows, truth = read_table(args.data / "tabular" / f"{table}.csv.gz", 0)
        team, seconds = Team("uneven", truth, 0), []
        for names in (NAMES, NAMES[:1]) * 3:
            project, start = Project.create(rows, classes=np.unique(truth).tolist()), time.process_time()
            list(rounds(project, team.answer, names))
            seconds.append(time.process_time() - start)
        print(f"{table}: a team's round takes {min(seconds[::2]) / min(seconds[1::2]):.2f} times as long")


if __name__ == "__main__":
    parts = {
        "teams": teams,
        "together": teams,
        "crowd": crowd,
        "numbers": numbers,
        "mending": mending,
        "priors": priors,
        "speed": speed,
        "tune": tune,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("part", choices=parts, nargs="?", default="teams")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tables", nargs="*")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
