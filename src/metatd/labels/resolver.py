"""Resolving training labels to classes as they are read, or making a taxonomy out of them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from metatd.core.errors import InputError, check_choice
from metatd.core.messages import (
    ExampleCounter,
    get_logger,
    plural,
    quote,
    quote_list,
    suppress_logs,
)
from metatd.data import patent_symbols
from metatd.data.documents import Documents
from metatd.data.taxonomy import Entry, Taxonomy, build_taxonomy
from metatd.io.cells import PATH_SEPARATOR, as_id, column_key, is_filler, split_path
from metatd.io.taxonomies.builder import (
    TaxonomyBuilder,
    build,
    from_prefixes,
    warn_of_case_variants,
)
from metatd.io.taxonomies.nesting import CodeNesting
from metatd.labels.depth import CutMatcher, cut_to, matcher_for
from metatd.labels.filters import labelled_only
from metatd.labels.matcher import LabelMatcher, warn_of_blanks
from metatd.labels.plausibility import senseless_labels

log = get_logger(__name__)

_NEARLY_ALL = 0.9
_MANY_LABELS = 10

UNKNOWN_LABELS = ("stop", "skip", "prefix")


def as_path_id(label: str, separator: str | None) -> str:
    """The same id for `A>B` and `A > B`."""
    separator = separator or PATH_SEPARATOR
    steps = split_path(label, separator)
    return separator.join(steps) if len(steps) > 1 else label


def _with_class(taxonomy: Taxonomy, id: str) -> Taxonomy:
    return build_taxonomy(taxonomy.entries() | {id: Entry()}, taxonomy.language)


def _is_several_labels(cell: str, matcher: LabelMatcher) -> bool:
    return any(
        all(matcher.match(label.strip()) for label in cell.split(separator)) for separator in ",; |"
    )


class LabelResolver:
    """Turns labels into class ids, and keeps count of those that are not classes.

    With no taxonomy the labels make one: by their paths, by their prefixes, or flat.
    """

    def __init__(
        self,
        taxonomy: Taxonomy | None,
        unknown_labels: str = "stop",
        path_separator: str | None = None,
        by_prefix: bool = False,
        uncodable: str | None = None,
        depth: int | None = None,
    ) -> None:
        """The label `uncodable` becomes a class at the top, if the taxonomy does not have it."""
        check_choice("--unknown-labels", unknown_labels, UNKNOWN_LABELS)
        if taxonomy and taxonomy.depth:  # A list that has been cut stays so.
            depth = min(taxonomy.depth, depth or taxonomy.depth)
        if uncodable and taxonomy:
            if uncodable_id := LabelMatcher(taxonomy.whole, path_separator).match(uncodable):
                uncodable = uncodable_id
            else:
                taxonomy = _with_class(taxonomy.whole, uncodable)
        # The user's, without the classes that labels add to it; and that down to the depth.
        self.given_taxonomy = taxonomy and taxonomy.whole
        self.cut_taxonomy = taxonomy and cut_to(taxonomy, depth, uncodable)
        self.depth = depth
        self.policy = unknown_labels
        self.uncodable = uncodable
        self.by_prefix = by_prefix
        self._separator = path_separator
        self._matcher = (
            matcher_for(self.cut_taxonomy, path_separator) if self.cut_taxonomy else None
        )
        self._nesting = None
        if self.given_taxonomy and self.policy == "prefix":
            self._nesting = CodeNesting(self.given_taxonomy.ids)

        self._ids: dict[str, str | None] = {}  # By label as written.
        self._uncut_ids: set[str] = set()  # With no taxonomy, the classes that the labels name.
        self._added_parents: dict[str, str] = {}  # By the id of each class that a label added.
        self._taxonomy: Taxonomy | None = None  # Cached until a new label is met.
        self.unknown: Counter[str] = Counter()
        self._label_counts: Counter[str] = Counter()  # Kept only if there is no taxonomy.
        self._first_rows: dict[str, str] = {}  # Where each unknown label was first met.
        # Labels such as `NA`. They are blanks if the taxonomy lacks them, and classes without one.
        self.blanks = ExampleCounter()
        self._blank_labels: set[str] = set()
        self._spellings: dict[str, str] = {}  # With no taxonomy, each patent group's first one.

    def with_options(self, uncodable: str | None, depth: int | None) -> "LabelResolver":
        """A new resolver, which has met no labels yet."""
        return LabelResolver(
            self.cut_taxonomy,
            unknown_labels=self.policy,
            path_separator=self._separator,
            by_prefix=self.by_prefix,
            uncodable=as_id(uncodable) or None,
            depth=depth or self.depth,
        )

    def ids_of(self, labels: Iterable[str]) -> Mapping[str, str | None]:
        """By label, for these and all the earlier ones: its class, if it has one."""
        new = {label: self._resolve_new_label(label) for label in labels if label not in self._ids}
        if new and self.depth and self._matcher is None:
            new = self._cut_without_taxonomy(new, self.depth)
        self._ids |= new
        return self._ids

    def _cut_without_taxonomy(
        self, ids: dict[str, str | None], depth: int
    ) -> dict[str, str | None]:
        classes = {id for id in ids.values() if id and id != self.uncodable}
        separator = self._separator or PATH_SEPARATOR
        paths = {id: split_path(id, separator) for id in classes}
        if not self.by_prefix and all(len(path) > 1 for path in paths.values()):
            cut = {id: separator.join(path[:depth]) for id, path in paths.items()}
        else:
            with suppress_logs(logging.ERROR):  # The finished taxonomy is the one to report on.
                matcher = matcher_for(cut_to(self._from_labels(), depth), separator)
            cut = {id: matcher.match(id) or id for id in classes}
        self._uncut_ids.update(cut.values())
        return {label: id and cut.get(id, id) for label, id in ids.items()}

    def _resolve_new_label(self, label: str) -> str | None:
        self._taxonomy = None
        if self.uncodable and column_key(label) == column_key(self.uncodable):
            return self.uncodable
        if self._matcher is None:
            if group := patent_symbols.canonical_group(label):
                label = self._spellings.setdefault(group, label)
            if is_filler(label):
                self._blank_labels.add(label)
            path_id = as_path_id(label, self._separator)
            self._uncut_ids.add(path_id)
            return path_id
        if self._matcher.is_blank(label):
            self._blank_labels.add(label)
            return None
        id = self._matcher.match(label)
        is_unknown = id is None and label not in self._matcher.deprecated
        if is_unknown and self._nesting and (parent := self._nesting.parent_of(label)):
            if isinstance(self._matcher, CutMatcher) and (above := self._matcher.at_depth(parent)):
                return above
            self._added_parents[label] = parent
            return label
        return id

    def relabel(self, batch: Documents) -> list[tuple[str, ...]]:
        """Each document's class ids. Labels that have no class are counted and left out."""
        distinct = dict.fromkeys(chain.from_iterable(batch.labels))
        ids = self.ids_of(distinct)
        if self._matcher is None:
            self._label_counts.update(chain.from_iterable(batch.labels))
        if all(ids[label] == label and label not in self._blank_labels for label in distinct):
            # The usual case, and a quick one: only repeats need removing.
            return [
                labels if len(set(labels)) == len(labels) else tuple(dict.fromkeys(labels))
                for labels in batch.labels
            ]

        resolved = []
        for row, labels in zip(batch.rows, batch.labels, strict=True):
            for label in labels:
                if label in self._blank_labels:
                    self.blanks.add(f"{quote(label)} in row {row} of {batch.origin}")
                elif ids[label] is None:
                    self.unknown[label] += 1
                    self._first_rows.setdefault(label, f"row {row} of {batch.origin}")
            resolved.append(tuple(dict.fromkeys(filter(None, map(ids.get, labels)))))
        return resolved

    def resolve(self, batches: Iterable[Documents], are_rows: bool = True) -> Iterator[Documents]:
        """The documents that have a class. It reads to the end before refusing any labels.

        `are_rows` is False for an index or a development set, where each document may well have a
        class of its own.
        """
        dropped_rows = 0
        added_before = len(self._added_parents)
        self.unknown.clear()
        self._label_counts.clear()
        self.blanks = ExampleCounter()
        batches = labelled_only(batches)
        if self.by_prefix and self.depth:  # Only all the codes tell whether 3.10 is below 3.1.
            batches = list(batches)
            self.ids_of({x: None for batch in batches for x in chain.from_iterable(batch.labels)})
        for batch in batches:
            kept = batch.relabelled(self.relabel(batch))
            dropped_rows += len(batch) - len(kept)
            if len(kept) and not self.refuses():
                yield kept
        if self.refuses():
            raise InputError(self.refusal())
        if problem := self.senseless_labels(are_rows):
            raise InputError(problem)
        self.report()
        if self.unknown:
            log.warning(
                f"Dropped {plural(self.unknown.total(), 'label')} that the taxonomy lacks, "
                f"and so {plural(dropped_rows, 'row')}: {self.unknown_examples()}."
            )
        if added := list(self._added_parents)[added_before:]:
            log.info(
                f"Added {plural(len(added), 'class', 'classes')} under their prefixes: "
                f"{quote_list(added)}."
            )

    def report(self) -> None:
        """Logs the labels that look blank, and the deprecated ones that were replaced."""
        if self._matcher:
            warn_of_blanks(self.blanks)
            self._matcher.report_replacements()
        elif self.blanks.count:
            log.warning(
                f"Took {plural(self.blanks.count, 'label')} that may mean no label as classes: "
                f"{self.blanks}. Empty those cells, or give a --taxonomy, which then decides."
            )

    def senseless_labels(self, are_rows: bool = True) -> str | None:
        """The error message, if the labels that were met cannot be meant as classes."""
        separator = self._separator or PATH_SEPARATOR
        # A class with one row still teaches its ancestors.
        nest = self.by_prefix or all(len(split_path(x, separator)) > 1 for x in self._label_counts)
        return senseless_labels(self._label_counts, may_be_unique=nest or not are_rows)

    def refuses(self) -> bool:
        return bool(self.unknown) and self.policy != "skip"

    def unknown_examples(self, most: int = 5) -> str:
        assert self._matcher is not None
        examples = [
            f"{self._matcher.advice(label)} in {self._first_rows[label]}"
            for label in islice(self.unknown, most)
        ]
        return str(ExampleCounter(len(self.unknown), examples))

    def refusal(self) -> str:
        """The error message for the unknown labels."""
        assert self._matcher is not None
        if self.policy == "prefix":
            remedy = (
                "No id is a prefix of these. Mend them, or drop them with --unknown-labels skip."
            )
        else:
            remedy = (
                "Drop them with --unknown-labels skip, or add each under its longest prefix with "
                "--unknown-labels prefix."
            )
        if self.unknown.keys() <= self._matcher.deprecated.keys():
            remedy = "Give those rows a current class, or drop them with --unknown-labels skip."
        elif any(_is_several_labels(label, self._matcher) for label in islice(self.unknown, 20)):
            remedy = f"If a cell holds several labels, give their --label-separator. {remedy}"
        elif depth := self._depth_that_fits():
            remedy = f"They go deeper than the list does. --depth {depth} cuts them to it. {remedy}"
        elif len(self.unknown) > max(_NEARLY_ALL * len(self._ids), _MANY_LABELS):
            remedy = (
                "That is nearly all of them. Check that --label names the codes, and that "
                f"--taxonomy is their list. If both are right: {remedy}"
            )
        return (
            f"The taxonomy lacks {plural(self.unknown.total(), 'label')} "
            f"({len(self.unknown):,} distinct): {self.unknown_examples()}. {remedy}"
        )

    def _depth_that_fits(self) -> int | None:
        """The list's last level, if most labels are unknown and lie below that."""
        if self.given_taxonomy is None or 2 * len(self.unknown) < len(self._ids):
            return None
        depth = len(self.given_taxonomy.level_sizes)
        matcher = matcher_for(cut_to(self.given_taxonomy, depth), self._separator)
        fitting = [matcher.match(label) is not None for label in islice(self.unknown, 100)]
        return depth if 2 * sum(fitting) > len(fitting) and depth != self.depth else None

    def taxonomy(self) -> Taxonomy:
        """It has a class for every label that has been resolved so far."""
        if self.cut_taxonomy and not self._added_parents:
            return self.cut_taxonomy
        if self._taxonomy is None:
            given = self.given_taxonomy
            whole = self._extended(given) if given else self._from_labels()
            if self.depth and self._uncut_ids and max(whole.levels) == 1:
                raise InputError(
                    "--depth needs levels, and these labels have none. Give their --taxonomy, or "
                    "--taxonomy-layout prefix if they are codes that nest."
                )
            if self.uncodable and self.uncodable not in whole:
                whole = _with_class(whole, self.uncodable)
            self._taxonomy = cut_to(whole, self.depth, self.uncodable)
        return self._taxonomy

    def _extended(self, taxonomy: Taxonomy) -> Taxonomy:
        # A new class has no name, so it takes its parent's, which says more than none.
        added = {
            id: Entry(name=taxonomy.name(parent), parents=[parent])
            for id, parent in self._added_parents.items()
        }
        return build_taxonomy(taxonomy.entries() | added, taxonomy.language)

    def _from_labels(self) -> Taxonomy:
        ids = self._uncut_ids
        if self.by_prefix or patent_symbols.are_symbols(ids):
            return build([from_prefixes(ids)], "the labels")
        separator = self._separator or PATH_SEPARATOR
        paths = {id: split_path(id, separator) for id in ids}
        if all(len(path) < 2 for path in paths.values()):
            flat = build_taxonomy({id: Entry() for id in ids})
            warn_of_case_variants(flat, "the labels")
            return flat
        builder = TaxonomyBuilder("paths")
        for id, path in paths.items():
            builder.add_path(path if len(path) > 1 else [id], separator)
        return build([builder], "the labels")
