"""Builds the responses that show the queue's rows, with only what each reviewer may see."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from metatd.data.documents import excerpt
from metatd.review.ledger import Entry
from metatd.review.queue import State
from metatd.review.session import ReviewSession
from metatd.server.routes.review.schemas import (
    MAX_ROWS,
    DuplicateGroup,
    HistoryEntry,
    ListedRow,
    NextRowResponse,
    Progress,
    RowDetail,
    RowVersion,
    format_key,
)
from metatd.server.routes.review.suggestions import SuggestionBuilder
from metatd.server.search import ClassRef, TaxonomySearch

_OTHER_WORDINGS_SHOWN = 8
_IDS_SHOWN = 10


class RowPresenter:
    """Call its methods within `ReviewSession.current`. A `position` is a row's in the queue."""

    def __init__(self, session: ReviewSession, search: TaxonomySearch) -> None:
        self._session = session
        self._queue = session.queue
        self._language = search.language
        self._suggestions = SuggestionBuilder(session, search)

    def progress(self, reviewer: str) -> Progress:
        columns = self._queue.columns
        return Progress(
            reviewer=reviewer,
            columns=[*columns.text, *columns.field],
            sources=list(self._queue.source_names),
            **self._queue.progress(reviewer),
        )

    def row_response(self, position: int | None, reviewer: str) -> NextRowResponse:
        row = None if position is None else self._row_detail(position, reviewer)
        return NextRowResponse(progress=self.progress(reviewer), current=row)

    def listed_row(self, position: int, reviewer: str, full_text: bool = False) -> ListedRow:
        row = self._queue.row(position)
        cells = [*row.content.texts, *row.content.fields.values()]
        decision = self._visible_decision(position, reviewer)

        labels: tuple[str, ...] = ()
        score = None
        if decision:
            labels = decision.labels
        elif not self._session.hides_machine(position):
            labels = row.labels
            score = row.score

        return ListedRow(
            key=format_key(row.key),
            seen=self._queue.history(position).latest,
            row=row.content.row,
            id=row.content.id,
            repeats=row.repeats,
            cells=cells if full_text else [excerpt(cell) for cell in cells],
            status=State(self._queue.states[position]).name,
            source="person" if decision else row.source,
            labels=self._class_refs(labels),
            score=score,
            decided_by=decision.reviewer if decision else "",
        )

    def _row_detail(self, position: int, reviewer: str) -> RowDetail:
        hides_others = self._session.hides_others(position)
        blind: Literal["check", "double"] | None = None
        if self._session.hides_machine(position):
            blind = "check"
        elif hides_others:
            blind = "double"

        given_ids = self._queue.row(position).given
        if self._queue.is_audit:
            given = self._class_refs(given_ids)
        else:  # They are codes of the old edition, which the model cannot name.
            given = [ClassRef(id=id, name="") for id in given_ids]

        return RowDetail(
            **dict(self.listed_row(position, reviewer, full_text=True)),
            blind=blind,
            given=given,
            suggestions=self._suggestions.for_row(position),
            copies=self._duplicate_groups(position, reviewer),
            history=[
                self._history_entry(entry)
                for entry in self._queue.history(position).entries
                if entry.reviewer == reviewer or not hides_others
            ],
        )

    def _class_refs(self, ids: tuple[str, ...]) -> list[ClassRef]:
        """A decision may be older than the model, and name a class that it lacks."""
        taxonomy = self._queue.pipeline.taxonomy.in_language(self._language)
        return [ClassRef(id=id, name=taxonomy.name(id) if id in taxonomy else "") for id in ids]

    def _history_entry(self, entry: Entry) -> HistoryEntry:
        """Its classes have the names that they had when it was decided."""
        code_list = self._queue.ledger.batches()[entry.batch].code_list
        taxonomy = self._queue.pipeline.taxonomy
        labels = [
            ClassRef(id=id, name=taxonomy.translate(id, code_list.name(id), self._language))
            for id in entry.labels
        ]
        return HistoryEntry(
            reviewer=entry.reviewer,
            at=entry.at,
            action=entry.action,
            labels=labels,
            comment=entry.comment,
        )

    def _visible_decision(self, position: int, reviewer: str) -> Entry | None:
        """While a row awaits its second coder, only the first coder sees the first coding."""
        history = self._queue.history(position)
        return history.coding_by(reviewer) if history.awaits_second_coder else history.final

    def _row_version(self, position: int) -> RowVersion:
        key = format_key(self._queue.keys[position])
        return RowVersion(key=key, seen=self._queue.history(position).latest)

    def _duplicate_groups(self, position: int, reviewer: str) -> list[DuplicateGroup]:
        """By wording. There are only as many as the page shows, so that none is decided unseen."""
        queue = self._queue
        duplicates = self._duplicates_to_decide(position, reviewer)
        row_wording = queue.wordings[position]
        wordings = queue.wordings[duplicates]
        distinct_wordings = list(dict.fromkeys([row_wording, *wordings[:MAX_ROWS].tolist()]))

        room = MAX_ROWS - 1  # The row itself is part of the decision.
        groups = []
        for wording in distinct_wordings[: 1 + _OTHER_WORDINGS_SHOWN]:
            members = duplicates[wordings == wording][:room].tolist()
            if not members:
                continue
            room -= len(members)
            rows = [queue.row(member) for member in members]
            groups.append(
                DuplicateGroup(
                    text=excerpt(" ".join(rows[0].content.texts)),
                    identical=bool(wording == row_wording),
                    labels=self.listed_row(members[0], reviewer).labels,
                    ids=[row.content.id for row in rows[:_IDS_SHOWN] if row.content.id],
                    count=sum(row.repeats for row in rows),
                    rows=[self._row_version(member) for member in members],
                )
            )
        return groups

    def _duplicates_to_decide(self, position: int, reviewer: str) -> NDArray[np.integer]:
        """The positions of the row's copies that a decision about it should also cover."""
        queue = self._queue
        copies = queue.copies_of(position)
        duplicates: NDArray[np.integer] = copies[copies != position]
        if not len(duplicates):
            return duplicates

        decision = self._visible_decision(position, reviewer)
        if decision:  # A changed decision must reach the rows that the first one did.
            decided_together = []
            for other in queue.places_in(decision.step):
                other_decision = self._visible_decision(other, reviewer)
                if other_decision and other_decision.step == decision.step:
                    decided_together.append(other)
            return duplicates[np.isin(duplicates, decided_together)]
        if queue.states[position] == State.disputed:
            return duplicates[:0]  # Each disputed row has different codings to look at.
        is_open = self._session.open_to(reviewer)
        return np.extract(is_open[duplicates], duplicates)
