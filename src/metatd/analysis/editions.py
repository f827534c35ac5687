"""Recoding rows into a new edition of their code list.

A concordance gives each old code its successors. A code with one successor is simply replaced.
For the codes that were split, a model of the new edition is trained on the other rows, and chooses.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from metatd.analysis.migration import Migration, Recoded
from metatd.analysis.split_codes import choose_successors, with_concordance_titles
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, suppress_logs
from metatd.data.columns import Columns
from metatd.data.concordance import Concordance
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import column_key
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.labels.concordances import ConcordanceOptions, read_concordance
from metatd.labels.matcher import LabelMatcher
from metatd.labels.resolver import LabelResolver
from metatd.training.fitting import train_on
from metatd.training.options import Options
from metatd.training.provenance import Provenance

log = get_logger(__name__)

SURE = 0.9  # By default, a chosen successor is sure from this score up.


@dataclass(frozen=True)
class Editions:
    taxonomy: Taxonomy  # The new one.
    concordance: Any  # A file or a table.
    hints: ConcordanceOptions
    old_taxonomy: Taxonomy | None = None


def editions_of(
    taxonomy: Taxonomy | None,
    concordance: Any,
    old_taxonomy: Any,
    hints: ConcordanceOptions | None = None,
    needs_concordance: bool = True,
) -> Editions:
    """Where no concordance is needed, the old taxonomy alone will do."""
    old_will_do = old_taxonomy is not None and not needs_concordance
    if taxonomy is None or (concordance is None and not old_will_do):
        raise InputError("A change of edition needs a --concordance, and the new --taxonomy.")
    old = None if old_taxonomy is None else read_taxonomy(old_taxonomy)
    return Editions(taxonomy, concordance, hints or ConcordanceOptions(), old)


class _Lookup(NamedTuple):
    """Old labels, as the rows spell them, looked up in the concordance."""

    concordance: Concordance
    successors: dict[str, list[str]]  # For those that it has.
    incomplete: set[str]  # Those with a further successor, which the new taxonomy lacks.


def _look_up(labels: Iterable[str], editions: Editions) -> _Lookup:
    old = editions.old_taxonomy
    matcher = LabelMatcher(old) if old else None

    def old_id(label: str) -> str:
        return (matcher and matcher.match(label)) or label

    ids = {label: old_id(label) for label in labels}
    concordance = read_concordance(
        editions.concordance, editions.hints, editions.taxonomy, set(ids.values())
    )
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for code in concordance.successors:
        spellings[column_key(old_id(code))].append(code)

    def listed_as(id: str) -> list[str]:
        """The concordance's codes for a class. A broad class that it lacks has its subtree's."""
        codes = list(spellings.get(column_key(id), ()))
        if not codes and old and id in old:
            descendants = old.children(id)
            for descendant in descendants:  # The list grows as it is read.
                codes += spellings.get(column_key(descendant), ())
                descendants += old.children(descendant)
        return codes

    lookup = _Lookup(concordance, successors={}, incomplete=set())
    for label, id in ids.items():
        if codes := listed_as(id):
            successors = (new for code in codes for new in concordance.successors[code])
            lookup.successors[label] = list(dict.fromkeys(successors))
            if concordance.incomplete.intersection(codes):
                lookup.incomplete.add(label)
    return lookup


def successors_of(labels: Iterable[str], editions: Editions) -> dict[str, list[str]]:
    """By label, for those that the concordance has among its old codes."""
    with suppress_logs(logging.ERROR):
        return _look_up(labels, editions).successors


def migrate(
    documents: Documents,
    editions: Editions,
    columns: Columns,
    options: Options,
    executor: Executor,
    index: Documents | None = None,
    coded: Documents | None = None,
    sure: float = SURE,
) -> Migration:
    """`index` and `coded` are in the new edition, and help to choose among successors."""
    labels = dict.fromkeys(label for row_labels in documents.labels for label in row_labels)
    if not labels:
        raise InputError("There are no labelled documents.")
    # The label for "uncodable" is in no concordance, and stays as it is.
    uncodable_key = column_key(options.uncodable or "")
    unchanged = {label: [label] for label in labels if column_key(label) == uncodable_key}
    lookup = _look_up([label for label in labels if label not in unchanged], editions)
    lookup.successors.update(unchanged)

    recoded, splits = _recode_by_concordance(documents, lookup)
    migration = Migration(documents, editions.taxonomy, lookup.successors, recoded)
    if not splits:
        return migration

    texts = documents.require_texts("Choosing among the successors of a split code")
    taxonomy = with_concordance_titles(editions.taxonomy, lookup.concordance)
    resolver = LabelResolver(taxonomy, "stop", columns.path_separator, uncodable=options.uncodable)
    split_count = sum(map(len, splits.values()))
    log.info(
        f"Training a model of the new edition, for {plural(split_count, 'label')} that were split."
    )
    with suppress_logs(logging.WARNING):
        batches = _training_batches(migration, coded)
        pipeline = train_on(
            batches, None, resolver, columns, options, executor, Provenance(), index
        )

    with progress("Choosing successors", split_count) as advance:
        for label, occurrences in splits.items():
            rows = np.array([row for row, _ in occurrences])
            choices = choose_successors(pipeline, texts.take(rows), lookup.successors[label], sure)
            for (row, position), choice in zip(occurrences, choices, strict=True):
                if label in lookup.incomplete:
                    choice = choice._replace(is_sure=False)
                migration.recoded[row][position] = choice
            advance(len(occurrences))
    return migration


def _recode_by_concordance(
    documents: Documents, lookup: _Lookup
) -> tuple[list[list[Recoded]], dict[str, list[tuple[int, int]]]]:
    """Recodes the labels that have one successor, and leaves the others open.

    It also gives where each split label occurs: the row, and the position among the row's labels.
    """
    recoded = []
    splits = defaultdict(list)
    missing: dict[str, int] = {}  # By label with no successor, the first row that has it.
    for row, labels in enumerate(documents.labels):
        new_labels = []
        for position, label in enumerate(labels):
            successors = lookup.successors.get(label, [])
            if len(successors) == 1:
                is_sure = label not in lookup.incomplete
                new_labels.append(Recoded(successors[0], 1.0, is_sure, "concordance"))
                continue
            new_labels.append(Recoded(None))
            if successors:
                splits[label].append((row, position))
            else:
                missing.setdefault(label, documents.rows[row])
        recoded.append(new_labels)

    if missing:
        examples = ExampleCounter()
        for label, row in missing.items():
            examples.add(f"{quote(label)} in row {row}")
        log.warning(
            f"{lookup.concordance.origin} gives no successor for {plural(len(missing), 'code')}, "
            f"whose rows go to review: {examples}."
        )
    return recoded, splits


def _training_batches(migration: Migration, coded: Documents | None) -> list[Documents] | None:
    """None if the rows have too few classes, so that the model learns from the names alone."""
    sources = [replace(migration.sure_rows(), by_machine=None)]
    if coded is not None:
        sources.append(coded)
    if len({labels for source in sources for labels in source.labels}) < 2:
        return None
    return [batch for source in sources if len(source) for batch in source.batches()]


def in_new_edition(
    rows: Documents,
    editions: Editions,
    columns: Columns,
    options: Options,
    executor: Executor,
    index: Documents | None,
) -> tuple[Documents, int]:
    """Rows to train on, less those whose new labels are in doubt; and how many codes they had."""
    migration = migrate(rows, editions, columns, options, executor, index)
    sure = migration.sure_rows()
    left_out = sum(map(bool, rows.labels)) - len(sure)
    if left_out:
        log.warning(
            f"Left out {plural(left_out, 'row')} whose new code is in doubt. metatd migrate shows "
            "which."
        )
    return sure, len(migration.successors)
