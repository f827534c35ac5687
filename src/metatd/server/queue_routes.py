"""The routes of the review workbench. They know a row by its key, never by its place."""

import shutil
import tempfile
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
from metatd.labels.matcher import LabelMatcher
from metatd.review.ledger import Entry
from metatd.review.merging import merge
from metatd.review.session import Choice, ReviewSession, State
from metatd.server.access import reviewer_of
from metatd.server.catalogue import Catalogue
from metatd.server.queue_schemas import (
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
from metatd.server.refusals import ERRORS, Error
from metatd.server.schemas import Named
from metatd.server.suggesting import Suggester

_WORDINGS_SHOWN = 8
_IDS_SHOWN = 10
Short = Annotated[str, Query(max_length=200)]


class Views:
    """Rows as one reviewer may see them. Use it within `ReviewSession.current`."""

    def __init__(
        self, session: ReviewSession, catalogue: Catalogue, promised: float | None
    ) -> None:
        self._session, self._queue, self._suggester = (
            session,
            session.queue,
            Suggester(session, catalogue),
        )
        record, scores = (
            session.pipeline.held_out,
            session.queue.scores[session.queue.is_auto_by_model],
        )
        if (
            promised is None
            and record
            and not record.counts_copies
            and len(scores)
            and not np.isnan(scores).any()
        ):
            promised = record.supported_from(float(scores.min()) - 1e-6) or None
        self._promised = promised

    def named(self, ids: tuple[str, ...]) -> list[Named]:
        taxonomy = self._session.pipeline.taxonomy  # A decision may be older than the model's.
        return [Named(id=id, name=taxonomy.name(id) if id in taxonomy else "") for id in ids]

    def _named_as_decided(self, entry: Entry) -> list[Named]:
        """The code may have another name by now."""
        code_list = self._session.ledger.batches()[entry.batch].code_list
        return [Named(id=id, name=code_list.name(id)) for id in entry.labels]

    def progress(self, reviewer: str) -> Progress:
        columns = self._queue.columns
        return Progress(
            reviewer=reviewer,
            columns=[*columns.text, *columns.field],
            sources=[*self._queue.source_names, "person"],
            promised=self._promised,
            **self._session.progress(reviewer),
        )

    def _seen(self, place: int) -> dict[str, Any]:
        return {
            "key": f"{self._queue.keys[place]:016x}",
            "seen": self._session.history(place).latest,
        }

    def _decision_shown(self, place: int, reviewer: str) -> Entry | None:
        """Of a row that awaits its second coder, a reviewer sees only their own coding."""
        history = self._session.history(place)
        return history.coding_by(reviewer) if history.awaits_second_coder else history.final

    def listed(self, place: int, reviewer: str, whole: bool = False) -> ListedRow:
        session, queue = self._session, self._queue
        row = queue.row(place)
        final = self._decision_shown(place, reviewer)
        blind = session.hides_machine(place)
        cells, score = [*row.texts, *row.fields.values()], queue.scores[place]
        return ListedRow(
            **self._seen(place),
            row=row.row,
            id=row.id,
            repeats=int(queue.repeats[place]),
            cells=cells if whole else list(map(excerpt, cells)),
            status=State(session.states[place]).name,
            source="person" if final else queue.source_names[queue.sources[place]],
            labels=self.named(final.labels if final else () if blind else queue.suggested(place)),
            score=None if final or blind or np.isnan(score) or queue.is_audit else score,
            decided_by=final.reviewer if final else "",
        )

    def turn(self, place: int | None, reviewer: str) -> Turn:
        if place is None:
            return Turn(progress=self.progress(reviewer), current=None)
        session, hidden = self._session, self._session.hides_others(place)
        entries = (
            e for e in session.history(place).entries if e.reviewer == reviewer or not hidden
        )
        given = self._queue.given[place]
        current = OpenRow(
            **dict(self.listed(place, reviewer, whole=True)),
            blind="check" if session.hides_machine(place) else "double" if hidden else None,
            given=self.named(given)
            if session.queue.is_audit
            else [Named(id=id, name="") for id in given],
            suggestions=self._suggester.offers(place),
            copies=self._copies(place, reviewer),
            history=[
                Said(
                    reviewer=e.reviewer,
                    at=e.at,
                    action=e.action,
                    labels=self._named_as_decided(e),
                    comment=e.comment,
                )
                for e in entries
            ],
        )
        return Turn(progress=self.progress(reviewer), current=current)

    def _copies(self, place: int, reviewer: str) -> list[Copies]:
        """Only as many wordings as the page shows, so that none is decided unseen."""
        session = self._session
        queue = self._queue
        copies = queue.copies(place)
        others = copies[copies != place]
        if not len(others):
            return []
        decision = self._decision_shown(place, reviewer)
        if decision:  # A second thought must reach the rows that the first one did.
            together = [
                other
                for other in session.places_in(decision.step)
                if (shown := self._decision_shown(other, reviewer)) and shown.step == decision.step
            ]
            others = others[np.isin(others, together)]
        elif session.states[place] == State.disputed:
            return []  # Each dispute has codings of its own to look at.
        else:
            others = others[session.open_to(reviewer)[others]]

        wordings = queue.wordings[others]
        shown_wordings = dict.fromkeys([queue.wordings[place], *wordings[:MOST_ROWS].tolist()])
        room = MOST_ROWS - 1
        found = []
        for wording in list(shown_wordings)[: _WORDINGS_SHOWN + 1]:
            if rows := others[wordings == wording][:room].tolist():
                room -= len(rows)
                first = self.listed(rows[0], reviewer)
                found.append(
                    Copies(
                        text=excerpt(" ".join(queue.row(rows[0]).texts)),
                        identical=bool(wording == queue.wordings[place]),
                        labels=first.labels,
                        ids=[queue.ids[row] for row in rows[:_IDS_SHOWN] if queue.ids[row]],
                        count=int(queue.repeats[rows].sum()),
                        rows=[Seen(**self._seen(row)) for row in rows],
                    )
                )
        return found


def queue_routes(session: ReviewSession, views: Views) -> APIRouter:
    routes, queue = APIRouter(prefix="/queue", responses=ERRORS), session.queue
    matcher = LabelMatcher(session.pipeline.taxonomy)

    def named_reviewer(request: Request, given: str) -> str:
        if not (name := reviewer_of(request.scope, given)):
            raise InputError("Give the reviewer's name.")
        return name

    @routes.get("")
    def progress(request: Request, reviewer: Short = "") -> Progress:
        """How the review is going."""
        with session.current():
            return views.progress(reviewer_of(request.scope, reviewer))

    @routes.post("/next")
    def next_row(request: Request, body: Asking) -> Turn:
        """Hands the reviewer a row, which others do not get for the next ten minutes."""
        reviewer = named_reviewer(request, body.reviewer)
        with session.current():
            return views.turn(session.hand_out(reviewer, body.disputes), reviewer)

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
        with session.current():
            found = session.find(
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
        with session.current():
            return views.turn(session.place_of(int(key, 16)), reviewer_of(request.scope, reviewer))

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
                batch=session.skip([int(row.key, 16) for row in body.rows], reviewer, comment),
                left=0,
            )
        choices = []
        for row in body.rows:
            labels = tuple(dict.fromkeys(body.labels if row.labels is None else row.labels))
            if bool(labels) != (body.action == "label"):
                raise InputError("A row needs a label, or else the action uncodable or skip.")
            choices.append(Choice(int(row.key, 16), labels, row.seen))
        batch, left = session.decide(choices, reviewer, comment)
        return Decided(batch=batch, left=left)

    @routes.post("/undo")
    def undo(request: Request, body: Undoing) -> Undone:
        """Takes back one of the reviewer's own batches, by adding to the ledger."""
        keys = session.undo(body.batch, named_reviewer(request, body.reviewer))
        return Undone(keys=[f"{key:016x}" for key in keys])

    @routes.get("/finished", response_class=FileResponse)
    def download(
        format: Literal["csv", "xlsx", "parquet", "jsonl"] = "csv", accept_rest: bool = False
    ) -> FileResponse:
        """What `metatd merge` would write now."""
        if not Path(queue.file.source).exists():
            raise InputError("The queue's file cannot be read again. Use metatd merge.")
        folder = tempfile.mkdtemp()
        try:
            reading = replace(queue.file.reading, columns=queue.columns.replace(field=()))
            sheet = merge(
                queue.file.source, reading, session.ledger.path, session.code_list, accept_rest
            )
            write_table(path := Path(folder, f"finished.{format}"), sheet)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return FileResponse(
            path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder)
        )

    return routes
