"""The process that runs one of the app's jobs: `python -m metatd.project.worker FOLDER ID`."""

import json
import logging
import os
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from metatd.core.errors import MetatdError
from metatd.core.jobs.choice import executor_for
from metatd.project import jobs
from metatd.project.job_kinds import JOB_KINDS
from metatd.project.operations import Operations
from metatd.project.wording import for_the_app
from metatd.project.workspace import Workspace

_NICENESS = 10  # Reviewers come first.


def run_waiting_job(folder: Path, id: int) -> None:
    with Workspace(folder) as workspace, jobs.job_lock(workspace.database):
        database = workspace.database
        with database.writing():
            query = "SELECT kind, author, arguments FROM jobs WHERE id = ? AND state = 'waiting'"
            found = database.rows(query, id)
            database.rows(
                "UPDATE jobs SET state = 'running' WHERE id = ? AND state = 'waiting'", id
            )
        for kind, author, arguments in found:
            with executor_for(None) as executor:
                operations = Operations(workspace, executor, author)
                work = partial(JOB_KINDS.load(kind), operations, **json.loads(arguments))
                jobs.run(database, id, work, partial(for_the_app, folder=folder))


def _end_with_parent() -> None:
    """The app holds the other end of standard input, until it ends in any way."""
    # On Windows, importing SciPy hangs while a thread reads standard input. So the thread reads a
    # copy of the pipe, and standard input becomes the null device.
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


if __name__ == "__main__":
    _end_with_parent()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    logging.getLogger("metatd").setLevel(logging.INFO)
    with suppress(MetatdError):  # The job's row has it.
        run_waiting_job(Path(sys.argv[1]), int(sys.argv[2]))
