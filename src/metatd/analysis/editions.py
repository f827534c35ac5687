"""Recoding rows into a new edition of their code list, and saying what changed in it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, suppress_logs
from metatd.data.columns import Columns
from metatd.data.concordance import Concordance
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy, build_taxonomy
from metatd.io.cells import column_key
from metatd.io.sources import LabelledTable
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.io.writers import OutputTable
from metatd.labels.concordances import ConcordanceOptions, read_concordance
from metatd.labels.matcher import LabelMatcher
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.training.fitting import train_on
from metatd.training.options import Options
from metatd.training.provenance import Provenance

log = get_logger(__name__)

SURE = 0.9


class Recoded(NamedTuple):
    """One old label of one row."""

    label: str | None
    score: float | None = None
    is_sure: bool = False
    source: str = ""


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
    if taxonomy is None or (concordance is None and (needs_concordance or old_taxonomy is None)):
        raise InputError("A change of edition needs a --concordance, and the new --taxonomy.")
    old = None if old_taxonomy is None else read_taxonomy(old_taxonomy)
    return Editions(taxonomy, concordance, hints or ConcordanceOptions(), old)


@dataclass
class Migration:
    documents: Documents
    taxonomy: Taxonomy
    successors: dict[
        str, list[str]
    ]  # By label, as the rows have it. Those in no table are left out.
    recoded: list[list[Recoded]]  # By row, for each of its labels.

    def sheet(self, rows: LabelledTable, separator: str) -> OutputTable:
        join = (separator or "|").join

        def cells(labels: tuple[str, ...], own: list[Recoded]) -> list[Any]:
            ids = list(dict.fromkeys(one.label for one in own if one.label))
            names = [self.taxonomy.name(id) if id in self.taxonomy else "" for id in ids]
            sources, scores = (
                {one.source for one in own},
                [one.score for one in own if one.score is not None],
            )
            split = [
                id for x in labels if len(ids_of := self.successors.get(x, ())) > 1 for id in ids_of
            ]
            return [
                *(
                    join(labels),
                    join(ids),
                    join(names) if any(names) else "",
                    min(scores, default=None),
                ),
                "auto" if own and all(one.is_sure for one in own) else "review",
                next(
                    (source for source in ("model", "index", "concordance") if source in sources),
                    "",
                ),
                join(dict.fromkeys(split)),
            ]

        names = ("label", "name", "score", "status", "source", "choices")
        added = {"given_label": str} | {
            f"predicted_{name}": float if name == "score" else str for name in names
        }
        return rows.with_columns(added, map(cells, self.documents.labels, self.recoded))

    def sure_rows(self) -> Documents:
        labels = [
            tuple({one.label or "": 0 for one in own}) if all(one.is_sure for one in own) else ()
            for own in self.recoded
        ]
        return self.documents.relabelled(labels)

    def summary(self) -> dict[str, Any]:
        outcomes, splits, missing = (
            Counter[str](),
            defaultdict[str, list[Recoded]](list),
            Counter[str](),
        )
        for labels, own in zip(self.documents.labels, self.recoded, strict=True):
            for label, one in zip(labels, own, strict=True):
                if not self.successors.get(label):
                    missing[label] += 1
                    outcomes["no successor"] += 1
                elif one.source == "concordance" and one.is_sure:
                    outcomes["same code" if one.label == label else "one successor"] += 1
                else:
                    splits[label].append(one)
                    outcomes["split, sure" if one.is_sure else "split, for review"] += 1
        return {
            "rows": len(self.recoded),
            "labels": {
                name: outcomes[name]
                for name in (
                    "same code",
                    "one successor",
                    "split, sure",
                    "split, for review",
                    "no successor",
                )
            },
            "splits": [
                {
                    "old": label,
                    "rows": len(own),
                    "successors": len(self.successors[label]),
                    "for_review": sum(not one.is_sure for one in own),
                }
                | {
                    "commonest": [
                        f"{id} ({n})"
                        for id, n in Counter(one.label for one in own if one.label).most_common(3)
                    ]
                }
                for label, own in sorted(splits.items(), key=lambda item: -len(item[1]))
            ],
            "missing": [{"old": label, "rows": count} for label, count in missing.most_common()],
        }


def _successors_of(
    labels: Iterable[str], editions: Editions
) -> tuple[Concordance, dict[str, list[str]], set[str]]:
    """By label, for those that the table has; and the labels whose successors it has not all of."""
    old = editions.old_taxonomy
    matcher = LabelMatcher(old) if old else None
    codes = {label: (matcher and matcher.match(label)) or label for label in labels}
    concordance = read_concordance(
        editions.concordance, editions.hints, editions.taxonomy, set(codes.values())
    )
    by_key: defaultdict[str, list[str]] = defaultdict(list)
    for code in concordance.successors:
        by_key[column_key((matcher and matcher.match(code)) or code)].append(code)
    successors, incomplete = {}, set()
    for label, code in codes.items():
        listed, below = list(by_key.get(column_key(code), ())), [code]
        for id in (
            below if old and code in old and not listed else ()
        ):  # A broad code has its children's.
            listed += by_key.get(column_key(id), ())
            below += old.children(id) if old else []
        if listed:
            successors[label] = list(
                dict.fromkeys(id for own in listed for id in concordance.successors[own])
            )
            incomplete |= {label} if concordance.incomplete.intersection(listed) else set()
    return concordance, successors, incomplete


def _with_pieces(taxonomy: Taxonomy, concordance: Concordance) -> Taxonomy:
    """Where the table words each piece of a split class, that is a synonym of its new class."""
    entries = taxonomy.entries()
    for code, ids in concordance.successors.items():
        titles = {id: concordance.titles.get((code, id), "") for id in ids}
        places = zip(*(title.split() for title in titles.values()), strict=False)
        shared = len(list(takewhile(lambda words: len(set(words)) == 1, places)))
        for id, title in titles.items() if len(ids) > 1 else ():
            entries[id].synonyms += filter(None, [" ".join(title.split()[shared:])])
    return build_taxonomy(entries, taxonomy.language)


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
    """`index` and `coded` are in the new edition."""
    taxonomy, uncodable = editions.taxonomy, column_key(options.uncodable or "")
    if not (labels := dict.fromkeys(label for own in documents.labels for label in own)):
        raise InputError("There are no labelled documents.")
    concordance, successors, incomplete = _successors_of(
        [x for x in labels if column_key(x) != uncodable], editions
    )
    successors |= {label: [label] for label in labels if column_key(label) == uncodable}
    recoded, asked, missing = (
        list[list[Recoded]](),
        defaultdict[str, list[tuple[int, int]]](list),
        ExampleCounter(),
    )
    for row, own in enumerate(documents.labels):
        recoded.append([])
        for place, label in enumerate(own):
            ids = successors.get(label, [])
            if not ids and labels[label] is None:
                labels[label] = True
                missing.add(f"{quote(label)} in row {documents.rows[row]}")
            if len(ids) > 1:
                asked[label].append((row, place))
            recoded[-1].append(
                Recoded(ids[0], 1.0, label not in incomplete, "concordance")
                if len(ids) == 1
                else Recoded(None)
            )
    if missing.count:
        log.warning(
            f"{concordance.origin} gives no successor for {plural(missing.count, 'code')}, whose "
            f"rows go to review: {missing}."
        )
    migration = Migration(documents, taxonomy, successors, recoded)
    if not asked:
        return migration
    if not isinstance(documents.content, Texts):
        raise InputError("Choosing among the successors of a split code needs text.")

    carried_over = replace(migration.sure_rows(), by_machine=None)
    known = [batch for batch in (carried_over, coded) if batch is not None and len(batch)]
    resolver = LabelResolver(
        _with_pieces(taxonomy, concordance),
        "stop",
        columns.path_separator,
        uncodable=options.uncodable,
    )
    log.info(
        "Training a model of the new edition, for "
        f"{plural(sum(map(len, asked.values())), 'label')} that were split."
    )
    with suppress_logs(logging.WARNING):
        has_classes = len({own for batch in known for own in batch.labels}) > 1
        batches = [part for batch in known for part in batch.batches()] if has_classes else None
        pipeline = train_on(
            batches, None, resolver, columns, options, executor, Provenance(), index
        )
    with progress("Choosing successors", sum(map(len, asked.values()))) as advance:
        for label, places in asked.items():
            texts = documents.content.take(np.array([row for row, _ in places]))
            for (row, place), one in zip(
                places, _choose(pipeline, texts, successors[label], sure), strict=True
            ):
                recoded[row][place] = one._replace(is_sure=one.is_sure and label not in incomplete)
            advance(len(places))
    return migration


def _choose(pipeline: Pipeline, texts: Texts, successors: list[str], sure: float) -> list[Recoded]:
    taxonomy, chosen = pipeline.taxonomy, []
    try:
        predictor = Predictor(
            pipeline, PredictOptions(top=len(taxonomy), within=successors, lengthens=False)
        )
    except InputError:  # None of them has a name or a row.
        return [Recoded(None)] * len(texts)
    # A successor may be a broad class, which stands for all below it.
    numbers = list(map(taxonomy.number, successors))
    for batch in Documents(texts, [()] * len(texts), "", range(len(texts))).batches():
        answers = predictor.answer(batch.content)
        ranked = answers.ranked
        for row, ruling in enumerate(answers.rulings or [None] * len(batch)):
            shares: defaultdict[int, float] = defaultdict(float)
            for number, score in zip(
                ranked[row].tolist(), ranked.take(np.array([row])).values.tolist(), strict=True
            ):
                if above := [n for n in taxonomy.distances_up(number) if n in numbers]:
                    shares[above[0]] += score
            if not sum(shares.values()):
                chosen.append(Recoded(None))
                continue
            best = max(shares, key=shares.__getitem__)
            share = shares[best] / sum(shares.values())
            # Scores that only rank can make nothing sure.
            is_sure = bool(ruling) or (share >= sure and pipeline.held_out is not None)
            chosen.append(
                Recoded(
                    taxonomy.ids[best], round(share, 6), is_sure, "index" if ruling else "model"
                )
            )
    return chosen


def changes_between(editions: Editions) -> dict[str, list[str]]:
    """By the concordance, the old taxonomy, or both."""
    new, old, changes = editions.taxonomy, editions.old_taxonomy, dict[str, list[str]]()
    if editions.concordance is not None:
        concordance = read_concordance(
            editions.concordance, editions.hints, new, old.ids if old else ()
        )
        successors = concordance.successors
        sources = Counter(id for ids in successors.values() for id in ids)
        changes = {
            name: [] for name in ("same code", "renumbered", "merged", "split", "no successor")
        }
        for code, ids in successors.items():
            single = (
                "merged"
                if ids and sources[ids[0]] > 1
                else "same code"
                if ids == [code]
                else "renumbered"
            )
            kind = "split" if len(ids) > 1 else single if ids else "no successor"
            changes[kind].append(
                code if kind in ("same code", "no successor") else f"{code} > {', '.join(ids)}"
            )
        changes["new leaves that the table lacks"] = [
            id for id in new if not new.children(id) and id not in sources
        ]
        if old:
            listed = set(map(column_key, successors))
            changes["old leaves that the table lacks"] = [
                id for id in old if not old.children(id) and column_key(id) not in listed
            ]
    if old:
        kept = [id for id in old if id in new]
        changes["ids dropped"], changes["ids added"] = (
            [id for id in a if id not in b] for a, b in ((old, new), (new, old))
        )
        changes["renamed"] = [
            id for id in kept if column_key(old.name(id)) != column_key(new.name(id))
        ]
        changes["moved"] = [id for id in kept if set(old.parents(id)) != set(new.parents(id))]
    return changes


def successors_of(labels: Iterable[str], editions: Editions) -> dict[str, list[str]]:
    """By label, for those that the concordance has among its old codes."""
    with suppress_logs(logging.ERROR):
        return _successors_of(labels, editions)[1]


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
    if left := sum(map(bool, rows.labels)) - len(sure):
        log.warning(
            f"Left out {plural(left, 'row')} whose new code is in doubt. metatd migrate shows "
            "which."
        )
    return sure, len(migration.successors)
