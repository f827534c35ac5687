"""The routes that analyse a project: its overview, audits, totals and new editions."""

from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field

from metatd.project.audit import latest_audit
from metatd.project.overview import overview
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.routes.common import RequestBody
from metatd.server.routes.project.common import Supervisor, project_of
from metatd.server.routes.project.work import Job, Name, known_name

router = APIRouter(responses=ERROR_RESPONSES)


class TotalsRequest(RequestBody):
    depth: Annotated[int, Field(ge=1, le=1000, description="The level. The top is 1.")] = 1
    weight: Name | None = Field(None, description="A column to add up. By default, rows count.")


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
