"""The `metatd` command: a shell over api/, which makes flags of its specs and prints."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

import metatd
from metatd.cli.commands import COMMANDS, PROJECT_HELP
from metatd.cli.console import Messages
from metatd.cli.flags import PlainCommand, PlainGroup, typer_command
from metatd.core.errors import MetatdError, WorkerError
from metatd.core.signals import on_termination
from metatd.io.writers import NO_ROOM, give_up_output

USER_ERROR = 2
OUR_FAULT = 1


def summary_of(spec_class: Any) -> str:
    """The first paragraph of its docstring. The rest is about Python."""
    return str(spec_class.__doc__).partition("\n\n")[0]


def application(only: str = "") -> typer.Typer:
    """If `only` names a command, no other is imported."""
    chosen = [name for name in COMMANDS if name.split()[0] == only]
    app = typer.Typer(
        cls=PlainGroup,
        no_args_is_help=True,
        add_completion=not chosen,
        pretty_exceptions_enable=False,
    )
    app.callback()(_common)
    project = typer.Typer(cls=PlainGroup, no_args_is_help=True)
    for name in chosen or COMMANDS:
        command = COMMANDS[name]
        *is_of_project, last_word = name.split()
        if is_of_project and not project.registered_commands:
            app.add_typer(project, name="project", help=PROJECT_HELP, rich_help_panel=command.group)
        spec_class = resolve_name(f"metatd.{command.spec}")
        example = f"$ metatd {command.example}"
        (project if is_of_project else app).command(
            last_word,
            cls=PlainCommand,
            help=summary_of(spec_class),
            short_help=f"\b\n{summary_of(spec_class)}\n{example}",  # \b keeps the lines.
            epilog=example,
            rich_help_panel=None if is_of_project else command.group,
        )(typer_command(spec_class, resolve_name(f"metatd.{command.run}")))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"metatd {metatd.__version__}")
        raise typer.Exit


def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    """File text into large taxonomies. Start with: metatd open"""


def main(arguments: Sequence[str] | None = None) -> None:
    if os.name == "nt" and "PYTHONIOENCODING" not in os.environ:
        # A pipe or a file would get a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("metatd")
    messages = Messages()
    level = log.level
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    try:
        # By default such a signal ends Python on the spot, which would leave a draft on disk.
        with on_termination(lambda number: sys.exit(128 + number)):
            words = sys.argv[1:] if arguments is None else arguments
            # Typer would take a text's * and ~ for file names.
            application(*words[:1])(arguments, prog_name="metatd", windows_expand_args=False)
    except MetatdError as error:
        log.error(error)
        sys.exit(OUR_FAULT if isinstance(error, WorkerError) else USER_ERROR)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        log.error(f"Cannot write {error.filename or 'the output'}: {error.strerror}.")
        give_up_output()
        sys.exit(USER_ERROR)
    except MemoryError:
        log.error("Out of memory.")
        sys.exit(OUR_FAULT)
    finally:
        log.removeHandler(messages)
        log.setLevel(level)
