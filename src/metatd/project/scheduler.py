"""The app's thread that starts each job's process, and asks for training when it is due."""

import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

from metatd.core.errors import ModelFileError
from metatd.core.messages import get_logger
from metatd.project import jobs, learning
from metatd.project.coded_rows import count_new_rows
from metatd.project.taxonomies import taxonomies
from metatd.project.versions import version_in_use, versions
from metatd.project.workspace import Workspace

log = get_logger(__name__)

_POLL_SECONDS = 0.2
_MOST_DEATHS = 5  # A job whose process dies so often will not do better next time.


class Scheduler:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._database = workspace.database
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._is_stopping = False
        self._wake = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._job = 0
        self._deaths: Counter[int] = Counter()
        self._last_looked: tuple[int, int] | None = None
        # By taxonomy and latest version: the new rows at the last training that made no version.
        self._rows_tried: dict[tuple[int, int], int] = {}

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        """A running job is killed, and resumes when the project is next opened."""
        self._is_stopping = True
        self._wake.set()
        self._thread.join()
        self._end_process()

    def submit(
        self, kind: str, title: str, author: str, arguments: Mapping[str, Any]
    ) -> dict[str, Any]:
        with self._workspace.lock:
            id = jobs.submit(self._database, kind, title, author, arguments)
            self._wake.set()
            return jobs.job(self._database, id)

    def cancel(self, id: int) -> dict[str, Any]:
        with self._workspace.lock:
            jobs.end(self._database, id, "cancelled")
            self._wake.set()
            return jobs.job(self._database, id)

    def _run(self) -> None:
        last_problem = ""
        while not self._is_stopping:
            try:
                self._load_new_versions()
                with self._workspace.lock:
                    self._step()
            except Exception as error:  # Such as a full disk. Later jobs must still run.
                if str(error) != last_problem:
                    log.error(f"Cannot run the project's jobs: {error}")
                last_problem = str(error)
            self._wake.wait(_POLL_SECONDS)
            self._wake.clear()

    def _load_new_versions(self) -> None:
        """Here, so that no reviewer waits for it."""
        with self._workspace.lock:
            numbers = [taxonomy.number for taxonomy in taxonomies(self._database)]
            in_use = [version_in_use(self._database, number) for number in numbers]
        for version in filter(None, in_use):
            with suppress(ModelFileError):  # Whoever needs it is told.
                self._workspace.load(version)

    def _step(self) -> None:
        if self._process:
            state = jobs.job(self._database, self._job)["state"]
            if self._process.poll() is None and state != "cancelled":
                return
            self._end_process()
            self._deaths[self._job] += 1
            if self._deaths[self._job] >= _MOST_DEATHS:
                error = "Its process was stopped each time, perhaps for lack of memory."
                jobs.end(self._database, self._job, "failed", error=error)
        if not jobs.is_idle(self._database):
            return
        first_waiting = "SELECT min(id) FROM jobs WHERE state = 'waiting'"
        if not self._database.value(first_waiting):
            self._submit_due_work()
        if id := self._database.value(first_waiting):
            folder = str(self._workspace.folder.resolve())
            # With -P, no file in the current folder can pass for a module.
            command = [sys.executable, "-P", "-m", "metatd.project.worker", folder, str(id)]
            # In a session of its own, Ctrl-C does not reach it and cancel its job.
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            self._job = id

    def _end_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _submit_due_work(self) -> None:
        database = self._database
        latest_job = database.value("SELECT coalesce(max(id), 0) FROM jobs")
        if self._last_looked == (latest_job, database.last_entry()):
            return
        self._last_looked = latest_job, database.last_entry()

        workspace = self._workspace
        last_state = database.value("SELECT state FROM jobs WHERE id = ?", latest_job)
        if last_state == "interrupted":
            jobs.submit(database, "code", "Finishing what a command left", "", {})
            return
        for taxonomy in taxonomies(database):
            for latest in versions(database, taxonomy.number)[-1:]:
                new_rows = count_new_rows(workspace, taxonomy, latest)
                untried = new_rows - self._rows_tried.get((taxonomy.number, latest.number), 0)
                if not untried:
                    continue
                queues = workspace.queues(taxonomy=taxonomy.number)
                counts = [workspace.standing(facts).counts() for facts in queues]
                if learning.is_training_due(latest.rows, untried, counts):
                    self._rows_tried[taxonomy.number, latest.number] = new_rows
                    arguments = {"name": taxonomy.name, "only_if_new": True}
                    jobs.submit(database, "train", f"Training {taxonomy.name}", "", arguments)
