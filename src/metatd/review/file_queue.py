"""The queue of `serve --review`: a file's rows, with the states that a ledger gives them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metatd.core.messages import get_logger, plural
from metatd.core.ndarrays import Bools, Integers
from metatd.data.documents import Texts
from metatd.io.cells import column_key
from metatd.io.documents.reading import ReadOptions
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.review.copies import Copies
from metatd.review.decisions import Decisions, batches_of, refuse_doubtful_batch
from metatd.review.file_rows import FileRows, QueueSettings
from metatd.review.history import RowHistory
from metatd.review.implied_precision import implied_precision
from metatd.review.ledger import Action, Batch, BatchKind, Ledger
from metatd.review.queue import LabelSets, Queue, QueueRow, State, TextSearch
from metatd.review.queue_file import open_queue_file
from metatd.review.spot_checks import SpotChecks
from metatd.review.statistics import Agreement, Throughput, progress_figures
from metatd.storage.code_list import CodeList

log = get_logger(__name__)


def open_file_queue(
    source: Any,
    reading: ReadOptions,
    ledger: Ledger,
    pipeline: Pipeline,
    model: str,
    settings: QueueSettings,
    keys: Sequence[str] = (),
    rule_columns: Sequence[str] = (),
) -> "FileQueue":
    """`model` names the pipeline in the ledger. `keys` are more columns that tell rows apart."""
    code_list = CodeList.of_model(pipeline)
    known = [batch for batch in ledger.batches().values() if batch.kind != BatchKind.LEARN]
    related = {other for other in {b.code_list for b in known} if other.is_related_to(code_list)}
    earlier_columns = [batch.columns for batch in reversed(known) if batch.code_list in related]
    file = open_queue_file(source, reading, earlier_columns, settings.batch)
    refuse_doubtful_batch(file, ledger, code_list)
    for key in keys:
        file.table.require(key, "--key")

    # Rows that an earlier review of this batch told apart stay apart.
    earlier = batches_of(file, ledger)
    named = [*pipeline.training.columns.field, *keys, *filter(file.has, rule_columns)]
    for batch in reversed(earlier.values()):
        if batch.code_list in related:
            if file.id_column is None and file.has(batch.columns.id):
                file.id_column = batch.columns.id
            named += filter(file.has, filter(None, [batch.columns.id, *batch.columns.field]))
    columns = file.key_columns(named)

    rows = FileRows(file, columns, code_list, Predictor(pipeline, PredictOptions()), settings)
    batch = Batch(
        name=file.name,
        kind=file.kind,
        code_list=code_list,
        columns=columns,
        keys=np.sort(rows.keys),
        answers=file.hash_of_answers(),
        continues=tuple(earlier),
    )
    return FileQueue(rows, ledger, batch, pipeline, model, settings)


class FileQueue(Queue):
    """Other servers may share its ledger."""

    lease_scope = 0  # They may know the same rows as another batch.

    def __init__(
        self,
        rows: FileRows,
        ledger: Ledger,
        batch: Batch,
        pipeline: Pipeline,
        model: str,
        settings: QueueSettings,
    ) -> None:
        self.rows = rows
        self.keys = rows.keys
        self.columns = rows.columns
        self.is_audit = rows.is_audit
        self.source_names = [*rows.source_names, "person"]
        self.ledger = ledger
        self.pipeline = pipeline
        self.code_list = batch.code_list
        self.model = model
        with ledger.writing():
            self.batch = ledger.add_batch(batch)
        self._decisions = Decisions(rows.file, ledger, batch.code_list, rows.file_rows)
        self._throughput = Throughput()
        self._agreement = Agreement()
        self._checks = SpotChecks(rows.file, ledger, batch.code_list, self._decisions)
        searched = zip(rows.ids, rows.texts.joined(), strict=True)
        self._search = TextSearch(f"{id} {text}" for id, text in searched)

        # The spot checks change these three.
        self._is_for_review = rows.is_doubtful
        self.to_check = np.zeros(0, np.int64)
        self.is_check = np.zeros(len(rows), bool)
        self._first_states = self._states_before_decisions()
        self.states = self._first_states.copy()
        self._is_touched = np.zeros(len(rows), bool)  # Whether its state comes from the ledger.
        self._copies = Copies(rows, rows.is_doubtful)
        self.wordings = self._copies.wordings
        # By reviewer: the rows that they skipped, in order, and those that they coded blind.
        self._skipped: defaultdict[str, dict[int, None]] = defaultdict(dict)
        self._coded_blind: defaultdict[str, set[int]] = defaultdict(set)
        self._places_by_step: defaultdict[int, list[int]] = defaultdict(list)
        self._decided_as: defaultdict[str, list[int]] = defaultdict(list)  # Some may have changed.

        self.label_sets = LabelSets(rows.label_sets)
        self._suggested_sets = rows.answers
        self.shown = rows.answers.copy()

        implied = implied_precision(rows, pipeline) if settings.precision is None else None
        with ledger.writing():
            self.catch_up()
            self._checks.begin(self.batch, settings.precision, implied, settings.check_share)
        self.catch_up()
        # What the page gives as promised, even if no spot checks are drawn.
        self._promised = settings.precision or implied
        self._log_start()

    def _log_start(self) -> None:
        rows = int(np.count_nonzero(self.states <= State.decided))
        done = int(np.count_nonzero(self.states == State.decided))
        log.info(f"The queue has {plural(rows, 'row')} to review, with {done:,} done.")
        if len(self.to_check):
            precision = self._checks.precision
            if precision is None:
                aim = "measure the automatic rows. With --precision they would test them too"
            else:
                aim = f"test the automatic rows against a precision of {precision:g}"
            log.info(f"Spot checks come first, and {aim}.")
        for report in self._checks.reports():
            if report.returned:
                log.warning(report.text)
        if reopened := sum(history.is_reopened for history in self._decisions.histories.values()):
            log.warning(
                f"Reopened {plural(reopened, 'row')} whose decision no longer holds, as when its "
                "class is gone from the code list or its code means something else."
            )

    def catch_up(self) -> None:
        changed: dict[tuple[int, str], None] = {}
        for entry, rows in self._decisions.catch_up():
            self._throughput.add(entry)
            for place in self.rows.file_rows.searchsorted(rows).tolist():
                self._places_by_step[entry.step].append(place)
                changed[place, column_key(entry.reviewer)] = None
        for place, reviewer in changed:
            self._update_reviewer(place, reviewer)
            self._update_row(place)
        if self._checks.catch_up(self.rows.file_rows[[place for place, _ in changed]].tolist()):
            self._follow_checks()

    def _follow_checks(self) -> None:
        rows = self.rows
        checks = self._checks
        is_returned = checks.is_returned[rows.file_rows]
        self._is_for_review = rows.is_doubtful & ~checks.is_admitted[rows.file_rows] | is_returned
        wanted_keys = rows.file.keys(rows.columns)[checks.wanted].tolist()
        self.to_check = np.array([rows.places[key] for key in wanted_keys], np.int64)
        self.is_check[:] = False
        self.is_check[self.to_check] = True
        self._first_states = self._states_before_decisions()
        self.states = np.where(self._is_touched, self.states, self._first_states)
        if (is_returned & ~self._copies.among).any():
            self._copies = Copies(rows, rows.is_doubtful | rows.is_auto)
            self.wordings = self._copies.wordings

    def _states_before_decisions(self) -> NDArray[np.int8]:
        rows = self.rows
        conditions = [self._is_for_review | self.is_check, rows.is_auto | rows.is_doubtful]
        return np.select(conditions, [State.open, State.auto], State.uncodable).astype(np.int8)

    def _update_reviewer(self, place: int, reviewer: str) -> None:
        history = self.history(place)
        actions = [e.action for e in history.entries if column_key(e.reviewer) == reviewer]
        self._skipped[reviewer].pop(place, None)
        if actions[-1:] == [Action.SKIP]:
            self._skipped[reviewer][place] = None
        if history.coding_by(reviewer):
            self._coded_blind[reviewer].add(place)
        else:
            self._coded_blind[reviewer].discard(place)

    def _update_row(self, place: int) -> None:
        history = self.history(place)
        self.shown[place] = self._suggested_sets[place]
        self._is_touched[place] = True
        if final := history.final:
            self.states[place] = State.decided
            self.shown[place] = self.label_sets.number(final.labels)
            for id in final.labels:
                self._decided_as[id].append(place)
        elif history.is_disputed:
            self.states[place] = State.disputed
        elif history.awaits_second_coder:
            self.states[place] = State.half_done
        elif history.is_reopened:
            self.states[place] = State.open
        else:
            self.states[place] = self._first_states[place]
            self._is_touched[place] = False

        self._agreement.set(place, history.blind_pair)

    def place_of(self, key: int) -> int | None:
        return self.rows.places.get(key)

    def row(self, place: int) -> QueueRow:
        rows = self.rows
        score = rows.scores[place]
        return QueueRow(
            key=int(rows.keys[place]),
            content=rows.content(place),
            repeats=int(rows.repeats[place]),
            labels=rows.suggested(place),
            source=rows.source_names[rows.sources[place]],
            score=None if rows.is_audit or np.isnan(score) else float(score),
            suggested=rows.suggested(place),
            given=rows.given[place],
            choices=rows.choices[place],
        )

    def texts(self, place: int) -> Texts:
        return self.rows.texts.slice_rows(place, place + 1)

    def history(self, place: int) -> RowHistory:
        return self._decisions.histories.get(int(self.rows.file_rows[place])) or RowHistory()

    def is_double(self, place: int) -> bool:
        return bool(self.rows.is_double[place] and self._is_for_review[place])

    def first_in_line(self, waiting: Bools) -> int | None:
        in_line = waiting[self.rows.order]
        return int(self.rows.order[in_line.argmax()]) if in_line.any() else None

    def alike(self, place: int) -> Integers:
        """A check stands by itself."""
        if self.is_check[place] or self.states[place] > State.decided:
            return np.array([place], np.int32)
        copies = self._copies.of(place)
        return copies[~self.is_check[copies]]

    def skipped_by(self, reviewer: str) -> Iterable[int]:
        return self._skipped.get(column_key(reviewer), ())

    def coded_blind_by(self, reviewer: str) -> Iterable[int]:
        return self._coded_blind.get(column_key(reviewer), ())

    def places_in(self, step: int) -> list[int]:
        return self._places_by_step.get(step, [])

    def decided_as(self, id: str, place: int, most: int) -> list[tuple[str, str]]:
        found = []
        for other in islice(reversed(self._decided_as.get(id, ())), most):
            decision = self.history(other).final
            if other != place and decision and id in decision.labels:
                found.append((" ".join(self.rows.content(other).texts), decision.reviewer))
        return found

    def has_source(self, source: str) -> Bools:
        is_decided: Bools = self.states == State.decided
        if source == "person":
            return is_decided
        number = [*self.rows.source_names, source].index(source)
        return np.asarray((self.rows.sources == number) & ~is_decided)

    def text_search(self) -> TextSearch:
        return self._search

    def progress(self, reviewer: str) -> dict[str, Any]:
        states = [state for state in State if state != State.given]
        return progress_figures(
            counts={one.name: int(np.count_nonzero(self.states == one.value)) for one in states},
            reviewer=reviewer,
            throughput=self._throughput,
            agreement=self._agreement,
            reports=self._checks.reports(),
            promised=self._checks.precision or self._promised,
        )
