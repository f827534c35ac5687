"""The routes that show a project: its status and jobs, a record's history, and the export."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi import Path as PathParameter
from fastapi.responses import FileResponse

from metatd.project import jobs
from metatd.project.export import export_table
from metatd.project.history import history
from metatd.project.status import status
from metatd.project.taxonomies import taxonomy_named
from metatd.project.versions import version_numbered
from metatd.project.workspace import Workspace
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.routes.downloads import TableFormat, table_download
from metatd.server.routes.project.common import Supervisor, project_of
from metatd.server.routes.review import is_supervisor

Number = Annotated[int, PathParameter(ge=1, lt=2**62)]

router = APIRouter(responses=ERROR_RESPONSES)


@router.get("/project")
def project_status(request: Request) -> dict[str, Any]:
    """What `metatd project status --json` prints."""
    return status(project_of(request).workspace)


@router.get("/project/jobs/{id}")
def job(request: Request, id: Number) -> dict[str, Any]:
    workspace = project_of(request).workspace
    with workspace.lock:
        return jobs.job(workspace.database, id)


@router.get("/project/history")
def record_history(
    request: Request,
    id: Annotated[str, Query(max_length=2000)],
    batch: Annotated[str, Query(max_length=200)] = "",
) -> dict[str, Any]:
    """What `metatd project history --json` prints. A coder sees no code that is to be checked."""
    workspace = project_of(request).workspace
    with workspace.lock:
        return history(workspace, id, batch, hides_blind=not is_supervisor(request))


@router.get("/project/taxonomies/{name}/versions/{number}/changes")
def changed_rows(request: Request, name: str, number: Number) -> dict[str, Any]:
    """Of the rows that a version was compared on, some of those whose answers changed."""
    workspace = project_of(request).workspace
    with workspace.lock:
        taxonomy = taxonomy_named(workspace.database, name)
        changes = version_numbered(workspace.database, taxonomy.number, number).stored("changes")
        classes = workspace.in_use(taxonomy.number)[1].taxonomy
    for change in changes:
        for role in ("true", "before", "after"):
            change[role] = [{"id": id, "name": classes.name(id)} for id in change[role]]
    return {"rows": changes}


@router.get("/batches/{batch}/export", response_class=FileResponse)
@router.get("/batches/{batch}/{name}/queue/finished", include_in_schema=False)
def export(
    request: Request,
    batch: str,
    _: Supervisor,
    format: TableFormat = "csv",
    names_language: Annotated[str | None, Query(max_length=50)] = None,
) -> FileResponse:
    """What `metatd project export` would write now."""
    # It has a workspace of its own, since a large one would keep the reviewers waiting.
    with Workspace(project_of(request).folder) as workspace:
        table = export_table(workspace, batch, names_language)
        return table_download(table, f"{batch}-coded", format)
