"""`fewlabels demo`: a whole job, with simulated people in place of real ones."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import click

from fewlabels.cli.messages import echo_table
from fewlabels.errors import InputWarning
from fewlabels.wording import counted

if TYPE_CHECKING:
    from fewlabels.pool import Floats, Ints
    from fewlabels.project import Project

BATCH_SIZE, ROUNDS, REPEATS = 10, 10, 5
ACCURACY = 0.95
SLIP_RATES = {"ana": 0.02, "bo": 0.02, "cy": 0.25}
HELD_BACK = 200


@click.command("demo")
def command() -> None:
    """Run a whole job on scikit-learn's digits. Nothing is downloaded, and no file is written."""
    click.echo("Sorting small images of handwritten digits into ten classes, starting with no labels.")
    from sklearn.datasets import load_digits
    from sklearn.utils import shuffle

    images, truth = shuffle(*load_digits(return_X_y=True), random_state=0)
    _find_themes(images, truth)
    _compare_with_random_choice(images, truth)
    project = _label_in_a_team(images[HELD_BACK:], truth[HELD_BACK:])
    _label_new_images(project, images[:HELD_BACK], truth[:HELD_BACK])
    click.echo("\nNext, on a file of your own:")
    click.echo("  fewlabels label                                          label in the browser")
    click.echo("  fewlabels init tickets.csv --classes billing,bug,other   or in spreadsheets")


def _find_themes(images: Floats, truth: Ints) -> None:
    import numpy as np

    from fewlabels.project import Project

    click.echo("\n1. Before any label, fewlabels groups similar images into themes.\n")
    rows = []
    for theme in Project.create(images).themes(10):
        counts = np.bincount(truth[theme.ids])
        rows.append((f"{theme.size:,}", f"{counts.argmax()} ({counts.max() / theme.size:.0%})"))
    echo_table([("images", "most common digit"), *rows])


def _compare_with_random_choice(images: Floats, truth: Ints) -> None:
    from fewlabels.simulation import simulate

    click.echo(
        f"\n2. It chooses the images that teach the model most. With {ROUNDS * BATCH_SIZE} true labels, "
        f"in {REPEATS} runs:\n"
    )
    summary = simulate(images, truth, "auto", batch_size=BATCH_SIZE, rounds=ROUNDS, repeats=REPEATS).summary()
    final, saving = summary["final"], summary["saving"]["auto"]
    echo_table(
        [
            ("images chosen", "right on held-out images"),
            ("by fewlabels", f"{final['auto']:.1%}"),
            ("at random", f"{final['random']:.1%}"),
        ]
    )
    click.echo(f"\n  Random choice needs {saving:.1f} times the labels for the same accuracy.")


def _label_in_a_team(images: Floats, truth: Ints) -> Project:
    import numpy as np

    from fewlabels.project import Project

    click.echo(f"\n3. Three simulated people, one careless, label to a goal of {ACCURACY:.0%} accuracy.\n")
    project = Project.create(images, classes=range(10), goal=f"accuracy:at_least={ACCURACY}")
    rng, n_rulings = np.random.default_rng(0), 0
    while (goal := project.status().goal) and not goal.met:
        batches = project.ask_many(dict.fromkeys(SLIP_RATES, BATCH_SIZE))
        if not any(batches.values()):
            break
        for person, batch in batches.items():
            slips = (rng.random(len(batch)) < SLIP_RATES[person]) * rng.integers(1, 10, len(batch))
            project.tell(dict(zip(batch.ids, (truth[batch.ids] + slips) % 10, strict=True)), person)
        disputed = [each.id for each in project.status().conflicts if len(each.answers) == len(SLIP_RATES)]
        n_rulings += project.settle({id_: truth[id_] for id_ in disputed}, "owner")
    rows = [
        (str(person), f"{each['answers']:,}", f"{1 - SLIP_RATES[str(person)]:.0%}", f"{each['accuracy']:.0%}")
        for person, each in project.annotators().to_dict("index").items()
        if person in SLIP_RATES
    ]
    echo_table([("person", "answers", "simulated accuracy", "as fewlabels judges it"), *rows])
    assert goal
    click.echo(f"\n  The project's owner ruled on {counted(n_rulings, 'image')} in dispute.")
    click.echo(f"  {goal.text}")
    click.echo(f"  By the true labels, {(project.predict()['label'] == truth).mean():.1%} are right.")
    return project


def _label_new_images(project: Project, images: Floats, truth: Ints) -> None:
    click.echo("\n4. The model labels new images, and marks those that are unlike any that it learnt from.\n")
    sideways = images.reshape(-1, 8, 8).transpose(0, 2, 1).reshape(images.shape)
    rows = []
    for name, new in (("upright", images), ("on their sides", sideways)):
        with warnings.catch_warnings(action="ignore", category=InputWarning):  # the table says it
            guesses = project.predict(new)
        right, marked = (guesses["label"] == truth).mean(), guesses["unfamiliar"].mean()
        rows.append((name, f"{right:.0%}", f"{marked:.0%}"))
    echo_table([(f"{len(images)} new images", "right", "marked as unfamiliar"), *rows])
