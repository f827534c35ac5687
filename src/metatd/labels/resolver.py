"""Training labels, checked against the taxonomy as they stream past."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from metatd.core.errors import InputError, check_choice
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.data.documents import Documents
from metatd.data.taxonomy import Entry, Taxonomy, build_taxonomy
from metatd.io.cells import PATH_SEPARATOR, as_id, column_key, is_filler, split_path
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.finishing import finish, warn_of_twins
from metatd.io.taxonomies.prefixes import Nesting, from_prefixes
from metatd.labels.filters import labelled_only
from metatd.labels.matcher import LabelMatcher, warn_of_blanks

log = get_logger(__name__)

UNKNOWN_LABELS = ("stop", "skip", "prefix")


def as_path_id(label: str, separator: str | None) -> str:
    """The same id for `A>B` and `A > B`."""
    separator = separator or PATH_SEPARATOR
    parts = split_path(label, separator)
    return separator.join(parts) if len(parts) > 1 else label


def _with_class(taxonomy: Taxonomy, id: str) -> Taxonomy:
    return build_taxonomy(taxonomy.entries() | {id: Entry()}, taxonomy.language)


class LabelResolver:
    """With no taxonomy, the labels make one: by their paths, by their prefixes, or flat."""

    def __init__(
        self,
        taxonomy: Taxonomy | None,
        unknown_labels: str = "stop",
        path_separator: str | None = None,
        by_prefix: bool = False,
        uncodable: str | None = None,
    ) -> None:
        """The label `uncodable` is a class at the top, if the taxonomy does not have it."""
        check_choice("unknown_labels", unknown_labels, UNKNOWN_LABELS)
        if uncodable and taxonomy:
            if found := LabelMatcher(taxonomy, path_separator).match(uncodable):
                uncodable = found
            else:
                taxonomy = _with_class(taxonomy, uncodable)
        self.given, self.policy, self.uncodable = taxonomy, unknown_labels, uncodable
        self._separator, self.by_prefix = path_separator, by_prefix
        self._matcher = None if taxonomy is None else LabelMatcher(taxonomy, path_separator)
        self._nesting = Nesting(taxonomy.ids) if taxonomy and unknown_labels == "prefix" else None
        self._classes: dict[str, str | None] = {}  # By label as written.
        self._added: dict[str, str] = {}  # New classes, with their parents.
        self._taxonomy: Taxonomy | None = None
        self.unknown: Counter[str] = Counter()
        self.first_rows: dict[str, str] = {}
        # Labels such as `NA`: blanks if the taxonomy lacks them, and classes if there is none.
        self.blanks = ExampleCounter()
        self._blank_labels: set[str] = set()

    def with_uncodable(self, label: str | None) -> "LabelResolver":
        """A fresh one."""
        settings = self.given, self.policy, self._separator, self.by_prefix
        return LabelResolver(*settings, as_id(label) or None)

    def _class_of(self, label: str) -> str | None:
        self._taxonomy = None
        matcher = self._matcher
        if self.uncodable and column_key(label) == column_key(self.uncodable):
            return self.uncodable
        if matcher.is_blank(label) if matcher else is_filler(label):
            self._blank_labels.add(label)
        if matcher is None:
            return as_path_id(label, self._separator)
        id = matcher.match(label)
        lacking = id is None and label not in self._blank_labels and label not in matcher.deprecated
        if lacking and self._nesting and (parent := self._nesting.parent_of(label)):
            self._added[id := label] = parent
        return id

    def relabel(self, batch: Documents) -> list[tuple[str, ...]]:
        """Each document's classes. It notes the labels that have none."""
        classes, resolved = self._classes, []
        as_written = True
        for label in dict.fromkeys(chain.from_iterable(batch.labels)):
            if label not in classes:
                classes[label] = self._class_of(label)
            as_written = as_written and classes[label] == label and label not in self._blank_labels
        if as_written:
            return [
                own if len(set(own)) == len(own) else (*dict.fromkeys(own),) for own in batch.labels
            ]
        for row, labels in zip(batch.rows, batch.labels, strict=True):
            for label in labels:
                if label in self._blank_labels:
                    self.blanks.add(f"{quote(label)} in row {row} of {batch.origin}")
                elif classes[label] is None:
                    self.unknown[label] += 1
                    self.first_rows.setdefault(label, f"row {row} of {batch.origin}")
            resolved.append(tuple({id: 0 for label in labels if (id := classes[label])}))
        return resolved

    def resolve(self, batches: Iterable[Documents]) -> Iterator[Documents]:
        emptied, added = 0, len(self._added)
        self.unknown.clear()
        self.blanks = ExampleCounter()
        for batch in labelled_only(batches):
            kept = batch.relabelled(self.relabel(batch))
            emptied += len(batch) - len(kept)
            if len(kept) and not self.refuses():
                yield kept
        if self.refuses():
            raise InputError(self.refusal())
        self.report()
        if self.unknown:
            log.warning(
                f"Dropped {plural(self.unknown.total(), 'label')} that the taxonomy lacks, "
                f"and so {plural(emptied, 'row')}: {self.unknown_examples()}."
            )
        if new := list(self._added)[added:]:
            log.info(
                f"Added {plural(len(new), 'class', 'classes')} under their prefixes: "
                f"{quote_list(new)}."
            )

    def report(self) -> None:
        """Says which labels were not taken at their word, or perhaps should not have been."""
        if self._matcher:
            warn_of_blanks(self.blanks)
            self._matcher.report_replacements()
        elif self.blanks.count:
            log.warning(
                f"Took {plural(self.blanks.count, 'label')} that may mean no label as classes: "
                f"{self.blanks}. Empty those cells, or give a --taxonomy, which then decides."
            )

    def refuses(self) -> bool:
        return bool(self.unknown) and self.policy != "skip"

    def unknown_examples(self, most: int = 5) -> str:
        assert self._matcher is not None
        shown = [
            f"{self._matcher.advice(x)} in {self.first_rows[x]}" for x in islice(self.unknown, most)
        ]
        return str(ExampleCounter(len(self.unknown), shown))

    def refusal(self) -> str:
        remedy = (
            "No id is a prefix of these. Mend them, or drop them with --unknown-labels skip."
            if self.policy == "prefix"
            else "Drop them with --unknown-labels skip, or add each under its longest prefix with "
            "--unknown-labels prefix."
        )
        if self._matcher and self.unknown.keys() <= self._matcher.deprecated.keys():
            remedy = "Give those rows a current class, or drop them with --unknown-labels skip."
        elif self._matcher and any(
            self._is_list(label, self._matcher) for label in islice(self.unknown, 20)
        ):
            remedy = f"If a cell holds several labels, give their --label-separator. {remedy}"
        return (
            f"The taxonomy lacks {plural(self.unknown.total(), 'label')} "
            f"({len(self.unknown):,} distinct): {self.unknown_examples()}. {remedy}"
        )

    @staticmethod
    def _is_list(label: str, matcher: LabelMatcher) -> bool:
        return any(
            all(matcher.match(part.strip()) for part in label.split(mark)) for mark in ",; |"
        )

    def taxonomy(self) -> Taxonomy:
        if self._taxonomy is None:
            self._taxonomy = self._extended(self.given) if self.given else self._from_labels()
            if self.uncodable and self.uncodable not in self._taxonomy:
                self._taxonomy = _with_class(self._taxonomy, self.uncodable)
        return self._taxonomy

    def _extended(self, given: Taxonomy) -> Taxonomy:
        # A new class has no name of its own, and its parent's says more than none.
        added = {id: Entry(given.name(parent), [parent]) for id, parent in self._added.items()}
        return build_taxonomy(given.entries() | added, given.language) if added else given

    def _from_labels(self) -> Taxonomy:
        ids = {id for id in self._classes.values() if id and id != self.uncodable}
        if self.by_prefix:
            return finish([from_prefixes(ids)], "the labels")
        separator = self._separator or PATH_SEPARATOR
        paths = {id: split_path(id, separator) for id in ids}
        if all(len(path) < 2 for path in paths.values()):
            flat = build_taxonomy({id: Entry() for id in ids})
            warn_of_twins(flat, "the labels")
            return flat
        draft = Draft("paths")
        for id, path in paths.items():
            draft.add_path(path if len(path) > 1 else [id], separator)
        return finish([draft], "the labels")
