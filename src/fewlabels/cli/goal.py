"""`fewlabels goal` and `shares`."""

from pathlib import Path

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_table, suggest
from fewlabels.wording import amount, shown


@click.command("goal")
@click.argument("spec", required=False)
@options.question_option
@options.project_option
def goal(spec: str | None, question: str | None, path: Path | None) -> None:
    """Set the goal, or show its progress. Then label as usual until it is met.

    \b
    SPEC is one of these, each with a promise at 95% confidence:
      accuracy:at_least=0.97          that share of all exported labels is right
      find:label=NAME,recall=0.95     people have found that share of the class
      shares:within=0.02              every class's share is known that closely

    \b
    Or one of these, with no promise:
      best                            find the row with the highest number
      best:direction=lowest           or with the lowest
      learn                           no goal
    """
    project = options.open_question(path, question)
    if spec is not None:
        project.set_goal(spec)
    if (progress := project.status().goal) is None:
        click.echo(
            "There is no goal, so every row is chosen to teach the model. See `fewlabels goal --help`."
        )
    else:
        click.echo(shown(progress.text))
    suggest(project, "report" if progress and progress.met else "next")


@click.command("shares")
@click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
@options.question_option
@options.project_option
def shares(as_json: bool, question: str | None, path: Path | None) -> None:
    """Show each class's share of all rows, or the mean number, with a 95% interval.

    The figures come from the rows that a check or the goal `shares` drew at random.
    """
    project = options.open_question(path, question)
    table = project.shares()
    if as_json:
        click.echo(table.reset_index().to_json(orient="records", indent=2))
        return
    rows = [
        (name, *(amount(value, project.task.has_classes) for value in values))
        for name, *values in table.itertuples()
    ]
    echo_table([("", "estimate", "low", "high"), *rows])
