"""Finding the rows that are likeliest to be miscoded.

A model that has not learnt from a row gives probabilities for it. label_errors.py turns them into
the odds that each of the row's labels is a mistake.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from metatd.analysis.label_errors import log_odds_of_mistakes
from metatd.confidence.held_out import LEAST_INDEPENDENT
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import Documents, excerpt
from metatd.data.taxonomy import Taxonomy
from metatd.io import predictions_table as column
from metatd.io.sources import LabelledTable
from metatd.io.writers import OutputTable
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.ranking.scorers import log_odds, rank
from metatd.training.corpus import read_corpus
from metatd.training.fitting import fit
from metatd.training.held_out_results import can_calibrate
from metatd.training.options import Options
from metatd.training.out_of_fold import score_out_of_fold
from metatd.training.run import TrainingRun

log = get_logger(__name__)

# A suspicion is the log-odds that a row is miscoded.
_WORTH_A_LOOK = math.log(1 / 4)  # One in five of these rows, or more, should be miscoded.
_CERTAIN = 99.0
_MISSING_FROM = 0.8  # A class that a row lacks is called missing from this probability up.
_MISSING_PRIOR = _WORTH_A_LOOK - log_odds(_MISSING_FROM)  # Makes that just worth a look.
_MOST_SEEN = 0.9  # Rows from elsewhere may repeat many training texts, but not nearly all.
_LEAST_CONFUSIONS = 2  # In each direction, for a pair of classes to be listed.
_SHOWN_ROWS = 10  # Of each conflict.

# Takes labelled documents. Gives the taxonomy, their probabilities, and whether it is multi-label.
Scoring = Callable[[Documents], tuple[Taxonomy, CsrMatrix, bool]]


def out_of_fold(
    resolver: LabelResolver,
    columns: Columns,
    options: Options,
    index: Documents | None,
    executor: Executor,
) -> Scoring:
    """Scores each row by a model that is trained on other rows of the same documents."""

    def score(documents: Documents) -> tuple[Taxonomy, CsrMatrix, bool]:
        chosen = replace(options, calibrate=True, refit=True, keep_examples=False)
        corpus = read_corpus(documents.batches(), None, resolver, columns, chosen, executor, index)
        run = TrainingRun(corpus, chosen, executor, full_epochs=True)
        if not can_calibrate(run):
            raise InputError(
                f"An audit needs {LEAST_INDEPENDENT} distinct texts to learn from, in several "
                "classes, or else a --model."
            )
        return corpus.taxonomy, score_out_of_fold(run, fit(run), documents.content), run.multi_label

    return score


def by_model(pipeline: Pipeline, executor: Executor) -> Scoring:
    """Scores the rows by a model that was trained on other data."""
    if pipeline.held_out is None:
        raise InputError("An audit needs probabilities, and this model is not calibrated.")
    taxonomy = pipeline.taxonomy

    def score_batch(batch: Documents) -> CsrMatrix:
        # The given labels need a score, even where the search would not reach them.
        query = replace(pipeline.query(batch.content), wanted=_classes_of(batch, taxonomy))
        return rank(pipeline.candidate_generator, pipeline.scorer, query, None)

    def score(documents: Documents) -> tuple[Taxonomy, CsrMatrix, bool]:
        seen = int(pipeline.has_seen(documents).sum())
        if seen > _MOST_SEEN * len(documents):
            raise InputError(
                f"The model was trained on {seen:,} of these {len(documents):,} rows, and would "
                "repeat their mistakes. Use --like in place of --model, to audit them out of fold."
            )
        parts = []
        with progress("Scoring", len(documents)) as advance:
            for part in executor.map(score_batch, documents.batches()):
                parts.append(part)
                advance(len(part))
        return taxonomy, CsrMatrix.stack(parts), pipeline.training.multi_label

    return score


def _classes_of(documents: Documents, taxonomy: Taxonomy) -> CsrPattern:
    numbers = [list(map(taxonomy.number, ids)) for ids in documents.labels]
    return CsrPattern.of(numbers, len(taxonomy))


@dataclass
class Finding:
    """What the audit says of one row."""

    suspicion: float | None = None  # None for a row with no label.
    problem: str = ""  # Empty if there is none.
    given: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()  # Labels that the taxonomy lacks.
    missing: tuple[str, ...] = ()
    surplus: tuple[str, ...] = ()
    conflicting: tuple[str, ...] = ()  # The labels that the same text has on other rows.


@dataclass
class Judgement:
    taxonomy: Taxonomy
    findings: list[Finding]  # By row.
    multi_label: bool
    conflicts: list[dict[str, Any]]
    confusions: list[dict[str, Any]]


@dataclass
class Audit(Judgement):
    rows: LabelledTable
    separator: str  # Between the labels in one cell.

    def output_table(self) -> OutputTable:
        """The audited table, with the findings beside its rows."""
        join = (self.separator or "|").join
        schema = column.audit_schema(self.multi_label)

        def names_of(ids: tuple[str, ...]) -> str:
            names = [self.taxonomy.name(id) for id in ids]
            return join(names) if any(names) else ""

        def cells_of(finding: Finding) -> list[Any]:
            suspicion = finding.suspicion
            cells = {
                column.SUSPICION: None if suspicion is None else round(suspicion, 4),
                column.FINDING: finding.problem,
                column.GIVEN_LABEL: join(finding.given + finding.unknown),
                column.GIVEN_NAME: names_of(finding.given),
                column.SUGGESTED_LABEL: join(finding.suggested),
                column.SUGGESTED_NAME: names_of(finding.suggested),
                column.MISSING_LABELS: join(finding.missing),
                column.SURPLUS_LABELS: join(finding.surplus),
                column.CONFLICTING_LABELS: join(finding.conflicting),
            }
            return [cells[name] for name in schema]

        return self.rows.with_columns(schema, map(cells_of, self.findings))

    def summary(self) -> dict[str, Any]:
        problems = Counter(finding.problem for finding in self.findings if finding.problem)
        return {
            "rows": len(self.findings),
            "findings": dict(problems.most_common()),
            "conflicts": self.conflicts,
            "confusions": self.confusions,
        }


def audit(
    rows: LabelledTable, resolver: LabelResolver, columns: Columns, scoring: Scoring
) -> Audit:
    judged = judge(rows.documents, resolver, columns, scoring)
    return Audit(**vars(judged), rows=rows, separator=columns.label_separator)


def judge(
    all_rows: Documents, resolver: LabelResolver, columns: Columns, scoring: Scoring
) -> Judgement:
    classes = _resolve_labels(all_rows, resolver)
    unknown = [
        tuple(label for label in labels if label in resolver.unknown) for labels in all_rows.labels
    ]
    identities = list(all_rows.identities())
    # Each row is a document, unless the rows of one text are the labels of one document.
    keys = identities if columns.merge_duplicates else range(len(all_rows))
    documents, rows_by_document = _labelled_documents(all_rows, classes, keys)
    taxonomy, scored, multi_label = scoring(documents)

    findings = [Finding() for _ in classes]
    taken_for: Counter[tuple[str, str]] = Counter()  # By a given class, and the model's choice.
    finding_of = _multi_label_finding if multi_label else _single_label_finding
    opinions = _opinions(documents, scored, taxonomy)
    for opinion, its_rows in zip(opinions, rows_by_document, strict=True):
        finding = finding_of(opinion)
        for row in its_rows:
            findings[row] = replace(finding)  # A copy, since rows may differ below.
        best = opinion.best[0]
        if best not in opinion.given:
            taken_for.update((id, best) for id in opinion.given if id not in opinion.likely)
    for finding, labels in zip(findings, unknown, strict=True):
        if labels:
            finding.unknown = labels
            finding.suspicion = _CERTAIN
            finding.problem = "unknown label"

    return Judgement(
        taxonomy=taxonomy,
        findings=findings,
        multi_label=multi_label,
        conflicts=_mark_conflicts(all_rows, identities, findings),
        confusions=_confusions(taken_for, taxonomy),
    )


def _resolve_labels(rows: Documents, resolver: LabelResolver) -> Sequence[tuple[str, ...]]:
    """By row, the ids of its classes. A few unknown labels are findings, and many are an error."""
    classes = resolver.relabel(rows)
    resolver.report()
    if resolver.refuses() or 2 * resolver.unknown.total() > len(rows):
        raise InputError(resolver.refusal())
    if resolver.unknown:
        log.warning(
            f"The taxonomy lacks {plural(resolver.unknown.total(), 'label')}: "
            f"{resolver.unknown_examples()}."
        )
    return classes


def _labelled_documents(
    all_rows: Documents, classes: Sequence[tuple[str, ...]], keys: Sequence[object]
) -> tuple[Documents, list[list[int]]]:
    """One document for the labelled rows of each key, and which rows those are."""
    rows_by_key: defaultdict[object, list[int]] = defaultdict(list)
    for row, ids in enumerate(classes):
        if ids:
            rows_by_key[keys[row]].append(row)
    if not rows_by_key:
        raise InputError("There are no labelled documents.")
    groups = list(rows_by_key.values())
    labels = [tuple(dict.fromkeys(id for row in rows for id in classes[row])) for rows in groups]
    first_rows = all_rows.take(np.array([rows[0] for rows in groups]))
    return replace(first_rows, labels=labels, weights=None, by_machine=None), groups


class _Opinion(NamedTuple):
    """What the model makes of one document."""

    given: tuple[str, ...]
    suspicions: dict[str, float]  # By given label.
    likely: dict[str, float]  # Its best class and any that could be missing, with probabilities.
    best: tuple[str, ...]  # Its best class, or the given labels if it has no answer.


def _opinions(documents: Documents, scored: CsrMatrix, taxonomy: Taxonomy) -> Iterator[_Opinion]:
    given = _classes_of(documents, taxonomy)
    suspicions = iter(log_odds_of_mistakes(scored, given, taxonomy).tolist())  # By given label.
    top = scored.where((scored.ranks() == 0) | (scored.values >= _MISSING_FROM))
    top_ids = [taxonomy.ids[number] for number in top.indices.tolist()]
    top_scores = top.values.tolist()
    for labels, (start, end) in zip(documents.labels, pairwise(top.offsets.tolist()), strict=True):
        yield _Opinion(
            given=labels,
            suspicions={id: next(suspicions) for id in labels},
            likely=dict(zip(top_ids[start:end], top_scores[start:end], strict=True)),
            best=(top_ids[start],) if start < end else labels,
        )


def _single_label_finding(opinion: _Opinion) -> Finding:
    suspicion = max(opinion.suspicions.values())
    is_suspect = opinion.best != opinion.given and suspicion > _WORTH_A_LOOK
    problem = "another class fits better" if is_suspect else ""
    return Finding(suspicion, problem, given=opinion.given, suggested=opinion.best)


def _multi_label_finding(opinion: _Opinion) -> Finding:
    """A document may lack some labels, or have too many."""
    given, suspicions, likely, best = opinion
    not_given = {id: probability for id, probability in likely.items() if id not in given}
    missing = tuple(id for id, probability in not_given.items() if probability >= _MISSING_FROM)
    surplus = tuple(id for id in given if suspicions[id] > _WORTH_A_LOOK and id not in best)
    kept = tuple(id for id in given if id not in surplus)
    of_missing = [log_odds(probability) + _MISSING_PRIOR for probability in not_given.values()]

    problem = ""
    if missing and surplus:
        problem = "missing and surplus labels"
    elif missing:
        problem = "missing labels"
    elif surplus:
        problem = "surplus labels"
    return Finding(
        suspicion=max([*suspicions.values(), *of_missing]),
        problem=problem,
        given=given,
        suggested=(kept + missing) or best,
        missing=missing,
        surplus=surplus,
    )


def _mark_conflicts(
    all_rows: Documents, identities: list[object], findings: list[Finding]
) -> list[dict[str, Any]]:
    """Notes identical texts with different labels in `findings`. Lists them, commonest first."""
    fields = () if all_rows.texts is None else all_rows.texts.extra_columns.values()
    rows_by_content: defaultdict[object, list[int]] = defaultdict(list)
    for row, content in enumerate(zip(identities, *fields, strict=True)):
        if identities[row] and findings[row].given:
            rows_by_content[content].append(row)

    texts = all_rows.joined_texts()
    conflicts = []
    for rows in sorted(rows_by_content.values(), key=len, reverse=True):
        answers = [tuple(sorted(findings[row].given)) for row in rows]
        counts = Counter(answers)
        if len(counts) == 1:
            continue
        commonest_first = counts.most_common()
        ids = dict.fromkeys(id for answer, _ in commonest_first for id in answer)
        for row, answer in zip(rows, answers, strict=True):
            finding = findings[row]
            finding.conflicting = tuple(id for id in ids if id not in answer)
            has_majority = 2 * counts[answer] > len(rows)
            if not has_majority and not finding.problem:
                finding.problem = "the same text has another label"
        conflicts.append(
            {
                "text": excerpt(texts[rows[0]]),
                "labels": [f"{'|'.join(answer)} ({count})" for answer, count in commonest_first],
                "rows": [all_rows.rows[row] for row in rows[:_SHOWN_ROWS]],
            }
        )
    return conflicts


def _confusions(taken_for: Counter[tuple[str, str]], taxonomy: Taxonomy) -> list[dict[str, Any]]:
    """The pairs of classes that are taken for each other both ways, the worst first."""
    pairs = [
        (first, second, count, taken_for[second, first])
        for (first, second), count in sorted(taken_for.items())
        if first < second and min(count, taken_for[second, first]) >= _LEAST_CONFUSIONS
    ]
    pairs.sort(key=lambda pair: -pair[2] * pair[3])
    return [
        {
            "first": first,
            "first_name": taxonomy.name(first),
            "second": second,
            "second_name": taxonomy.name(second),
            "first_taken_for_second": count,
            "second_taken_for_first": reverse_count,
        }
        for first, second, count, reverse_count in pairs
    ]
