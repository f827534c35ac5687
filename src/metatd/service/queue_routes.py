"""The routes of the review workbench. They know a row by its key, never by its place."""

import shutil
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query, Request
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from metatd.core.errors import InputError, check_choice
from metatd.data.documents import excerpt
from metatd.io.writers import write_table
from metatd.labelling.matcher import LabelMatcher
from metatd.office.desk import Choice, Desk, State
from metatd.office.ledger import Ledger
from metatd.office.merging import merged_sheet
from metatd.office.standing import Standing
from metatd.service.access import reviewer_of
from metatd.service.catalogue import Catalogue
from metatd.service.queue_schemas import (
    MOST_ROWS,
    Asking,
    Copies,
    Decided,
    Deciding,
    ListedRow,
    OpenRow,
    Progress,
    RowList,
    Said,
    Seen,
    Turn,
    Undoing,
    Undone,
)
from metatd.service.refusals import ERRORS, Error
from metatd.service.schemas import Named
from metatd.service.suggesting import Suggester

_WORDINGS_SHOWN = 8
Short = Annotated[str, Query(max_length=200)]


class Views:
    """Rows as one reviewer may see them. Use it within `Desk.current`."""

    def __init__(self, desk: Desk, catalogue: Catalogue, promised: float | None) -> None:
        self._desk, self._queue, self._suggester = desk, desk.queue, Suggester(desk, catalogue)
        record, scores = desk.pipeline.record, desk.queue.scores[desk.queue.is_models]
        if promised is None and record and len(scores) and not np.isnan(scores).any():
            promised = record.supported_from(float(scores.min()) - 1e-6) or None
        self._promised = promised

    def named(self, ids: tuple[str, ...]) -> list[Named]:
        taxonomy = self._desk.pipeline.taxonomy  # A decision may be older than the model's.
        return [Named(id=id, name=taxonomy.name(id) if id in taxonomy else "") for id in ids]

    def progress(self, reviewer: str) -> Progress:
        columns = self._queue.coded.columns
        return Progress(
            reviewer=reviewer,
            columns=[*columns.text, *columns.field],
            sources=[*self._queue.source_names, "person"],
            promised=self._promised,
            **self._desk.progress(reviewer),
        )

    def _seen(self, place: int) -> dict[str, Any]:
        return {"key": f"{self._queue.keys[place]:016x}", "seen": self._desk.history(place).latest}

    def listed(self, place: int, reviewer: str, whole: bool = False) -> ListedRow:
        desk, queue = self._desk, self._queue
        row, final, blind = queue.row(place), desk.history(place).final, desk.hides_machine(place)
        if final and desk.hides_others(place) and final.reviewer != reviewer:
            final = None
        cells, score = [*row.texts, *row.fields.values()], queue.scores[place]
        return ListedRow(
            **self._seen(place),
            row=row.row,
            id=row.id,
            cells=cells if whole else list(map(excerpt, cells)),
            status=State(desk.states[place]).name,
            source="person" if final else queue.source_names[queue.sources[place]],
            labels=self.named(final.labels if final else () if blind else queue.suggested(place)),
            score=None if final or blind or np.isnan(score) or queue.coded.is_audit else score,
            decided_by=final.reviewer if final else "",
        )

    def turn(self, place: int | None, reviewer: str) -> Turn:
        if place is None:
            return Turn(progress=self.progress(reviewer), current=None)
        desk, hidden = self._desk, self._desk.hides_others(place)
        entries = (e for e in desk.history(place).entries if e.reviewer == reviewer or not hidden)
        given = self._queue.given[place]
        current = OpenRow(
            **dict(self.listed(place, reviewer, whole=True)),
            blind="check" if desk.hides_machine(place) else "double" if hidden else None,
            given=self.named(given)
            if desk.queue.coded.is_audit
            else [Named(id=id, name="") for id in given],
            suggestions=self._suggester.offers(place),
            copies=self._copies(place, reviewer),
            history=[
                Said(
                    reviewer=e.reviewer,
                    at=e.at,
                    action=e.action,
                    labels=self.named(e.labels),
                    comment=e.comment,
                )
                for e in entries
            ],
        )
        return Turn(progress=self.progress(reviewer), current=current)

    def _copies(self, place: int, reviewer: str) -> list[Copies]:
        """Only as many wordings as the page shows, so that none is decided unseen."""
        queue, copies = self._queue, self._queue.copies(place)
        if len(copies) == 1:
            return []
        desk, others = self._desk, copies[copies != place]
        final = desk.history(place).final
        if final and (final.reviewer == reviewer or not desk.hides_others(place)):
            # A second thought must reach the rows that the first one did.
            together = [desk.queue.places.get(key) for key in desk.ledger.keys_in(final.batch)]
            others = np.intersect1d(
                others, [n for n in together if n is not None and desk.is_from(n, final.batch)]
            ).astype(np.int32)
        else:
            others = others[desk.open_to(reviewer)[others]]
        wordings, own = queue.wordings[others], queue.wordings[place]
        found, room = [], MOST_ROWS - 1
        for wording in list(dict.fromkeys([own, *wordings[:MOST_ROWS].tolist()]))[
            : _WORDINGS_SHOWN + 1
        ]:
            if rows := others[wordings == wording][:room].tolist():
                text, room = excerpt(" ".join(queue.row(rows[0]).texts)), room - len(rows)
                found.append(
                    Copies(
                        text=text,
                        identical=bool(wording == own),
                        rows=[Seen(**self._seen(n)) for n in rows],
                    )
                )
        return found


def queue_routes(desk: Desk, views: Views) -> APIRouter:
    routes, queue = APIRouter(prefix="/queue", responses=ERRORS), desk.queue
    matcher = LabelMatcher(desk.pipeline.taxonomy)

    def named_reviewer(request: Request, given: str) -> str:
        if not (name := reviewer_of(request.scope, given)):
            raise InputError("Give the reviewer's name.")
        return name

    @routes.get("")
    def progress(request: Request, reviewer: Short = "") -> Progress:
        """How the review is going."""
        with desk.current():
            return views.progress(reviewer_of(request.scope, reviewer))

    @routes.post("/next")
    def next_row(request: Request, body: Asking) -> Turn:
        """Hands the reviewer a row, which others do not get for the next ten minutes."""
        reviewer = named_reviewer(request, body.reviewer)
        with desk.current():
            waiting = desk.states == State.disputed if body.disputes else desk.open_to(reviewer)
            return views.turn(desk.hand_out(reviewer, waiting, queue.order), reviewer)

    @routes.get("/rows")
    def list_rows(
        request: Request,
        reviewer: Short = "",
        status: Short = "",
        class_id: Annotated[str, Query(alias="class", max_length=2000)] = "",
        source: Short = "",
        text: Short = "",
        offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
        limit: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 50,
    ) -> RowList:
        """The rows that pass the filters, in the file's order. A class stands for its subtree."""
        reviewer = reviewer_of(request.scope, reviewer)
        check_choice("status", status or "open", tuple(State.__members__))
        with desk.current():
            found = desk.find(
                status, class_id and (matcher.match(class_id) or class_id), source, text
            )
            rows = [
                views.listed(place, reviewer) for place in found[offset : offset + limit].tolist()
            ]
            return RowList(progress=views.progress(reviewer), found=len(found), rows=rows)

    @routes.get("/rows/{key}")
    def one_row(
        request: Request,
        key: Annotated[str, InPath(pattern="^[0-9a-f]{16}$")],
        reviewer: Short = "",
    ) -> Turn:
        """One row, with its suggestions, its copies and what has been said of it."""
        with desk.current():
            return views.turn(desk.place_of(int(key, 16)), reviewer_of(request.scope, reviewer))

    @routes.post(
        "/decisions",
        responses={
            409: {"model": Error, "description": "The first row is no longer as it was shown."}
        },
    )
    def decide(request: Request, body: Deciding) -> Decided:
        """Decides or skips rows. It is on disk before this answers."""
        reviewer, comment = named_reviewer(request, body.reviewer), body.comment.strip()
        if body.action == "skip":
            return Decided(
                batch=desk.skip([int(row.key, 16) for row in body.rows], reviewer, comment), left=0
            )
        choices = []
        for row in body.rows:
            labels = tuple(dict.fromkeys(body.labels if row.labels is None else row.labels))
            if bool(labels) != (body.action == "label"):
                raise InputError("A row needs a label, or else the action uncodable or skip.")
            choices.append(Choice(int(row.key, 16), labels, row.seen))
        batch, left = desk.decide(choices, reviewer, comment)
        return Decided(batch=batch, left=left)

    @routes.post("/undo")
    def undo(request: Request, body: Undoing) -> Undone:
        """Takes back one of the reviewer's own batches, by adding to the ledger."""
        keys = desk.undo(body.batch, named_reviewer(request, body.reviewer))
        return Undone(keys=[f"{key:016x}" for key in keys])

    @routes.get("/finished", response_class=FileResponse)
    def download(format: Literal["csv", "xlsx", "parquet", "jsonl"] = "csv") -> FileResponse:
        """What `metatd merge` would write now."""
        if not Path(queue.coded.source).exists():
            raise InputError("The queue's file cannot be read again. Use metatd merge.")
        folder = tempfile.mkdtemp()
        try:
            with closing(
                Ledger(desk.ledger.path)
            ) as ledger:  # Its own, so that reviewers can go on.
                sheet = merged_sheet(replace(queue.coded), Standing.of(ledger))
            write_table(path := Path(folder, f"finished.{format}"), sheet)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return FileResponse(
            path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder)
        )

    return routes
