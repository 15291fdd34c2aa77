"""Whether a deciding sentence is found in a long text.

python -m benchmarks.labels.long_texts DATA RESULTS

Each text is one sentence of sib_eng, whose topic is the class, and 300 words of questions from banking77.
"""

from pathlib import Path

import click
import numpy as np

from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.sets import read_set
from fewlabels import Classifier

ROWS, LABELS, FILLER_SENTENCES = 400, 150, 25
PLACES = {"first": 0, "in the middle": FILLER_SENTENCES // 2, "last": FILLER_SENTENCES}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option("--encoder", "encoders", multiple=True, default=["english", "minilm"])
@click.option("--seeds", default=5, help="Random draws of the labelled rows.")
def main(data: Path, results: Path, encoders: tuple[str, ...], seeds: int) -> None:
    rng = np.random.default_rng(0)
    rows, mask, _ = read_set(data, "sib_eng")
    kept = rng.permutation(len(rows))[:ROWS]
    deciding, truth = rows["text"].to_numpy()[kept], mask.argmax(axis=1)[kept]
    questions = [text.strip().rstrip(".?!") + "." for text in read_set(data, "banking77")[0]["text"]]
    fillers = rng.choice(questions, (ROWS, FILLER_SENTENCES)).tolist()
    cases = {"alone": deciding.tolist()} | {
        place: [
            " ".join([*each[:at], text, *each[at:]]) for text, each in zip(deciding, fillers, strict=True)
        ]
        for place, at in PLACES.items()
    }
    with cached_in(results / "embeddings"):
        for place, texts in cases.items():
            means = (np.mean([_accuracy(texts, truth, name, s) for s in range(seeds)]) for name in encoders)
            click.echo(f"{place}: " + ", ".join(f"{n} {m:.1%}" for n, m in zip(encoders, means, strict=True)))


def _accuracy(texts: list[str], truth: np.ndarray, encoder: str, seed: int) -> float:
    known = np.random.default_rng(seed).permutation(len(texts)) < LABELS
    labels = [f"c{label}" if is_known else None for label, is_known in zip(truth, known, strict=True)]
    guesses = Classifier(encoder=encoder).fit(texts, labels).predict(texts)
    return float(np.mean(guesses[~known] == np.char.add("c", truth[~known].astype(str))))


if __name__ == "__main__":
    main()
