"""The routes by which a supervisor changes a project. Each answers with a stored job."""

from importlib.util import find_spec
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from metatd.core.errors import InputError
from metatd.project.batches import NewBatch
from metatd.project.stored_batch import batch_named
from metatd.project.taxonomies import check_name, taxonomy_named
from metatd.project.uploads import upload_file
from metatd.project.versions import version_numbered, versions
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.routes.common import RequestBody
from metatd.server.routes.project.common import Supervisor, project_of
from metatd.server.routes.project.status import Number
from metatd.server.routes.project.uploads import CodeListOptions

Job = dict[str, Any]
Name = Annotated[str, Field(max_length=1000)]
ColumnNames = Annotated[list[Name], Field(max_length=1000)]
Share = Annotated[float, Field(ge=0, le=1)]
Precision = Annotated[float, Field(gt=0, le=1)]
UnknownLabels = Literal["stop", "skip"]

router = APIRouter(prefix="/project", responses=ERROR_RESPONSES)


class BatchColumns(RequestBody):
    text: ColumnNames = Field(default_factory=list, description="By default, the code's own.")
    label: ColumnNames | None = Field(None, description="Likewise. An empty list is none.")


class BatchRequest(RequestBody):
    name: Name
    upload: Name
    sheet: Name | None = None
    encoding: Name | None = None
    id: Name | None = Field(None, description="The column of ids. An empty name is none.")
    columns: dict[str, BatchColumns] = Field(
        default_factory=dict, description="The codes to give it, by name. By default, all."
    )
    unknown_labels: UnknownLabels = "stop"
    month: Name | None = None

    def arguments(self, request: Request) -> dict[str, Any]:
        """For its job. What can be refused at once is."""
        upload_file(project_of(request).folder, self.upload)
        NewBatch(None, self.name, month=self.month or None)
        settings = self.model_dump(include=set(BatchRequest.model_fields) - {"columns"})
        columns = {
            name: roles.model_dump(include={"text", "label"}, exclude_none=True)
            for name, roles in self.columns.items()
        }
        return settings | {"month": self.month or None, "columns": columns}


class TaxonomyRequest(RequestBody):
    name: Name
    upload: Name
    options: CodeListOptions = Field(default_factory=CodeListOptions)
    text: Annotated[ColumnNames, Field(min_length=1)]
    label: ColumnNames = Field(default_factory=list)
    field: ColumnNames = Field(default_factory=list)
    precision: Precision = 0.9
    multi_label: bool = False
    best: bool = Field(False, description="Train with the effort `best`.")
    rules: Name | None = None
    index: Name | None = None
    unknown_labels: UnknownLabels = "stop"
    batch: BatchRequest | None = None


class SettingsRequest(RequestBody):
    precision: Precision | None = None
    check_share: Share | None = None
    double_share: Share | None = None
    rules: Name | None = Field(None, description="An upload. An empty name removes the rules.")


class UseRequest(RequestBody):
    version: Annotated[int, Field(ge=1, lt=2**31)]


def known_name(request: Request, name: str) -> str:
    workspace = project_of(request).workspace
    with workspace.lock:
        return taxonomy_named(workspace.database, name).name


@router.post("/taxonomies", status_code=202)
def add_taxonomy(request: Request, body: TaxonomyRequest, author: Supervisor) -> Job:
    project = project_of(request)
    check_name(body.name)
    uploads = {"taxonomy": body.upload, "rules": body.rules, "index": body.index}
    uploads = {setting: id for setting, id in uploads.items() if id}
    for id in filter(None, uploads.values()):
        upload_file(project.folder, id)
    settings = body.model_dump(include={"text", "label", "field", "precision", "unknown_labels"})
    if body.multi_label:
        settings["multi_label"] = True
    if body.best:
        if not find_spec("onnxruntime"):  # Now, and not once the code has been stored.
            raise InputError("The most accurate setting needs metatd's extra 'embeddings'.")
        settings["effort"] = "best"
    arguments = {
        "name": body.name,
        "uploads": uploads,
        "settings": settings | body.options.keywords(),
        "batch": body.batch and body.batch.arguments(request),
    }
    return project.scheduler.submit("add-taxonomy", f"Adding {body.name}", author, arguments)


@router.post("/batches", status_code=202)
def add_batch(request: Request, body: BatchRequest, author: Supervisor) -> Job:
    scheduler = project_of(request).scheduler
    return scheduler.submit("add-batch", f"Adding {body.name}", author, body.arguments(request))


@router.post("/batches/{batch}/remove", status_code=202)
def remove_batch(request: Request, batch: str, author: Supervisor) -> Job:
    project = project_of(request)
    with project.workspace.lock:
        name = batch_named(project.workspace.database, batch).name
    return project.scheduler.submit("remove-batch", f"Removing {name}", author, {"name": name})


@router.post("/taxonomies/{name}/remove", status_code=202)
def remove_taxonomy(request: Request, name: str, author: Supervisor) -> Job:
    name = known_name(request, name)
    scheduler = project_of(request).scheduler
    return scheduler.submit("remove-taxonomy", f"Removing {name}", author, {"name": name})


@router.post("/taxonomies/{name}/settings", status_code=202)
def change_settings(request: Request, name: str, body: SettingsRequest, author: Supervisor) -> Job:
    name = known_name(request, name)
    changes = body.model_dump(include=set(SettingsRequest.model_fields), exclude_none=True)
    arguments = {"name": name, "changes": changes}
    return project_of(request).scheduler.submit("change", f"Changing {name}", author, arguments)


@router.post("/taxonomies/{name}/train", status_code=202)
def train(request: Request, name: str, author: Supervisor) -> Job:
    project = project_of(request)
    with project.workspace.lock:
        taxonomy = taxonomy_named(project.workspace.database, name)
        latest = len(versions(project.workspace.database, taxonomy.number))
    arguments = {"name": taxonomy.name, "after_version": latest}
    return project.scheduler.submit("train", f"Training {taxonomy.name}", author, arguments)


@router.post("/taxonomies/{name}/use", status_code=202)
def use(request: Request, name: str, body: UseRequest, author: Supervisor) -> Job:
    project = project_of(request)
    with project.workspace.lock:
        taxonomy = taxonomy_named(project.workspace.database, name)
        version_numbered(project.workspace.database, taxonomy.number, body.version)
    title = f"Using version {body.version} of {taxonomy.name}"
    arguments = {"name": taxonomy.name, "version": body.version}
    return project.scheduler.submit("use", title, author, arguments)


@router.post("/jobs/{id}/cancel")
def cancel(request: Request, id: Number, _: Supervisor) -> Job:
    return project_of(request).scheduler.cancel(id)
