"""Coding a queue: the version in use answers its rows, and some of those become automatic.

Nobody sees any of it until one short transaction at the end.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from metatd.confidence.batch_sample import ScoredAnswers
from metatd.confidence.promise import ReviewReason
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, suppress_logs
from metatd.core.ndarrays import Bools, Doubles, Indices, Integers, Offsets
from metatd.core.sparse import SUM, CsrMatrix
from metatd.data.documents import Texts
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.predictor import Predictor
from metatd.project import automatic, doubts, learning
from metatd.project.codings import Answers, codings_of
from metatd.project.draws import ages_by_coding, decisions_learnt, sample_of
from metatd.project.standing import QueueFacts, Standing, counts_in_words
from metatd.project.versions import Version
from metatd.project.workspace import Workspace
from metatd.review.acceptance import bands_of
from metatd.review.ledger import now
from metatd.review.queue import LabelSets, State
from metatd.storage.ledger_schema import as_json
from metatd.storage.project_schema import ANSWER, MACHINE_SOURCES, NO_BAND, NO_LABELS

log = get_logger(__name__)

_MODEL = MACHINE_SOURCES.index("model")


@dataclass(frozen=True)
class Predicted:
    """By distinct text, in the order of `QueueRows.firsts`."""

    labels: Indices
    scores: Doubles
    margins: Doubles  # Between the last label and the best of the other classes.
    sources: Integers
    is_accepted: Bools  # By the promise, a rule or the index.
    is_barred: Bools  # A rule has sent it to review, or the model knows none of its terms.
    is_shifted: bool


def code_due_queues(workspace: Workspace, executor: Executor) -> None:
    """The newest first, since somebody is likely to be waiting for it."""
    database = workspace.database
    for facts in reversed(workspace.queues()):
        due = database.value("SELECT due FROM queues WHERE batch = ?", facts.number)
        if due:
            code_queue(workspace, facts, executor, starts_again=due == "all")


def code_queue(
    workspace: Workspace, facts: QueueFacts, executor: Executor, starts_again: bool
) -> None:
    """With `starts_again`, automatic rows are coded again too, under the present settings."""
    database = workspace.database
    version, pipeline = workspace.in_use(facts.taxonomy.number)
    standing = workspace.standing(facts)
    earlier = standing.coding
    precision = earlier.precision if earlier and not starts_again else standing.settings.precision
    label_sets = LabelSets(earlier.label_sets if earlier else [()])
    with suppress_logs(logging.ERROR):  # They advise on files, and on commands for files.
        predicted = _predict(standing, pipeline, precision, label_sets, executor)
    if predicted.is_shifted and earlier is None:
        log.warning(
            f"The texts of {facts.batch.name} look unlike those that {facts.taxonomy.name} has "
            "learnt from. More of them go to review, until it has learnt from the decisions."
        )

    standing.catch_up()  # People have gone on meanwhile.
    number = int(database.value("SELECT coalesce(max(number), 0) + 1 FROM codings"))
    failed = set(standing.checks.thresholds() if standing.checks else ())
    by_text = standing.answers[standing.rows.firsts]
    is_kept = _kept(standing, by_text, version, starts_again)
    if failed:  # The rows that have passed leave the test, and the others begin a new one.
        by_text["weight"] = 0
    _answer_again(standing, by_text, is_kept, predicted, label_sets, number, precision, version)
    answers = _by_place(standing, by_text)
    array = database.add_array(answers)

    is_new_test = starts_again or failed
    seed = number + facts.taxonomy.options.seed
    with database.writing():
        _leave_rows_on_screens(standing, array, answers, number)
        coding = {
            "number": number,
            "batch": facts.number,
            "at": now(),
            "entries_before": database.last_entry(),
            "version": version.number,
            "precision": precision,
            # Later versions have learnt from some of its rows, and can no longer tell.
            "is_shifted": earlier.is_shifted if earlier else predicted.is_shifted,
            "checks_wait": False,
            "seed": earlier.seed if earlier and not is_new_test else seed,
            "failed": as_json(sorted(failed.union(earlier.failed if earlier else ()))),
            "answers": array,
            "label_sets": as_json(label_sets.sets),
        }
        database.insert("codings", coding)
        database.rows("UPDATE queues SET due = '' WHERE batch = ?", facts.number)
    _log_counts(workspace.standing(facts), version)


def _predict(
    standing: Standing,
    pipeline: Pipeline,
    precision: float,
    label_sets: LabelSets,
    executor: Executor,
) -> Predicted:
    """It reads every row that came without a label, since the promise judges a batch whole."""
    facts = standing.facts
    rows = standing.rows
    settings = standing.settings
    options = PredictOptions(
        top=2,
        precision=precision if pipeline.held_out else None,
        rules=pipeline.read_rules(settings.rules),
        pads_ranking=False,
    )
    predictor = Predictor(pipeline, options)
    places = np.flatnonzero((rows.given == NO_LABELS) & (~rows.is_blank | bool(settings.rules)))
    labels = np.zeros(len(rows), np.int32)
    scores = np.zeros(len(rows))
    margins = np.zeros(len(rows))
    sources = np.zeros(len(rows), np.int8)
    is_accepted = np.zeros(len(rows), bool)
    is_barred = np.ones(len(rows), bool)
    is_shifted = False

    def contents() -> Iterator[tuple[Texts, Integers]]:
        start = 0
        for documents in facts.batch.documents(facts.columns, places, facts.taxonomy.rule_columns):
            texts = facts.texts_of(documents)
            yield texts, places[start : start + len(texts)]
            start += len(texts)

    with progress(f"Coding {facts.batch.name}", len(places)) as advance:
        for part, batch in predictor.answer_each(contents(), executor, advance):
            predictions = predictions_of(batch, predictor, top=0)
            ranked = batch.ranked
            chosen = ranked.where(ranked.ranks() < ranked.per_entry(batch.label_counts))
            labels[part] = label_sets.numbers((*p.labels, *(p.review or ())) for p in predictions)
            scores[part] = chosen.reduce(chosen.values, SUM) / np.maximum(chosen.sizes, 1)
            margins[part] = _margins(ranked, batch.label_counts)
            sources[part] = [MACHINE_SOURCES.index(p.source or "model") for p in predictions]
            is_accepted[part] = [_is_accepted(p, predictor) for p in predictions]
            is_barred[part] = ~batch.by_model() | (chosen.sizes == 0)
            if batch.acceptance:
                is_shifted |= bool((batch.acceptance.reasons == ReviewReason.SHIFT).any())
    scores[doubts.suggest_successors(standing, pipeline, labels, label_sets)] = 0
    is_held = doubts.must_be_reviewed(standing, labels, label_sets)
    is_accepted &= ~is_held
    is_barred |= is_held
    firsts = rows.firsts
    return Predicted(
        labels=labels[firsts],
        scores=scores[firsts],
        margins=margins[firsts],
        sources=sources[firsts],
        is_accepted=is_accepted[firsts] & ~(rows.is_blank & (sources == _MODEL))[firsts],
        is_barred=(is_barred | rows.is_blank)[firsts],
        is_shifted=is_shifted,
    )


def _margins(ranked: CsrMatrix, label_counts: Offsets) -> Doubles:
    def scores_at(ranks: Offsets) -> Doubles:
        is_at_rank = ranked.ranks() == ranked.per_entry(ranks)
        return np.asarray(ranked.reduce(ranked.values * is_at_rank, SUM), float)

    return scores_at(label_counts - 1) - scores_at(label_counts)


def _is_accepted(prediction: Prediction, predictor: Predictor) -> bool:
    if predictor.promise is None and (prediction.source or "model") == "model":
        return False
    return prediction.status != "review"


def _kept(standing: Standing, by_text: Answers, version: Version, starts_again: bool) -> Bools:
    """By text: whether its automatic answer stands. That of a version that was rolled back goes."""
    facts = standing.facts
    codings = codings_of(facts.batch.database, facts.number)
    valid = [] if starts_again else [x.number for x in codings if x.version <= version.number]
    is_returned = standing.is_returned[standing.rows.firsts]
    return np.asarray(by_text["is_auto"] & ~is_returned & np.isin(by_text["coding"], valid))


def _answer_again(
    standing: Standing,
    by_text: Answers,
    is_kept: Bools,
    predicted: Predicted,
    label_sets: LabelSets,
    number: int,
    precision: float,
    version: Version,
) -> None:
    """Changes `by_text`, for all the texts that are not kept."""
    rows = standing.rows
    firsts = rows.firsts
    wordings = rows.wordings[firsts]
    # People have a part in a text if they have worked on it here, or answered it elsewhere.
    in_hand = [one.wording for one in standing.own.values() if one.entry or one.people]
    is_answered = np.isin(standing.states[firsts], [State.decided, State.half_done, State.disputed])
    is_free = ~is_answered & ~np.isin(wordings, in_hand)

    copies = np.bincount(rows.text_numbers(), minlength=len(firsts))
    label_counts = np.array([max(len(labels), 1) for labels in label_sets.sets])
    is_by_model = ~predicted.is_barred
    weights = (copies * label_counts[predicted.labels]).astype(float)
    is_open = is_free & ~is_kept & is_by_model
    is_automatic = is_free & is_kept & (by_text["source"] == _MODEL)
    ages = ages_by_coding(standing, version)
    sample = sample_of(standing, ages)
    is_accepted = predicted.is_accepted & ~is_by_model
    if version.facts["shares"]:  # Otherwise its scores are no probabilities.
        texts = automatic.BatchTexts(
            precision=precision,
            decisions=decisions_learnt(standing, version),
            sample=sample,
            automatic=ScoredAnswers(
                scores=by_text["score"][is_automatic].astype(float),
                ages=np.nan_to_num(ages[by_text["coding"][is_automatic]]),
                weights=(copies * label_counts[by_text["labels"]])[is_automatic].astype(float),
            ),
            rescored=(predicted.scores * (predicted.labels == by_text["labels"]))[is_automatic],
            scores=predicted.scores[is_open],
            weights=weights[is_open],
            is_promised=predicted.is_accepted[is_open],
        )
        is_accepted[is_open] = automatic.select(texts)
    turns, is_drawn = learning.line_up(
        margins=predicted.margins,
        answers=predicted.labels,
        rows=copies,
        is_waiting=is_free & ~is_kept & ~is_accepted,
        sample_size=len(sample.hits),
        seed=number + standing.facts.taxonomy.options.seed,
    )

    new = np.zeros(len(firsts), ANSWER)
    new["labels"] = predicted.labels
    new["score"] = predicted.scores
    new["coding"] = number
    new["source"] = predicted.sources
    new["is_auto"] = is_free & is_accepted
    new["weight"] = new["is_auto"] * weights
    by_text[~is_kept] = new[~is_kept]
    by_text["turn"] = turns
    by_text["is_drawn"] = is_drawn
    by_text["band"] = NO_BAND
    for source in range(len(MACHINE_SOURCES)):
        tested = (by_text["weight"] > 0) & (by_text["source"] == source)
        scores = by_text["score"][tested].astype(float)
        by_text["band"][tested] = bands_of(scores, np.ones(len(scores), bool))


def _by_place(standing: Standing, by_text: Answers) -> Answers:
    rows = standing.rows
    answers = np.zeros(len(rows), ANSWER)
    answers["band"] = NO_BAND
    answers[rows.given == NO_LABELS] = by_text[rows.text_numbers()]
    answers["weight"] = 0
    answers["weight"][rows.firsts] = by_text["weight"]
    return answers


def _leave_rows_on_screens(standing: Standing, array: int, answers: Answers, number: int) -> None:
    """Within `writing`. They keep the answer that was shown, and stay open."""
    database = standing.facts.batch.database
    rows = standing.rows
    for key in database.leases(standing.facts.number).values():
        place = rows.place_of(key)
        if place is not None and answers["coding"][place] == number:
            places = rows.with_wording(int(rows.wordings[place]))
            shown = standing.answers[places]
            shown["is_auto"] = False
            shown["band"] = NO_BAND
            shown["weight"] = 0
            database.change_array(array, places, shown)


def _log_counts(standing: Standing, version: Version) -> None:
    facts = standing.facts
    log.info(
        f"{facts.batch.name}, {facts.taxonomy.name}, version {version.number}: of "
        f"{plural(len(standing.rows), 'row')}, {counts_in_words(standing.counts())}."
    )
