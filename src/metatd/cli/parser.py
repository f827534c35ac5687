"""The commands as a Typer application."""

from pkgutil import resolve_name
from typing import Annotated, Any

import typer

import metatd
from metatd.cli.commands import COMMANDS, PROJECT_HELP
from metatd.cli.flags import PlainCommand, PlainGroup, typer_command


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
