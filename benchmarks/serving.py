"""The peak memory of a new process that labels texts with a saved model. Linux only.

python -m benchmarks.serving DATA RESULTS
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.sets import read_set
from fewlabels import Project

SERVER = """
import json, re, sys
import fewlabels
model, texts = fewlabels.load_model(sys.argv[1]), json.load(sys.stdin)
for size in (1, 100, 1000):
    model.predict(texts[:size])
    kilobytes = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    print(f"{size} at once: {int(kilobytes) / 1024:.0f} MB")
"""


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
def main(data: Path, results: Path) -> None:
    rows, mask, names = read_set(data, "banking77")
    pool, new = rows.sample(frac=1, random_state=0).pipe(lambda each: (each[:2000], each[2000:]))
    with cached_in(results / "embeddings"), tempfile.TemporaryDirectory() as folder:
        project = Project.create(pool, labels={row: names[mask[row].argmax()] for row in pool.index[:500]})
        project.model().save(path := Path(folder) / "texts.model")
        texts = new["text"].to_json(orient="values")
        subprocess.run([sys.executable, "-c", SERVER, path], input=texts, text=True, check=True)


if __name__ == "__main__":
    main()
