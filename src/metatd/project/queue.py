"""A project's queue as a review sees it. Its rows stay in the database until they are shown."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from metatd.core.ndarrays import Bools, Integers
from metatd.data.documents import Documents, Texts
from metatd.io.cells import column_key
from metatd.labels.corrections import DecidedRow
from metatd.model.pipeline import Pipeline
from metatd.project.database import ProjectDatabase
from metatd.project.findings import is_settled, stored_audit
from metatd.project.standing import REPEAT, SOURCES, UNDECIDED, Standing
from metatd.project.stored_cells import from_json
from metatd.project.versions import Version
from metatd.review.history import RowHistory
from metatd.review.queue import Labels, Queue, QueueRow, State, TextSearch
from metatd.review.session import ConflictError
from metatd.review.statistics import progress_figures
from metatd.storage.project_schema import MACHINE_SOURCES

_MOST_SIMILAR = 30  # Each is read from the database.


class ProjectQueue(Queue):
    ledger: ProjectDatabase

    def __init__(self, standing: Standing, in_use: Callable[[], tuple[Version, Pipeline]]) -> None:
        facts = standing.facts
        self.standing = standing
        self._in_use = in_use
        self.ledger = facts.batch.database
        self.batch = facts.number
        self.lease_scope = facts.number
        self.columns = facts.columns
        self.source_names = [*MACHINE_SOURCES, "person", "repeat", facts.given_source]
        self.keys = standing.rows.keys
        self.wordings = standing.rows.wordings
        self.states = standing.states
        self.is_check = standing.is_check
        self.shown = standing.labels
        self.label_sets = standing.label_sets
        self._document = lru_cache(maxsize=256)(self._read_document)
        self._search: TextSearch | None = None
        self._search_lock = threading.Lock()
        self.catch_up()

    def catch_up(self) -> None:
        self.standing.catch_up()
        if self.standing.coding is None:
            name = self.standing.facts.batch.name
            raise ConflictError(f"The rows of {name} have not been coded yet.")
        self.to_check = self.standing.to_check
        version, self.pipeline = self._in_use()
        self.model = version.name_in_ledger

    def note_entries(self, places: Sequence[int]) -> None:
        standing = self.standing
        for place in places:
            draw = standing.own[place].draw if place in standing.own else ""
            if not draw and standing.is_check[place]:
                draw = "check"
            elif not draw and self.states[place] == State.open:
                draw = "open" if standing.answers["is_drawn"][place] else ""
            wording = int(self.wordings[place])
            standing.outcomes.store(self.batch, place, wording, self.history(place), draw)

    def place_of(self, key: int) -> int | None:
        return self.standing.rows.place_of(key)

    def _read_document(self, place: int) -> Documents:
        [document] = self.standing.facts.batch.documents(self.columns, np.array([place]))
        return document

    def texts(self, place: int) -> Texts:
        return self.standing.facts.texts_of(self._document(place))

    def suggested(self, place: int) -> Labels:
        standing = self.standing
        return (
            standing.coding.label_sets[standing.answers["labels"][place]] if standing.coding else ()
        )

    def row(self, place: int) -> QueueRow:
        standing = self.standing
        rows = standing.rows
        document = self._document(place)
        texts = document.require_texts("A review")
        row = document.rows[0]
        content = DecidedRow(
            id=document.ids[0] if document.ids else str(row),
            texts=tuple(column[0] for column in texts.columns),
            labels=(),
            origin=document.origin,
            row=row,
            fields={name: str(texts.extra_column(name)[0]) for name in self.columns.field},
        )
        answer = standing.answers[place]
        is_machines = standing.sources[place] <= UNDECIDED
        others = self.alike(place)
        others = others[others != place]
        sources = standing.sources[others]
        return QueueRow(
            key=int(self.keys[place]),
            content=content,
            repeats=1 + int(np.count_nonzero((sources <= UNDECIDED) | (sources == REPEAT))),
            labels=self.label_sets.sets[standing.labels[place]],
            source=SOURCES[answer["source"] if is_machines else standing.sources[place]],
            score=float(answer["score"]) if is_machines else None,
            suggested=self.suggested(place),
            choices=rows.label_sets[rows.choices[place]] if rows.needs_person[place] else (),
        )

    def is_questioned(self, place: int) -> bool:
        audit = stored_audit(self.ledger, self.standing.facts.taxonomy.number)
        return any(
            not is_settled(finding, self.standing.outcomes)
            for finding in (audit["findings"] if audit else ())
            if (finding["queue"], finding["place"]) == (self.batch, place)
        )

    def history(self, place: int) -> RowHistory:
        key = int(self.keys[place])
        return RowHistory.of(self.ledger.entries_where("batch = ? AND key = ?", self.batch, key))

    def is_double(self, place: int) -> bool:
        """It is drawn by a hash of the text, so identical rows are drawn together."""
        is_drawn = self.wordings[place] % 2**21 / 2**21 < self.standing.settings.double_share
        return bool(is_drawn and not self.is_check[place])

    def first_in_line(self, waiting: Bools) -> int | None:
        standing = self.standing
        turns = np.where(waiting & ~standing.awaits_other_row, standing.turns, np.float32(np.inf))
        first = int(turns.argmin())
        return first if np.isfinite(turns[first]) else None

    def alike(self, place: int) -> Integers:
        if self.standing.rows.is_blank[place]:
            return np.array([place])
        return self.standing.rows.with_wording(int(self.wordings[place]))

    def copies_of(self, place: int) -> Integers:
        """A decision answers identical rows without them."""
        return np.array([place])

    def skipped_by(self, reviewer: str) -> Iterator[int]:
        for place in self.standing.skipped.get(column_key(reviewer), ()):
            if self.states[place] <= State.disputed:
                yield place
                yield from self.alike(place).tolist()

    def coded_blind_by(self, reviewer: str) -> Iterable[int]:
        return self.standing.coded_blind.get(column_key(reviewer), ())

    def places_in(self, step: int) -> list[int]:
        entries = self.ledger.entries_where("step = ?", step)
        places = (self.place_of(entry.key) for entry in entries if entry.batch == self.batch)
        return [place for place in places if place is not None]

    def decided_as(self, id: str, place: int, most: int) -> list[tuple[str, str]]:
        outcomes = self.standing.outcomes
        latest = islice(reversed(outcomes.by_class.get(id, ())), min(most, _MOST_SIMILAR))
        own = self.standing.own.get(place)
        numbers = [one.entry for one in latest if one is not own and outcomes.is_current(one)]
        query = (
            f"SELECT texts, reviewer FROM entries WHERE number IN ({', '.join('?' * len(numbers))})"
        )
        rows = self.ledger.rows(query, *numbers)
        return [(" ".join(from_json(texts)), reviewer) for texts, reviewer in rows]

    def has_source(self, source: str) -> Bools:
        standing = self.standing
        number = [*SOURCES, source].index(source)
        is_open = standing.sources == UNDECIDED
        return np.asarray(np.where(is_open, standing.answers["source"], standing.sources) == number)

    def text_search(self) -> TextSearch:
        with self._search_lock:
            if self._search is None:
                with closing(ProjectDatabase(self.ledger.folder)) as database:
                    batch = replace(self.standing.facts.batch, database=database)
                    self._search = TextSearch(
                        f"{id} {text}"
                        for part in batch.documents(self.columns)
                        for id, text in zip(part.ids or part.rows, part.joined_texts(), strict=True)
                    )
            return self._search

    def progress(self, reviewer: str) -> dict[str, Any]:
        standing = self.standing
        return progress_figures(
            counts={one.name: int(np.count_nonzero(self.states == one.value)) for one in State},
            reviewer=reviewer,
            throughput=standing.outcomes.throughput,
            agreement=standing.agreement,
            reports=standing.reports(),
            promised=standing.coding.precision if standing.coding else None,
        )
