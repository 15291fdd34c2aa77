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
      shares:within=0.05,by=region    the same in each group; see `shares --help`

    \b
    Or one of these, with no promise:
      best                            find the row with the highest number
      best:direction=lowest           or with the lowest
      learn                           no goal

    If you label alone, "right" means that a label agrees with your answers. In a team, it means that it
    agrees with what two or more people settle independently.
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
@click.option(
    "--by",
    metavar="GROUPS",
    help="Give the shares of each group: a column, a date's period as in created:month, or `file`. "
    "Join two with a comma, as in file,region.",
)
@click.option(
    "--difference", nargs=2, metavar="A B", help="With --by: the shares of group A less those of group B."
)
@click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
@options.question_option
@options.project_option
def shares(
    by: str | None, difference: tuple[str, str] | None, as_json: bool, question: str | None, path: Path | None
) -> None:
    """Show each class's share of all rows, or the mean number, with a 95% interval.

    The figures come from the rows that a check or the goal `shares` drew at random. A date's period is day,
    week, month or year. With `--by file`, each appended file is a group.
    """
    from fewlabels.project.shares import SAMPLING_COMES_ON_TOP

    project = options.open_question(path, question)
    table = project.shares(by, difference)
    if note := table.attrs["note"]:
        click.echo(note, err=True)
    if as_json:
        # The column that makes the groups may itself be named `share` or `label`.
        table = table.rename_axis(["group", "label"][-table.index.nlevels :]).reset_index()
        click.echo(table.to_json(orient="records", indent=2, date_format="iso", default_handler=str))
        return
    lines = table.map(amount, is_share=project.task.has_classes).reset_index(allow_duplicates=True)
    heading = "difference" if difference else "estimate"
    echo_table([(*table.index.names[:-1], "", heading, "low", "high"), *lines.to_numpy(object).tolist()])
    click.echo(SAMPLING_COMES_ON_TOP, err=True)
