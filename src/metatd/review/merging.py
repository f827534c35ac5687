"""The finished file: every row, with the label that a person or a safe answer gave it."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.data.columns import Columns
from metatd.io.cells import without_padding
from metatd.io.documents.reading import ReadOptions
from metatd.io.predictions_table import GIVEN_LABEL, finished_schema
from metatd.io.writers import OutputTable
from metatd.review.decisions import Decisions, batches_of, refuse_doubtful_batch
from metatd.review.history import RowHistory
from metatd.review.ledger import Action, Batch, BatchKind, Entry, Ledger
from metatd.review.predicted_rows import LabelCheck, PredictedRow
from metatd.review.queue_file import (
    NO_KEY,
    QueueFile,
    open_queue_file,
    text_columns_in,
    with_text_columns,
)
from metatd.review.spot_checks import SpotChecks
from metatd.storage.code_list import CodeList

log = get_logger(__name__)

_ENOUGH_TO_COMPARE = 5
_LEAST_AGREEMENT = 0.2
_NAME_THE_MODEL = "Name the model that it was coded with, by --model."
# Why a row is undecided, in the words of the summary.
_NOT_REVIEWED = ""
_DISPUTED = "since two reviewers disagree"
_HALF_DONE = "for want of a second coder"
_REOPENED = "since an earlier decision no longer holds"
_RETURNED = "since automatic rows failed their spot checks"
_NOT_IN_LIST = "since the code list lacks the file's label"


class _Final(NamedTuple):
    labels: tuple[str, ...] = ()
    source: str = ""
    reviewers: tuple[str, ...] = ()
    at: str = ""


def last_columns(ledger_path: FilePath) -> Columns:
    """Those of the ledger's newest batch, for a command that has no model to take them from."""
    with closing(Ledger(ledger_path)) as ledger:
        served = [b.columns for b in ledger.batches().values() if b.kind != BatchKind.LEARN]
    return served[-1].replace(field=()) if served else Columns()


@dataclass(frozen=True)
class ReviewedFile:
    """A coded file, with all that its ledger says of it."""

    file: QueueFile
    decisions: Decisions
    checks: SpotChecks
    code_list: CodeList | None
    names: dict[str, str]  # By class.

    def rows(self) -> Iterator[tuple[RowHistory, PredictedRow | None]]:
        """With the status that the spot checks leave. None if the code list lacks a label."""
        file = self.file
        check = self.code_list and LabelCheck(
            file.predictions, self.code_list, file.label_separator
        )
        no_history = RowHistory()
        for number, predicted in enumerate(file.predictions):
            row = check.checked(predicted) if check else predicted
            if row and self.checks.is_returned[number]:
                row = row._replace(status="review", reason=_RETURNED)
            elif row and self.checks.is_admitted[number]:
                row = row._replace(status="auto")
            yield self.decisions.histories.get(number, no_history), row


def merge(
    source: Any,
    reading: ReadOptions,
    ledger_path: FilePath,
    code_list: CodeList | None = None,
    accept_rest: bool = False,
    batch_name: str | None = None,
) -> OutputTable:
    reviewed = read_reviewed(source, reading, ledger_path, code_list, batch_name)
    for report in reviewed.checks.reports():
        log.log(logging.WARNING if report.returned else logging.INFO, report.text)
    finals = _finals(reviewed, accept_rest)
    return _sheet(reviewed.file, finals, reviewed.decisions, reviewed.names)


def read_reviewed(
    source: Any,
    reading: ReadOptions,
    ledger_path: FilePath,
    code_list: CodeList | None,
    batch_name: str | None,
) -> ReviewedFile:
    """`code_list` is that of the model, if one is named. Otherwise the ledger must show which."""
    with closing(Ledger(ledger_path)) as ledger:
        earlier = [batch.columns for batch in reversed(ledger.batches().values())]
        has_model = code_list is not None
        if not has_model:
            reading = _with_reviewed_text(source, reading, ledger, batch_name)
        file = open_queue_file(source, reading, earlier, batch_name)
        refuse_doubtful_batch(file, ledger, code_list)
        batches = batches_of(file, ledger)
        code_list = code_list or _code_list_of(file, list(batches.values()), ledger)
        decisions = Decisions(file, ledger, code_list, np.arange(len(file)))
        applied = decisions.catch_up()
        if code_list is None:
            lists = [batch.code_list for batch in batches.values()]
            _check_without_code_list(file, lists, applied)
        if not has_model:
            _check_same_question(file, batches.values(), applied)
        names = _names(code_list, ledger, applied)
        has_entries = bool(ledger.entries())
        checks = SpotChecks(file, ledger, code_list, decisions)
        checks.catch_up(list(decisions.histories))

    if has_entries and not applied:
        log.warning(
            f"No decision in {ledger_path} is about {file.table.origin}, as a batch under its code "
            "list. If it is part of an earlier batch, name that with --batch."
        )
    if lost := sum(history.final is not None for history in decisions.without_row.values()):
        log.warning(
            f"No row of {file.table.origin} fits {plural(lost, 'decision')} of its batch. Such a "
            "row has been left out, or its text or id has changed since."
        )
    return ReviewedFile(file, decisions, checks, code_list, names)


def _with_reviewed_text(
    source: Any, reading: ReadOptions, ledger: Ledger, batch_name: str | None
) -> ReadOptions:
    """A file may have several texts, each reviewed by itself. Its answers show which it is for."""
    layouts = [batch.columns for batch in reversed(ledger.batches().values())]
    readings = [with_text_columns(reading, x) for x in text_columns_in(source, reading, layouts)]
    if len(readings) < 2:
        return readings[0] if readings else reading
    reviewed = {}  # By reading: its newest batch.
    with_same_answers = {}
    for number, candidate in enumerate(readings):
        file = QueueFile(source, candidate, batch_name)
        answers = file.hash_of_answers()
        for batch_number, batch in batches_of(file, ledger).items():
            reviewed[number] = batch_number
            if batch.answers == answers:
                with_same_answers[number] = batch_number
    fitting = with_same_answers or reviewed
    if len(set(fitting.values())) > 1:
        raise InputError(
            "Several text columns of this file have been reviewed. Name the one that it was coded "
            "by with --text, or its model with --model."
        )
    return readings[min(fitting, default=0)]


def _check_same_question(
    file: QueueFile, batches: Iterable[Batch], applied: list[tuple[Entry, list[int]]]
) -> None:
    """A better model changes some answers. If hardly any agrees, they are for another column."""
    answers = file.hash_of_answers()
    if not file.has_answers or any(batch.answers == answers for batch in batches):
        return
    agreements = [
        set(map(without_padding, entry.labels + entry.suggested))
        >= set(map(without_padding, file.predictions[row].labels[:1]))
        for entry, rows in applied
        for row in rows
        if entry.labels and entry.suggested and file.kind == BatchKind.PREDICTIONS
    ]
    if len(agreements) >= _ENOUGH_TO_COMPARE and np.mean(agreements) < _LEAST_AGREEMENT:
        raise InputError(
            f"The answers in {file.table.origin} are quite unlike those that were reviewed, and "
            "may "
            f"be for another text column. {_NAME_THE_MODEL}"
        )


def _misfits(file: QueueFile, code_list: CodeList) -> ExampleCounter:
    check = LabelCheck(file.predictions, code_list, file.label_separator)
    misfits = ExampleCounter()
    for number, row in zip(file.documents.rows, file.predictions, strict=True):
        if check.checked(row) is None:
            name = f" ({quote(row.name)})" if row.name else ""
            misfits.add(f"{quote_list(row.named_labels or row.labels)}{name} in row {number}")
    return misfits


def _code_list_of(file: QueueFile, batches: list[Batch], ledger: Ledger) -> CodeList | None:
    """None if the ledger has no whole list for this file, as one from version 1 may not."""
    origin = file.table.origin
    if file.kind == BatchKind.MIGRATION and batches:
        batches = [batch for batch in batches if GIVEN_LABEL in batch.columns.field]
        if not batches:
            raise InputError(
                f"{origin} is in a new edition, and the ledger knows its rows only in the old one. "
                "Name the new edition's model with --model."
            )
    served = [batch for batch in batches if batch.code_list.is_complete]
    if batches and not served:
        return None
    if not served and file.has_answers:
        served = [batch for batch in ledger.batches().values() if batch.code_list.is_complete]
    if not served:
        return None

    misfits = {code_list: _misfits(file, code_list) for code_list in {b.code_list for b in served}}
    fitting = [batch for batch in served if not misfits[batch.code_list].count]
    if not fitting:
        fewest = min(misfits.values(), key=lambda tally: tally.count)
        raise InputError(
            f"The code list in {ledger.path} lacks the labels of {plural(fewest.count, 'row')} of "
            f"{origin}, or has other names for them: {fewest}. {_NAME_THE_MODEL}"
        )
    answers = file.hash_of_answers()
    same_answers = [batch for batch in fitting if batch.answers == answers]
    same_file = [batch for batch in same_answers if batch.name == file.name]
    lists = [batch.code_list for batch in same_file or same_answers or fitting]
    newest = lists[-1]
    is_one_list = newest.is_related_to if same_answers or not batches else newest.extends
    if not all(map(is_one_list, set(lists))):
        raise InputError(
            f"{ledger.path} has several code lists that fit {origin}. {_NAME_THE_MODEL}"
        )
    return newest


def _check_without_code_list(
    file: QueueFile, mentioned: list[CodeList], applied: list[tuple[Entry, list[int]]]
) -> None:
    """Version 1 stored no code list. Its decisions hold for the very answers that it showed."""
    shown_other_answers = file.has_answers and any(
        entry.suggested != file.predictions[row].labels
        for entry, rows in applied
        for row in rows
        if entry.action not in (Action.SKIP, Action.UNDO) and entry.reviewer
    )
    several_lists = not file.has_answers and len({one for one in mentioned if one.classes}) > 1
    labels = {label for row in file.predictions for label in row.labels}
    lost_zeros = any(
        code_list.candidates(label, "") and label not in code_list
        for code_list in mentioned
        for label in labels
    )
    if shown_other_answers or several_lists or lost_zeros:
        raise InputError(
            "This ledger is from version 1, which stored no code list, and its decisions may be "
            f"for another list than {file.table.origin}. {_NAME_THE_MODEL}"
        )


def _names(
    code_list: CodeList | None, ledger: Ledger, applied: list[tuple[Entry, list[int]]]
) -> dict[str, str]:
    if code_list:
        return {id: code_list.name(id) for id in code_list.classes}
    batches = ledger.batches()
    return {id: batches[e.batch].code_list.name(id) for e, _ in applied for id in e.labels}


def why_undecided(history: RowHistory, row: PredictedRow | None) -> str | None:
    """For a row with no decision. None if the machine's answer stands."""
    if history.is_disputed:
        return _DISPUTED
    if history.awaits_second_coder:
        return _HALF_DONE
    if history.is_reopened:
        return _REOPENED
    if row is None:
        return _NOT_IN_LIST
    if row.status != "review":
        return None
    return _RETURNED if row.reason == _RETURNED else _NOT_REVIEWED


def _finals(reviewed: ReviewedFile, accept_rest: bool) -> list[_Final]:
    file = reviewed.file
    is_empty = file.keys(Columns(text=file.text_columns, id=file.id_column)) == NO_KEY
    outcomes: Counter[str] = Counter()
    undecided: Counter[str] = Counter()
    finals = []
    for number, (history, row) in enumerate(reviewed.rows()):
        reason = why_undecided(history, row)
        final = _Final()
        if decision := history.final:
            outcome = "person"
            final = _Final(decision.labels, "person", tuple(history.reviewers), decision.at)
        elif row and file.kind == BatchKind.AUDIT and reason == _NOT_REVIEWED and row.named_labels:
            outcome = "doubted"  # An audit only doubts a label, which a person once gave.
            final = _Final(row.named_labels, "given")
        elif row and reason is None and (row.labels or row.status == "uncodable"):
            outcome = "machine"
            final = _Final(row.labels, row.source)
        elif row and row.labels and accept_rest:
            outcome = "accepted"
            final = _Final(row.labels, row.source)
        elif is_empty[number]:
            outcome = "empty"
        else:
            outcome = "undecided"
            undecided[reason or _NOT_REVIEWED] += 1
        outcomes[outcome] += 1
        finals.append(final)
    _log_summary(outcomes, undecided, accept_rest)
    return finals


def _log_summary(outcomes: Counter[str], undecided: Counter[str], accept_rest: bool) -> None:
    kept = outcomes["machine"] + outcomes["doubted"] + outcomes["accepted"]
    summary = (
        f"Of {plural(outcomes.total(), 'row')}, people decided {outcomes['person']:,}, "
        f"{plural(kept, 'stands as it was', 'stand as they were')}, "
        f"and {plural(undecided.total(), 'is', 'are')} still undecided"
    )
    for reason, count in undecided.items():
        if reason:
            summary += f", {count:,} of them {reason}"
    summary += "."
    if outcomes["accepted"]:
        summary += f" {plural(outcomes['accepted'], 'answer')} that stand were never reviewed."
    if outcomes["doubted"]:
        summary += f" The audit still doubts {plural(outcomes['doubted'], 'label')}."
    if undecided and not accept_rest:
        summary += " Review the rest, or take the machine's answers for it with --accept-rest."
    log.log(logging.WARNING if undecided else logging.INFO, summary)


def _sheet(
    file: QueueFile, finals: list[_Final], decisions: Decisions, names: dict[str, str]
) -> OutputTable:
    join = file.label_separator.join
    comments = {
        row: "\n".join(e.comment for e in history.entries if e.comment and e.reviewer)
        for row, history in decisions.histories.items()
    }
    has_comments = any(comments.values())

    def rows() -> Iterator[list[str]]:
        for number, (final, predicted) in enumerate(zip(finals, file.predictions, strict=True)):
            found = [names.get(id, "") for id in final.labels]
            name = join(found) if any(found) else ""
            if not name and final.labels and final.labels == predicted.named_labels:
                name = predicted.name
            cells = [join(final.labels), name, final.source, join(final.reviewers), final.at]
            yield [*cells, comments.get(number, "")] if has_comments else cells

    added = finished_schema(has_comments)
    cells = rows()
    chunks = ((chunk, list(islice(cells, len(chunk.rows)))) for chunk in file.chunks)
    return OutputTable.extending(file.table, added, chunks)
