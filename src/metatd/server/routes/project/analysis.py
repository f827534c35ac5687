"""The routes that analyse a project: its overview, audits, totals and new editions."""

from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import column_key
from metatd.project.audit import latest_audit
from metatd.project.overview import overview
from metatd.project.taxonomies import check_name, taxonomies
from metatd.project.uploads import upload_file
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.routes.common import RequestBody
from metatd.server.routes.project.common import Supervisor, project_of
from metatd.server.routes.project.uploads import CodeListOptions
from metatd.server.routes.project.work import Job, Name, known_name

router = APIRouter(responses=ERROR_RESPONSES)


class TotalsRequest(RequestBody):
    depth: Annotated[int, Field(ge=1, le=1000, description="The level. The top is 1.")] = 1
    weight: Name | None = Field(None, description="A column to add up. By default, rows count.")


class EditionRequest(RequestBody):
    name: Name = Field(description="The new code's.")
    upload: Name = Field(description="The new code list.")
    options: CodeListOptions = Field(default_factory=CodeListOptions)
    concordance: Name = Field(description="An upload.")


@router.get("/project/overview")
def by_month(request: Request) -> dict[str, Any]:
    """Each code's automatic share, checked precision and shift, and each coder's work."""
    project = project_of(request)
    return overview(project.workspace, project.coders)


@router.post("/project/taxonomies/{name}/audit", status_code=202)
def start_audit(request: Request, name: str, author: Supervisor) -> Job:
    name = known_name(request, name)
    return project_of(request).scheduler.submit("audit", f"Auditing {name}", author, {"name": name})


@router.get("/project/taxonomies/{name}/audit")
def audit_findings(request: Request, name: str, _: Supervisor) -> dict[str, Any]:
    """Those of the latest audit. A decision about a row settles its finding."""
    workspace = project_of(request).workspace
    with workspace.lock:
        return latest_audit(workspace, name)


@router.post("/batches/{batch}/{name}/totals", status_code=202)
def start_totals(
    request: Request, batch: str, name: str, body: TotalsRequest, author: Supervisor
) -> Job:
    """The job's result has each class's estimate and interval."""
    project = project_of(request)
    with project.workspace.lock:
        facts = project.workspace.queue_named(batch, name)
    arguments = {
        "batch": facts.batch.name,
        "name": facts.taxonomy.name,
        "depth": body.depth,
        "weight": body.weight or None,
    }
    return project.scheduler.submit("totals", f"Counting {facts.batch.name}", author, arguments)


@router.post("/project/taxonomies/{name}/edition", status_code=202)
def add_edition(request: Request, name: str, body: EditionRequest, author: Supervisor) -> Job:
    """Adds a code beside this one, with people's labels where the concordance is sure."""
    project = project_of(request)
    old_name = known_name(request, name)
    check_name(body.name)
    with project.workspace.lock:
        taken = [column_key(one.name) for one in taxonomies(project.workspace.database)]
    if column_key(body.name) in taken:
        raise InputError(
            f"The project already has a code named {quote(body.name)}. Choose another name."
        )
    uploads = {"taxonomy": body.upload, "concordance": body.concordance}
    for id in uploads.values():
        upload_file(project.folder, id)
    arguments = {
        "old_name": old_name,
        "name": body.name,
        "uploads": uploads,
        "options": body.options.keywords(),
    }
    return project.scheduler.submit("edition", f"Adding {body.name}", author, arguments)
