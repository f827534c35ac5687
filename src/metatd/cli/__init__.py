"""The `metatd` command: a shell over api/, which makes flags of its specs and prints."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence

from metatd.cli.console import Messages
from metatd.core.errors import MetatdError, WorkerError
from metatd.core.signals import on_termination
from metatd.io.writers import NO_ROOM, give_up_output

USER_ERROR = 2
OUR_FAULT = 1
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _run(words: list[str]) -> None:
    if len(words) == 3 and words[0] == "classify" and not any(x.startswith("-") for x in words):
        # With no flag there is nothing to parse, and the parser would take a third of the time.
        from metatd.api.classify import ClassifySpec
        from metatd.cli.classify import classify

        try:
            classify(ClassifySpec(model=words[1], text=words[2]))
        except KeyboardInterrupt:  # These two end quietly, as they do under the parser.
            sys.exit(130)
        except BrokenPipeError:
            give_up_output()
            sys.exit(1)
        sys.exit()
    from metatd.cli.parser import application

    # Typer would take a text's * and ~ for file names.
    application(*words[:1])(words, prog_name="metatd", windows_expand_args=False)


def main(arguments: Sequence[str] | None = None) -> None:
    if os.name == "nt" and "PYTHONIOENCODING" not in os.environ:
        # A pipe or a file would get a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments is None:
        # Imports make many objects and no garbage, so collecting would only slow the start and end.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    log = logging.getLogger("metatd")
    messages = Messages()
    level = log.level
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    try:
        # By default such a signal ends Python on the spot, which would leave a draft on disk.
        with on_termination(lambda number: sys.exit(128 + number)):
            _run(list(sys.argv[1:] if arguments is None else arguments))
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
