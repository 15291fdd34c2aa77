"""The `fewlabels` command. Each subcommand is imported only when it runs, so that the rest cost nothing."""

import io
import sys
import warnings
from pkgutil import resolve_name
from typing import Any

import click

from fewlabels.errors import InputError, naming_flags

# Name to "file:attribute" in this folder, and its line in --help. In the order of a project's life.
COMMANDS = {
    "demo": ("demo:command", "Run the whole loop on sample data."),
    "init": ("init:command", "Make a project from a file."),
    "themes": ("themes:command", "Group the rows into themes, to find out which classes you need."),
    "hints": ("hints:command", "Add labels that may be wrong, from a file or a language model."),
    "label": ("label:command", "Label in the browser, alone or as a team."),
    "next": ("batches:next_command", "Write the rows most worth labelling to a spreadsheet."),
    "add": ("answers:add", "Store the answers in a filled-in file."),
    "status": ("status:command", "Show progress, accuracy and whether to go on."),
    "check": ("batches:check", "Write a random batch that measures accuracy."),
    "goal": ("goal:goal", "Set a goal with a guarantee, or show its progress."),
    "shares": ("goal:shares", "Show each class's share, with an interval."),
    "report": ("report:command", "Write a report as one HTML page."),
    "export": ("results:export", "Write every row with its label, or the model."),
    "predict": ("results:predict", "Label new rows."),
    "append": ("append:command", "Add more rows."),
    "settle": ("answers:settle", "Give a row a final label, or list the conflicts."),
    "annotators": ("people:annotators", "Show how often each person is right."),
    "set-aside": ("people:set_aside", "Stop counting one person's answers, or count them again."),
    "guidelines": ("people:guidelines", "Show or write the instructions for those who label."),
    "undo": ("answers:undo", "Take back one person's last file."),
    "release": ("answers:release", "Free one person's unanswered rows."),
    "unskip": ("answers:unskip", "Bring skipped rows back."),
    "questions": ("classes:questions", "List the questions, or add one."),
    "comments": ("status:comments", "List people's comments, or make one."),
    "passages": ("results:passages", "Show the passages of a long text that decide its label."),
    "classes": ("classes:command", "List, add, describe, rename, merge or remove classes."),
    "columns": ("encoder:columns", "Show how each column is read, or change that."),
    "encoder": ("encoder:command", "Switch the text encoder, or find moved pictures."),
    "simulate": ("simulate:command", "Compare strategies on a file whose labels are known."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"{__name__}.{COMMANDS[cmd_name][0]}") if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        """Every error that the user can mend is one line."""
        try:
            with naming_flags(), warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            raise _Misuse(f"{error.format_message()} See `{command} --help`.") from error
        except InputError as error:
            raise _Failure(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            place = f" ({error.filename2 or error.filename})" if error.filename else ""
            remedy = "check that the disk has room, and that the file is writable and not open elsewhere"
            raise _Failure(f"{error.strerror or error}{place}: {remedy}") from error


def _show_warning(message: Warning | str, *_where: Any, **_more: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


class _Failure(click.ClickException):
    def format_message(self) -> str:
        return " ".join(self.message.splitlines())


class _Misuse(_Failure):
    exit_code = click.UsageError.exit_code


@click.group("fewlabels", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fewlabels")
def main() -> None:
    """Label a few rows, and get a label for every row.

    Start with `fewlabels init DATA`. Each command says what to run next.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A class's name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
