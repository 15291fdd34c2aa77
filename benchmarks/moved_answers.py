"""How often `add` holds back a CSV batch whose answers were moved, and how often an honest one.

    python benchmarks/moved_answers.py DATA_FOLDER

A project gets batches of 50 from `auto`. Each batch after the first is filled in by a simulated person who
gives a random class to one row in ten, and is tried as it is and with each slip. Texts use the encoder words.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels import InputError, Project

SETS = (
    "text/trec6",
    "text/sms_spam",
    "text/banking77",
    "text/tweet_sentiment",
    "tabular/segment",
    "tabular/adult",
)
ROWS, BATCHES, BATCH_SIZE, SLIP_RATE = 1500, 5, 50, 0.1
CHANGES = {
    "honest": lambda cells: cells,
    "honest, last left blank": lambda cells: [*cells[:-1], ""],
    "5th cell deleted": lambda cells: [*cells[:4], *cells[5:], ""],
    "26th cell deleted": lambda cells: [*cells[:25], *cells[26:], ""],
    "column sorted alone": sorted,
}


def is_held_back(project, batch, labels, path):
    batch.assign(label=labels).to_csv(path, index=False)
    try:
        project.add(path)
    except InputError as error:
        assert "do not fit the rows" in str(error), error
        return True
    project.undo()
    return False


def run(table, seed, path):
    rng = np.random.default_rng(seed)
    rows = table.sample(ROWS, random_state=seed, ignore_index=True)
    truth = rows.pop("label")
    classes = sorted(set(truth))
    project = Project.create(rows, classes=classes, encoder="words", seed=seed)
    for number in range(BATCHES):
        ids = project.ask(BATCH_SIZE, out=path.with_stem(f"{seed}-{number}")).ids
        batch = pd.read_csv(path.with_stem(f"{seed}-{number}"), dtype=str)
        labels = [str(rng.choice(classes)) if rng.random() < SLIP_RATE else truth[id_] for id_ in ids]
        for name, change in CHANGES.items() if number else ():
            yield name, is_held_back(project, batch, change(labels), path)
        project.tell(dict(zip(ids, labels, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"| data | classes | {' | '.join(CHANGES)} |\n|{'---|' * (2 + len(CHANGES))}")
    for name in arguments.sets:
        table = pd.read_csv(arguments.data / f"{name}.csv.gz", keep_default_na=False, dtype={"label": str})
        held = defaultdict(list)
        with tempfile.TemporaryDirectory() as scratch:
            for seed in range(arguments.seeds):
                for change, is_held in run(table, seed, Path(scratch, "filled.csv")):
                    held[change].append(is_held)
        counts = " | ".join(f"{sum(each)} of {len(each)}" for each in held.values())
        print(f"| {Path(name).name} | {table['label'].nunique()} | {counts} |", flush=True)


if __name__ == "__main__":
    main()
