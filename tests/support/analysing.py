"""Running a project's analyses as the app's jobs do, but in this process."""

from functools import partial

from metatd.core.jobs.choice import executor_for
from metatd.project import jobs
from metatd.project.operations import Operations
from metatd.project.workspace import Workspace


def run_job(project, kind, work, *arguments):
    """Returns the job, once it is done."""
    with (
        Workspace(project) as workspace,
        jobs.job_lock(workspace.database),
        executor_for(None) as executor,
    ):
        database = workspace.database
        id = jobs.submit(database, kind, kind, "Sue", arguments=None)
        jobs.run(database, id, partial(work, Operations(workspace, executor, "Sue"), *arguments))
        return jobs.job(database, id)
