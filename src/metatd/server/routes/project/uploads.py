"""Taking a file, and showing what is in it."""

import threading
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from metatd.data.taxonomy import Taxonomy
from metatd.project.database import open_database
from metatd.project.previews.code_lists import (
    Branch,
    CodeListPreview,
    branch_of,
    preview_code_list,
    read_code_list,
)
from metatd.project.previews.isolation import in_own_process
from metatd.project.previews.tables import TablePreview, preview_table
from metatd.project.taxonomies import taxonomies as project_taxonomies
from metatd.project.uploads import Draft, Upload, upload_file
from metatd.project.workspace import Workspace
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.paths import UPLOADS
from metatd.server.routes.common import RequestBody
from metatd.server.routes.project.common import Supervisor, project_of

Name = Annotated[str, Field(max_length=1000)]

_CODE_LISTS_KEPT = 4


class CodeListOptions(RequestBody):
    """How to read a code list, by `train`'s keywords."""

    model_config = ConfigDict(extra="forbid")

    taxonomy_layout: Name = ""
    taxonomy_id: Name = ""
    taxonomy_parent: Name = ""
    taxonomy_name: Name = ""
    taxonomy_level: list[Name] = Field(default=[], max_length=100)
    taxonomy_language: Name = ""
    taxonomy_sheet: Name = ""
    taxonomy_encoding: Name = ""
    break_cycles: bool = False

    def keywords(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class CodeListRequest(RequestBody):
    options: CodeListOptions = CodeListOptions()


class TreeRequest(CodeListRequest):
    parent: str | None = None


class UploadedCodeList(CodeListRequest):
    upload: Name


class TableRequest(RequestBody):
    sheet: Name = ""
    encoding: Name = ""
    taxonomy: UploadedCodeList | None = None


class Uploaded(BaseModel):
    upload: str
    name: str
    bytes: int


class _RecentCodeLists:
    """The last few that were read, since each click in a tree asks again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[tuple[Upload, str], Taxonomy] = {}

    def keep(self, upload: Upload, options: CodeListOptions, taxonomy: Taxonomy) -> None:
        with self._lock:
            self._kept[upload, options.model_dump_json()] = taxonomy
            if len(self._kept) > _CODE_LISTS_KEPT:
                del self._kept[next(iter(self._kept))]

    def read(self, upload: Upload, options: CodeListOptions) -> Taxonomy:
        taxonomy = self._kept.get((upload, options.model_dump_json()))
        if taxonomy is None:
            taxonomy = in_own_process(read_code_list, upload, options.keywords())
            self.keep(upload, options, taxonomy)
        return taxonomy


_recent = _RecentCodeLists()

router = APIRouter(prefix=UPLOADS, responses=ERROR_RESPONSES)


@router.post("")
async def upload(
    request: Request, _: Supervisor, name: Annotated[str, Query(max_length=2000)]
) -> Uploaded:
    """Takes a file as application/octet-stream. It is on disk before this answers."""
    with Draft(project_of(request).folder, name) as draft:
        async for piece in request.stream():
            await run_in_threadpool(draft.write, piece)
        await run_in_threadpool(draft.finish)
    return Uploaded(upload=draft.id, name=draft.name, bytes=draft.size)


@router.post("/{id}/taxonomy")
def readings(request: Request, id: str, body: CodeListRequest, _: Supervisor) -> CodeListPreview:
    """The ways to read the file as a code list."""
    upload = upload_file(project_of(request).folder, id)
    preview, taxonomy = in_own_process(preview_code_list, upload, body.options.keywords())
    if taxonomy is not None:
        _recent.keep(upload, body.options, taxonomy)
    return preview


@router.post("/{id}/tree")
def tree(request: Request, id: str, body: TreeRequest, _: Supervisor) -> Branch:
    """The classes under one class of that code list, or at its top."""
    upload = upload_file(project_of(request).folder, id)
    return branch_of(_recent.read(upload, body.options), body.parent)


@router.post("/{id}/table")
def table(request: Request, id: str, body: TableRequest, _: Supervisor) -> TablePreview:
    """The file's first rows, with guesses of what its columns hold."""
    folder = project_of(request).folder
    upload = upload_file(folder, id)
    taxonomies, known_texts = _codes_of(project_of(request).workspace)
    if body.taxonomy:
        code_list = upload_file(folder, body.taxonomy.upload)
        taxonomies[""] = _recent.read(code_list, body.taxonomy.options)
    sheet = body.sheet or None
    encoding = body.encoding or None
    return in_own_process(preview_table, upload.path, sheet, encoding, taxonomies, known_texts)


def _codes_of(workspace: Workspace) -> tuple[dict[str, Taxonomy], list[tuple[str, ...]]]:
    """Each code's classes, and the text columns that have been used, the latest first."""
    with workspace.lock:
        codes = project_taxonomies(workspace.database)
        columns = [queue.columns for queue in reversed(workspace.queues())]
    columns += [code.columns for code in codes]
    # A long list takes a while to read, and the reviewers must not wait for that.
    with closing(open_database(workspace.folder)) as database:
        classes = {code.name: replace(code, database=database).classes() for code in codes}
    return classes, list(dict.fromkeys(one.text for one in columns))
