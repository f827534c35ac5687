"""The `metatd` command."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import metatd
from metatd.cli.commands import COMMANDS
from metatd.cli.console import Messages
from metatd.cli.flags import with_flag_groups
from metatd.core.signals import on_termination
from metatd.io.writers import NO_ROOM, give_up_output

USER_ERROR, OUR_FAULT = 2, 1


def application(asked: str = "") -> typer.Typer:
    """Each command is the function of its name, in the module of its name.

    If one is `asked` for, no other is imported.
    """
    alone = any(asked in group for group in COMMANDS.values())
    app = typer.Typer(
        no_args_is_help=True, add_completion=not alone, pretty_exceptions_enable=False
    )
    app.callback()(_common)
    for title, group in COMMANDS.items():
        for name, example in group.items():
            if name == asked or not alone:
                command = getattr(import_module(f"metatd.cli.{name}"), name)
                app.command(
                    short_help=f"\b\n{command.__doc__}\n$ metatd {example}",  # \b keeps the lines.
                    epilog=f"$ metatd {example}",
                    rich_help_panel=title,
                )(with_flag_groups(command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"metatd {metatd.__version__}")
        raise typer.Exit


def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, metavar="", help="Show the version."),
    ] = False,
) -> None:
    """File text into large taxonomies. Start with: metatd demo"""


def main(arguments: Sequence[str] | None = None) -> None:
    if os.name == "nt" and "PYTHONIOENCODING" not in os.environ:
        # A pipe or a file would get a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log, messages = logging.getLogger("metatd"), Messages()
    level = log.level
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    try:
        # By default such a signal ends Python on the spot, which would leave a draft on disk.
        with on_termination(lambda number: sys.exit(128 + number)):
            words = sys.argv[1:] if arguments is None else arguments
            # Typer would take a text's * and ~ for file names.
            application(*words[:1])(arguments, prog_name="metatd", windows_expand_args=False)
    except metatd.MetatdError as error:
        log.error(error)
        sys.exit(USER_ERROR)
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
