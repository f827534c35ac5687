"""Running a function in a process of its own.

Reading a large workbook holds Python's lock for seconds, and may take all the memory. In the
server's process, either would stop the people who are coding. `multiprocessing` would not do,
since it runs the caller's main script again.
"""

import logging
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import ParamSpec, TypeVar

from metatd.core.errors import InputError, MetatdError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_TIMEOUT_SECONDS = 600


def in_own_process(
    function: Callable[Arguments, Result], *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> Result:
    """The function, its arguments and its result are pickled. Its `InputError` is raised here."""
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((function, arguments, keywords)),
            stdout=subprocess.PIPE,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError as error:
        raise InputError(
            "Reading the file failed. If it is very large, split it, or save it as CSV."
        ) from error
    result: Result | InputError = pickle.loads(process.stdout)
    if isinstance(result, InputError):
        raise result
    return result


def _main() -> None:
    logging.getLogger("metatd").addHandler(logging.NullHandler())
    function, arguments, keywords = pickle.load(sys.stdin.buffer)
    try:
        with redirect_stdout(sys.stderr):
            result = function(*arguments, **keywords)
    except MetatdError as error:
        result = InputError(str(error))
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
