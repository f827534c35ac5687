"""`evaluate --against`: two models' answers to the same coded rows, compared row by row."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote_list
from metatd.core.ndarrays import Doubles, Integers
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.paired import Labels, paired_difference, row_f1
from metatd.evaluation.samples import coded_by_people, refuse_own_answers
from metatd.io.cells import column_key
from metatd.labels.depth import matcher_for
from metatd.labels.filters import labelled_only, merge_duplicates
from metatd.model.pipeline import Pipeline
from metatd.model.predictor import Predictor

log = get_logger(__name__)


@dataclass(frozen=True)
class ComparedModel:
    name: str  # For messages.
    predictor: Predictor
    documents: Documents  # Every row of the table, from the columns that this model reads.

    @property
    def pipeline(self) -> Pipeline:
        return self.predictor.pipeline


@dataclass(frozen=True)
class Change:
    """A row that the models answer differently."""

    before: Labels
    after: Labels
    verdict: str  # "better", "worse" or "same".


@dataclass(frozen=True)
class Comparison:
    measures: dict[str, Any]
    changes: dict[int, Change]  # By position in the table.
    names: dict[str, str]  # Of the classes, by id.


class SharedClasses:
    """Two models' labels, as classes of one of their code lists."""

    def __init__(self, before: Pipeline, after: Pipeline) -> None:
        depths = {pipeline.taxonomy.depth for pipeline in (before, after)}
        if len(depths) > 1:  # Only the coarser classes are fair to both.
            depth = min(filter(None, depths))
            log.info(f"Comparing at level {depth}, since one model goes no deeper.")
            pairs = [(after, before) if after.taxonomy.depth == depth else (before, after)]
        else:
            pairs = [(after, before), (before, after)]
        shares = [_share_known(*pair) for pair in pairs]
        if max(shares) < 0.5:
            raise InputError(
                "The two models have different code lists, so their answers cannot be compared."
            )
        chosen, _ = pairs[shares.index(max(shares))]
        self.matcher = matcher_for(chosen.taxonomy, chosen.training.columns.path_separator)
        self.names = {
            id: name
            for taxonomy in (before.taxonomy, after.taxonomy, chosen.taxonomy)
            for id, name in zip(taxonomy.ids, taxonomy.names, strict=True)
        }

    def of(self, taxonomy: Taxonomy, numbers: Sequence[int]) -> Labels:
        ids = (taxonomy.ids[number] for number in numbers)
        return tuple(dict.fromkeys(self.matcher.match(id) or id for id in ids))


def _share_known(pipeline: Pipeline, other: Pipeline) -> float:
    """The share of the other model's classes that this one's list has, with the same meaning."""
    ours = pipeline.taxonomy.whole
    theirs = other.taxonomy
    if ours.ids == theirs.whole.ids and max(ours.levels) > 1:
        return 1.0  # The names may be in another language.
    matcher = matcher_for(ours, pipeline.training.columns.path_separator)

    def is_known(their_id: str) -> bool:
        id = matcher.match(their_id)
        if id is None:
            return False
        # Unrelated lists often share ids such as 1, 2 and 3. A list may also have no names.
        names = {column_key(ours.name(id)), column_key(theirs.name(their_id))}
        return len(names - {"", column_key(id), column_key(their_id)}) < 2

    numbers = np.flatnonzero(other.known_classes())
    return float(np.mean([is_known(theirs.ids[number]) for number in numbers]))


def compare(
    before: ComparedModel, after: ComparedModel, merges_duplicates: bool, executor: Executor
) -> Comparison:
    """On the rows that neither learnt from. The labels, weights and groups are `after`'s."""
    classes = SharedClasses(before.pipeline, after.pipeline)
    coded, positions = _coded_rows(after.documents, classes, merges_duplicates)
    is_seen = np.zeros(len(coded), bool)
    for model in (before, after):
        is_seen |= model.pipeline.has_seen(model.documents.take(positions))
    if is_seen.all():
        raise InputError(
            f"One model or both learnt from every coded row of {coded.origin}, so none can show "
            "which is better. Give rows that neither has seen."
        )
    rows = coded.take(np.flatnonzero(~is_seen))
    positions = positions[~is_seen]
    before = replace(before, documents=before.documents.take(positions))
    after = replace(after, documents=after.documents.take(positions))

    old = _answers_of(before, rows.labels, classes, executor)
    new = _answers_of(after, rows.labels, classes, executor)
    weights = np.ones(len(rows)) if rows.weights is None else np.array(rows.weights, float)
    groups = _dependent_rows([before.documents, after.documents])
    found = paired_difference(rows.labels, old.labels, new.labels, weights, groups)
    answers = zip(positions.tolist(), rows.labels, old.labels, new.labels, strict=True)
    changes = {
        position: Change(was, now, _verdict(row_f1(true, now) - row_f1(true, was)))
        for position, true, was, now in answers
        if set(was) != set(now)
    }

    has_several = any(len(labels) > 1 for labels in (*rows.labels, *old.labels, *new.labels))
    measures = {
        "measure": "example_f1" if has_several else "accuracy",
        **asdict(found),
        "improved": sum(change.verdict == "better" for change in changes.values()),
        "worsened": sum(change.verdict == "worse" for change in changes.values()),
        "independent_rows": len(set(groups)),
        "left_out": int(is_seen.sum()),
        "training_rows_known": bool(before.pipeline.seen and after.pipeline.seen),
    }
    if after.predictor.promise:
        measures |= old.automatic("before", rows.labels, weights)
        measures |= new.automatic("after", rows.labels, weights)
    return Comparison(measures, changes, classes.names)


def _verdict(gain: float) -> str:
    return "better" if gain > 0 else "worse" if gain < 0 else "same"


def _coded_rows(
    documents: Documents, classes: SharedClasses, merges_duplicates: bool
) -> tuple[Documents, Integers]:
    """The rows that have labels, with their positions in the table."""
    # The filters keep a row's id, so that can carry its position through them.
    numbered = replace(documents, ids=list(map(str, range(len(documents)))))
    keep = merge_duplicates if merges_duplicates else labelled_only
    coded = Documents.join(classes.matcher.resolve_test_labels(keep(coded_by_people([numbered]))))
    labels = dict.fromkeys(label for labels in coded.labels for label in labels)
    if not any(label in classes.names for label in labels):
        raise InputError(
            f"Neither model knows any label of {coded.origin}: {quote_list(labels)}. Name the "
            "right column with --label."
        )
    return coded, np.array(list(map(int, coded.ids or ())), np.int64)


def _dependent_rows(readings: Sequence[Documents]) -> list[int]:
    """A number for each row, which those share that a text or a group connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(readings[0])
    columns = [list(documents.identities()) for documents in readings]
    columns += [list(documents.groups) for documents in readings if documents.groups]
    first_rows = []  # For each cell, the first row that has the same.
    for column in columns:
        first: dict[object, int] = {}
        first_rows += [first.setdefault(key, row) if key else row for row, key in enumerate(column)]
    rows = np.tile(np.arange(count), len(columns))
    links = coo_array((np.ones(len(rows)), (rows, first_rows)), shape=(count, count))
    return list(connected_components(links, directed=False)[1].tolist())


@dataclass(frozen=True)
class _Answers:
    labels: list[Labels]
    accepted: list[Labels]  # Empty without a precision.

    def automatic(self, prefix: str, true: Sequence[Labels], weights: Doubles) -> dict[str, Any]:
        """As `Coverage` defines them."""
        labels = weights @ [max(len(labels), 1) for labels in self.labels]
        accepted = weights @ [len(labels) for labels in self.accepted]
        hits = weights @ [len(set(a) & set(b)) for a, b in zip(self.accepted, true, strict=True)]
        return {
            f"{prefix}_auto_share": float(accepted / labels),
            f"{prefix}_auto_precision": float(hits / accepted) if accepted else None,
        }


def _answers_of(
    model: ComparedModel, true: Sequence[Labels], classes: SharedClasses, executor: Executor
) -> _Answers:
    log.info(f"Predicting with {model.name}.")
    taxonomy = model.pipeline.taxonomy
    answers = _Answers([], [])
    rankings = []
    tagged = ((batch.content, None) for batch in model.documents.batches())
    with progress("Evaluating") as advance:
        for _, batch in model.predictor.answer_each(tagged, executor, advance):
            rankings.append(batch.ranked)
            for row, ranking in enumerate(batch.ranked.tolists()):
                answers.labels.append(classes.of(taxonomy, ranking[: batch.label_counts[row]]))
                if batch.acceptance:
                    accepted = ranking[: batch.acceptance.accepted[row]]
                    answers.accepted.append(classes.of(taxonomy, accepted))

    numbers = {}  # Of the classes that this model can give, by their shared ids.
    given = np.concatenate([ranked.indices for ranked in rankings])
    for number in np.union1d(np.flatnonzero(model.pipeline.known_classes()), given).tolist():
        numbers[classes.of(taxonomy, [number])[0]] = number
    if unknown := [label for labels in true for label in labels if label not in numbers]:
        log.warning(
            f"{plural(len(unknown), 'true label')} cannot come from {model.name}, and count as "
            f"its misses: {quote_list(dict.fromkeys(unknown))}."
        )
    if model.pipeline.held_out:
        truth = [[numbers[label] for label in labels if label in numbers] for labels in true]
        scores = CsrMatrix.stack(rankings)
        refuse_own_answers(model.documents.origin, scores, CsrPattern.of(truth, len(taxonomy)))
    return answers
