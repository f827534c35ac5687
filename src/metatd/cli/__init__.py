"""The `metatd` command."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated

import typer

import metatd
from metatd.cli.console import Messages
from metatd.cli.flags import with_flag_groups
from metatd.io.writers import NO_ROOM, give_up_output

USER_ERROR, OUR_FAULT = 2, 1
COMMANDS = (
    *("train", "predict", "classify", "evaluate", "calibrate", "check", "audit", "serve"),
    *("merge", "totals", "migrate", "compare", "info", "demo"),
)


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    """Each command is the function of its name, in the module of its name."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_common)
    for name in commands:
        app.command()(with_flag_groups(getattr(import_module(f"metatd.cli.{name}"), name)))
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


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """By default these signals end Python on the spot, which would leave a draft on disk."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in numbers if in_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def main(arguments: Sequence[str] | None = None) -> None:
    log, messages = logging.getLogger("metatd"), Messages()
    level = log.level
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    try:
        with _unwinding_on_termination():
            # Only the command that is asked for is imported.
            first = (sys.argv[1:] if arguments is None else arguments)[:1]
            named = [name for name in first if name in COMMANDS]
            application(named or COMMANDS)(arguments, prog_name="metatd")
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
