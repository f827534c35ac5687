"""Finding the rows that are likeliest to be miscoded."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metatd.analysis.label_errors import log_odds_of_mistakes
from metatd.confidence.held_out import LEAST_INDEPENDENT
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts, excerpt
from metatd.data.taxonomy import Taxonomy
from metatd.io.sources import LabelledTable
from metatd.io.writers import OutputTable
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.ranking.scorers import log_odds, rank
from metatd.training.corpus import read_corpus
from metatd.training.cross_fitting import can_calibrate
from metatd.training.fitting import fit
from metatd.training.options import Options
from metatd.training.out_of_fold import score_out_of_fold
from metatd.training.run import TrainingRun

log = get_logger(__name__)

WORTH_A_LOOK = math.log(1 / 4)  # One in five of these rows, or more, should be miscoded.
_CERTAIN = 99.0
_MOST_SEEN = 0.9  # Others' rows repeat many training texts, but not nearly all of them.
_MISSING_FROM = 0.8  # The probability of a label that a row lacks.
_MISSING_PRIOR = WORTH_A_LOOK - log_odds(_MISSING_FROM)
_LEAST_CONFUSIONS = 2  # In each direction.

# From documents with their classes: the taxonomy, the probabilities, and if labels are several.
Scoring = Callable[[Documents], tuple[Taxonomy, CsrMatrix, bool]]


def out_of_fold(
    resolver: LabelResolver,
    columns: Columns,
    options: Options,
    index: Documents | None,
    executor: Executor,
) -> Scoring:
    def score(documents: Documents) -> tuple[Taxonomy, CsrMatrix, bool]:
        chosen = replace(options, calibrate=True, refit=True, keep_examples=False)
        corpus = read_corpus(documents.batches(), None, resolver, columns, chosen, executor, index)
        run = TrainingRun(corpus, chosen, executor, weighs_the_unlikely=True)
        if not can_calibrate(run):
            raise InputError(
                f"An audit needs {LEAST_INDEPENDENT} distinct texts to learn from, in several "
                "classes, or else a --model."
            )
        return corpus.taxonomy, score_out_of_fold(run, fit(run), documents.content), run.multi_label

    return score


def by_model(pipeline: Pipeline, executor: Executor) -> Scoring:
    if pipeline.held_out is None:
        raise InputError("An audit needs probabilities, and this model is not calibrated.")
    taxonomy = pipeline.taxonomy

    def score_batch(batch: Documents) -> CsrMatrix:
        wanted = CsrPattern.of(
            [list(map(taxonomy.number, own)) for own in batch.labels], len(taxonomy)
        )
        query = replace(pipeline.query(batch.content), wanted=wanted)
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


@dataclass
class Finding:
    suspicion: float | None = None  # The log-odds that the row is miscoded.
    what: str = ""
    given: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()  # Labels that the taxonomy lacks.
    missing: tuple[str, ...] = ()
    surplus: tuple[str, ...] = ()
    conflicting: tuple[str, ...] = ()  # The labels that the same text has on other rows.


@dataclass
class Audit:
    rows: LabelledTable
    taxonomy: Taxonomy
    findings: list[Finding]  # By row.
    multi_label: bool
    separator: str
    conflicts: list[dict[str, Any]] = field(default_factory=list)
    confusions: list[dict[str, Any]] = field(default_factory=list)

    def sheet(self) -> OutputTable:
        join = (self.separator or "|").join

        def names(ids: tuple[str, ...]) -> str:
            own = [self.taxonomy.name(id) for id in ids]
            return join(own) if any(own) else ""

        added = {
            "suspicion": float,
            "finding": str,
            "given_label": str,
            "given_name": str,
            "suggested_label": str,
            "suggested_name": str,
        }
        added |= dict.fromkeys(
            [*["missing_labels", "surplus_labels"] * self.multi_label, "conflicting_labels"], str
        )
        cells = (
            [
                *(
                    None if one.suspicion is None else round(one.suspicion, 4),
                    one.what,
                    join([*one.given, *one.unknown]),
                    names(one.given),
                ),
                *(join(one.suggested), names(one.suggested)),
                *[join(one.missing), join(one.surplus)] * self.multi_label,
                join(one.conflicting),
            ]
            for one in self.findings
        )
        return self.rows.with_columns(added, cells)

    def summary(self) -> dict[str, Any]:
        return {
            "rows": len(self.findings),
            "findings": dict(Counter(one.what for one in self.findings if one.what).most_common()),
            "conflicts": self.conflicts,
            "confusions": self.confusions,
        }


def audit(
    rows: LabelledTable, resolver: LabelResolver, columns: Columns, scoring: Scoring
) -> Audit:
    every = rows.documents
    classes, identities = resolver.relabel(every), list(every.identities())
    resolver.report()
    if resolver.refuses() or 2 * resolver.unknown.total() > len(every):
        raise InputError(resolver.refusal())
    if resolver.unknown:
        log.warning(
            f"The taxonomy lacks {plural(resolver.unknown.total(), 'label')}: "
            f"{resolver.unknown_examples()}."
        )
    unknown = [tuple(label for label in own if label in resolver.unknown) for own in every.labels]
    # Each row is a document, unless the rows of one text are the labels of one document.
    keys = identities if columns.merge_duplicates else list(range(len(every)))
    members: defaultdict[object, list[int]] = defaultdict(list)
    for row in np.flatnonzero([bool(own) for own in classes]).tolist():
        members[keys[row]].append(row)
    if not members:
        raise InputError("There are no labelled documents.")
    labels = [tuple({id: 0 for row in own for id in classes[row]}) for own in members.values()]
    documents = replace(
        every.take(np.array([own[0] for own in members.values()])),
        labels=labels,
        weights=None,
        by_machine=None,
    )
    taxonomy, scored, multi_label = scoring(documents)

    given = CsrPattern.of([list(map(taxonomy.number, own)) for own in labels], len(taxonomy))
    odds = iter(log_odds_of_mistakes(scored, given, taxonomy).tolist())
    tops = scored.where((scored.ranks() == 0) | (scored.values >= _MISSING_FROM))
    findings, answers = [Finding() for _ in classes], Counter[tuple[str, str]]()
    for place, (own, own_rows) in enumerate(zip(labels, members.values(), strict=True)):
        span = slice(*tops.offsets[place : place + 2])
        likely = dict(
            zip(
                (taxonomy.ids[n] for n in tops.indices[span].tolist()),
                tops.values[span].tolist(),
                strict=True,
            )
        )
        doubts, best = {id: next(odds) for id in own}, tuple(likely)[:1] or own
        finding = Finding(max(doubts.values()), "", own, best)
        if multi_label:
            lacking = {
                id: log_odds(chance) + _MISSING_PRIOR
                for id, chance in likely.items()
                if id not in own
            }
            finding.suspicion = max([*doubts.values(), *lacking.values()])
            finding.missing = tuple(id for id in lacking if likely[id] >= _MISSING_FROM)
            finding.surplus = tuple(
                id for id in own if doubts[id] > WORTH_A_LOOK and id not in best
            )
            finding.suggested = (
                *(id for id in own if id not in finding.surplus),
                *finding.missing,
            ) or best
            kinds = ["missing"] * bool(finding.missing) + ["surplus"] * bool(finding.surplus)
            finding.what = " and ".join(kinds) + " labels" * bool(kinds)
        elif best != own and max(doubts.values()) > WORTH_A_LOOK:
            finding.what = "another class fits better"
        if best[0] not in own:
            answers.update((id, best[0]) for id in own if id not in likely)
        for row in own_rows:
            findings[row] = replace(finding)
    for row in np.flatnonzero(list(map(len, unknown))).tolist():
        findings[row].unknown = unknown[row]
        findings[row].suspicion, findings[row].what = _CERTAIN, "unknown label"

    result = Audit(rows, taxonomy, findings, multi_label, columns.label_separator)
    result.conflicts = _conflicts(every, identities, findings)
    result.confusions = [
        {"first": a, "first_name": taxonomy.name(a), "second": b, "second_name": taxonomy.name(b)}
        | {"first_taken_for_second": answers[a, b], "second_taken_for_first": answers[b, a]}
        for a, b in sorted(answers, key=lambda pair: (-answers[pair] * answers[pair[::-1]], pair))
        if a < b and min(answers[a, b], answers[b, a]) >= _LEAST_CONFUSIONS
    ]
    return result


def _conflicts(
    every: Documents, identities: list[object], findings: list[Finding]
) -> list[dict[str, Any]]:
    """Identical texts with different labels, the commonest first. It adds to `findings` too."""
    content = every.content
    texts = content.joined() if isinstance(content, Texts) else [""] * len(every)
    fields = content.extra_columns.values() if isinstance(content, Texts) else ()
    rows_by_text: defaultdict[object, list[int]] = defaultdict(list)
    for row, key in enumerate(zip(identities, *fields, strict=True)):
        if key[0] and findings[row].given:
            rows_by_text[key].append(row)
    conflicts = []
    for rows in sorted(rows_by_text.values(), key=len, reverse=True):
        if len(counts := Counter(tuple(sorted(findings[row].given)) for row in rows)) > 1:
            labels = dict.fromkeys(id for own, _ in counts.most_common() for id in own)
            for row in rows:
                finding = findings[row]
                finding.conflicting = tuple(id for id in labels if id not in finding.given)
                if 2 * counts[tuple(sorted(finding.given))] <= len(rows):
                    finding.what = finding.what or "the same text has another label"
            conflicts.append(
                {
                    "text": excerpt(texts[rows[0]]),
                    "labels": [f"{'|'.join(own)} ({n})" for own, n in counts.most_common()],
                }
                | {"rows": [every.rows[row] for row in rows[:10]]}
            )
    return conflicts
