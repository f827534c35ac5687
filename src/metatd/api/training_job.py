"""Training from all that an office has: coded rows of two editions, decisions, and a sample."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

from metatd.analysis.editions import Editions, editions_of, in_new_edition, successors_of
from metatd.api.retraining import TrainingInput, TrainingSources, corrections_input
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural, quote_list
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.features.alphabet import installed_alphabet
from metatd.io.documents.formats import rows_in
from metatd.io.documents.reading import ReadOptions
from metatd.io.predictions_table import GIVEN_LABEL
from metatd.labels.corrections import (
    Corrections,
    DecidedRow,
    read_corrections,
    with_fields_only,
    with_given_ids,
    with_given_labels,
)
from metatd.labels.depth import matcher_for
from metatd.labels.filters import merge_if_requested
from metatd.labels.matcher import LabelMatcher
from metatd.labels.resolver import LabelResolver, as_path_id
from metatd.model.exact_match import keys_of
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.review.ledger import Ledger, is_database
from metatd.review.training_rows import decided_rows, superseded_rows
from metatd.storage.code_list import CodeList, ListedClass
from metatd.training.earlier_model import EarlierModel
from metatd.training.fitting import train_on
from metatd.training.options import Options
from metatd.training.provenance import PYTHON_DATA, Provenance
from metatd.training.recalibration import calibrate

log = get_logger(__name__)

_FILE_SETTINGS = ("format", "encoding", "sheet")


@dataclass
class TrainingJob:
    sources: TrainingSources
    reading: ReadOptions
    resolver: LabelResolver
    options: Options
    index: Documents | None
    earlier: EarlierModel
    inputs: Provenance  # It fills up as the sources are read.

    def run(self, executor: Executor) -> Pipeline:
        sources = self.sources
        columns = self.reading.columns
        editions = None
        if sources.concordance is not None or sources.old_taxonomy is not None:
            editions = editions_of(
                self.resolver.given_taxonomy,
                sources.concordance,
                sources.old_taxonomy,
                sources.concordance_options,
            )

        index = self.index
        replaced: dict[str, list[str]] = {}
        rows: Iterable[Documents]
        if sources.corrections:
            old_decisions, decisions = self._read_decisions(editions)
            rows = self._corrected_rows(old_decisions, decisions, editions, executor)
            if index is not None:
                index, replaced = _corrected_index(index, decisions, self.resolver.cut_taxonomy)
        else:
            rows = self._coded_rows(self.reading, lambda batch: batch, None, editions, executor)

        batches = (
            merge_if_requested(iter(rows), columns) if sources.data or sources.corrections else None
        )
        development = None
        if sources.dev:
            development = merge_if_requested(self._read("dev", sources.dev, self.reading), columns)
        pipeline = train_on(
            batches,
            development,
            self.resolver,
            columns,
            self.options,
            executor,
            self.inputs,
            index,
            self.earlier.reusable,
        )
        if pipeline.index and replaced:
            pipeline = pipeline.replace(index=pipeline.index.replace(replaced=replaced))
        return self._calibrated(pipeline, executor) if sources.calibration else pipeline

    def _reading_for(self, source: TrainingInput, reading: ReadOptions) -> ReadOptions:
        """A file that was found again is read as it was then."""
        return replace(
            reading,
            format=reading.format or source.settings.get("format"),
            encoding=reading.encoding or source.settings.get("encoding"),
            sheet=reading.sheet or source.settings.get("sheet"),
        )

    def _batches(self, source: TrainingInput, reading: ReadOptions) -> Iterator[Documents]:
        if isinstance(source.rows, Documents):
            return source.rows.batches()
        return rows_in([source.rows], self._reading_for(source, reading))

    def _read(self, role: str, source: TrainingInput, reading: ReadOptions) -> Iterator[Documents]:
        """Notes the source in the recipe too."""
        used = self._reading_for(source, reading)
        settings = source.settings | {name: getattr(used, name) for name in _FILE_SETTINGS}
        if role == "data":
            settings["old_edition"] = self._is_old(source)
        return self.inputs.record(role, self._batches(source, reading), source.path, settings)

    def _is_old(self, source: TrainingInput) -> bool:
        """A concordance applies to all the data, unless only some is known to need it."""
        only_some = any(other.is_old_edition for other in self.sources.data)
        return self.sources.concordance is not None and (source.is_old_edition or not only_some)

    def _coded_rows(
        self,
        reading: ReadOptions,
        prepare: Callable[[Documents], Documents],
        old_decisions: Corrections | None,
        editions: Editions | None,
        executor: Executor,
    ) -> Iterator[Documents]:
        """The data, in the edition that is trained for."""

        def read(sources: Iterable[TrainingInput]) -> Iterator[Documents]:
            for source in sources:
                yield from map(prepare, self._read("data", source, reading))

        if editions:
            old_rows = read(filter(self._is_old, self.sources.data))
            if old_decisions:
                old_rows = old_decisions.applied_to(old_rows)
            rows = Documents.join(old_rows)
            sure, codes = in_new_edition(
                rows, editions, reading.columns, self.options, executor, self.index
            )
            self.inputs.add_table(
                "concordance", editions.concordance, codes, asdict(editions.hints)
            )
            if editions.old_taxonomy:
                classes = len(editions.old_taxonomy)
                self.inputs.add_table("old taxonomy", self.sources.old_taxonomy, classes)
            yield from sure.batches()
        yield from read(source for source in self.sources.data if not self._is_old(source))

    def _corrected_rows(
        self,
        old_decisions: list[DecidedRow],
        decisions: list[DecidedRow],
        editions: Editions | None,
        executor: Executor,
    ) -> Iterator[Documents]:
        """Decisions under the old edition go through the concordance with their rows."""
        columns = self.reading.columns
        # A decision is about the rows that have its id, and its cells in all that it looked at.
        names = {name for decision in (*old_decisions, *decisions) for name in decision.fields}
        reading = replace(
            self.reading,
            columns=columns.replace(id=columns.id or "id"),
            id_remembered=self.reading.id_remembered or columns.id is None,
            optional_columns=tuple(sorted(names - {GIVEN_LABEL})),
        )
        taxonomy = editions.old_taxonomy if editions else self.resolver.given_taxonomy
        ids_of = self._fresh_resolver(taxonomy).ids_of
        if self.resolver.depth:
            old_decisions, decisions = (
                [with_given_ids(decision, ids_of, columns.label_separator) for decision in some]
                for some in (old_decisions, decisions)
            )
        rows = self._coded_rows(
            reading,
            lambda batch: with_given_labels(batch, ids_of) if GIVEN_LABEL in names else batch,
            Corrections(old_decisions, columns) if old_decisions else None,
            editions,
            executor,
        )
        rows = self._refusing_new_multi_label(rows, decisions)
        for batch in Corrections(decisions, columns).applied_to(rows):
            yield with_fields_only(batch, columns)

    def _fresh_resolver(self, taxonomy: Taxonomy | None) -> LabelResolver:
        """For looking labels up, without making them classes of the model."""
        return LabelResolver(
            taxonomy,
            path_separator=self.reading.columns.path_separator,
            by_prefix=self.resolver.by_prefix,
            depth=self.resolver.depth,
        )

    def _refusing_new_multi_label(
        self, batches: Iterator[Documents], decisions: list[DecidedRow]
    ) -> Iterator[Documents]:
        """A few decisions from another model's review must not change the kind of model."""
        most_labels = 0
        for batch in batches:
            most_labels = max([most_labels, *map(len, batch.labels)])
            yield batch
        several = [decision for decision in decisions if len(decision.labels) > 1]
        is_settled = self.options.multi_label is not None or self.reading.columns.merge_duplicates
        if several and most_labels == 1 and self.earlier.is_single_label and not is_settled:
            raise InputError(
                f"The rows have one label each, and {plural(len(several), 'decision')} of "
                f"{several[0].origin} give several. Choose --multi-label or --single-label."
            )

    def _labels_in_data(self, only_old: bool) -> set[str]:
        """Standard input cannot be read twice, and shows none."""
        sources = [s for s in self.sources.data if s.hash() and (self._is_old(s) or not only_old)]
        batches = chain.from_iterable(self._batches(source, self.reading) for source in sources)
        return {label for batch in batches for labels in batch.labels for label in labels}

    def _read_decisions(
        self, editions: Editions | None
    ) -> tuple[list[DecidedRow], list[DecidedRow]]:
        """Those under the old edition, and those that hold as they are."""
        old_decisions: list[DecidedRow] = []
        decisions: list[DecidedRow] = []
        paths = [str(source.path) for source in self.sources.corrections]
        ledgers = {path: Ledger(path) for path in paths if is_database(path)}
        entries = [ledger.entries() for ledger in ledgers.values()]
        superseded = dict(zip(ledgers, superseded_rows(entries), strict=True))
        for source, path in zip(self.sources.corrections, paths, strict=True):
            if path in ledgers:
                with closing(ledgers[path]) as ledger:
                    old, new = self._from_ledger(ledger, editions, superseded[path])
                    given = corrections_input(path, len(old) + len(new), ledger)
            else:
                rows = read_corrections(path, self.reading.columns)
                is_old = editions is not None and (
                    source.is_old_edition
                    or _is_of_old_edition(rows, editions, self._labels_in_data(only_old=True))
                )
                old, new = (rows, []) if is_old else ([], rows)
                given = corrections_input(path, len(rows), None)
                given = given.replace(settings=given.settings | {"old_edition": is_old})
            self.inputs.append(given)
            old_decisions += old
            decisions += new
        return old_decisions, decisions

    def _from_ledger(
        self, ledger: Ledger, editions: Editions | None, superseded: set[int]
    ) -> tuple[list[DecidedRow], list[DecidedRow]]:
        taxonomy = self.resolver.given_taxonomy
        if taxonomy is None:
            code_list = self._list_that_fits_labels(ledger)
        else:
            code_list = CodeList.of(taxonomy, self.reading.columns, self._file_names())
        old_labels = self._labels_in_data(only_old=True) if editions else set()
        old_taxonomy = (editions and editions.old_taxonomy) or self.earlier.classes
        known_old = old_taxonomy and CodeList.of(old_taxonomy, self.reading.columns)

        def is_old_edition(other: CodeList) -> bool:
            if editions is None or (other.is_complete and other.hash == code_list.hash):
                return False
            if known_old and known_old.hash != code_list.hash and known_old.extends(other):
                return other.is_complete or not code_list.extends(other)
            has_dropped_codes = any(id in other and id not in code_list for id in old_labels)
            if other.agrees_with(code_list) and not has_dropped_codes:
                return False
            shared = sum(id in other for id in old_labels)
            return 2 * shared >= min(len(old_labels), len(other.classes))

        successors = taxonomy.successors if taxonomy else {}
        return decided_rows(
            ledger, code_list, is_old_edition, successors, self.resolver.uncodable, superseded
        )

    def _file_names(self) -> list[str]:
        """Of the taxonomy and the coded rows, now and for the earlier model."""
        known = [*self.inputs, *self.earlier.inputs]
        names = [one.name for one in known if one.role in ("taxonomy", "data")]
        return names + [Path(source.path or PYTHON_DATA).name for source in self.sources.data]

    def _list_that_fits_labels(self, ledger: Ledger) -> CodeList:
        """With no taxonomy, the rows' own labels show which list they are from."""
        columns = self.reading.columns
        written = self._labels_in_data(only_old=False)
        ids = {as_path_id(label, columns.path_separator) for label in written}
        ids.update(filter(None, self._fresh_resolver(None).ids_of(written).values()))
        labels = {id: ListedClass([], []) for id in ids}
        of_rows = CodeList.without_names(labels, columns, self._file_names())
        lists = list(dict.fromkeys(batch.code_list for batch in ledger.batches().values()))
        fitting = list(filter(of_rows.is_related_to, lists))
        if not any(code_list.is_complete for code_list in lists):  # Version 1 stored none.
            classes = {id: listed for one in lists for id, listed in one.classes.items()}
            fitting = [CodeList(classes, is_complete=False)]
        if not fitting or not all(map(fitting[-1].is_related_to, fitting)):
            raise InputError(
                f"Cannot tell that the decisions in {ledger.path} were made under these rows' code "
                "list. Name that list with --taxonomy."
            )
        return fitting[-1]

    def _calibrated(self, pipeline: Pipeline, executor: Executor) -> Pipeline:
        """As the earlier model was, since its training rows were known to promise too much."""
        settings = self.sources.calibration[0].settings
        rules = self.sources.calibration_rules
        request = PredictOptions(
            within=settings.get("within", ()),
            exclude=settings.get("exclude", ()),
            within_column=settings.get("within_column"),
            rules=pipeline.read_rules(
                rules, settings.get("rules_encoding"), settings.get("rules_sheet")
            ),
        )
        columns = pipeline.training.columns.restored(settings.get("columns", {}))
        reading = ReadOptions(
            columns,
            text_remembered=True,
            labels_remembered=True,
            extra_columns=request.extra_columns,
        )
        self.inputs = Provenance()
        if rules is not None:
            self.inputs.add_table("calibration rules", rules, 0)
        parts = (self._read("calibration", source, reading) for source in self.sources.calibration)
        batches = merge_if_requested(chain.from_iterable(parts), columns)
        return calibrate(pipeline, batches, request, self.inputs, executor)


def _is_of_old_edition(
    decisions: Sequence[DecidedRow], editions: Editions, old_labels: set[str]
) -> bool:
    """A CSV file does not say under which list it was coded. Its codes must."""
    labels = {label for decision in decisions for label in decision.labels}
    matcher = LabelMatcher(editions.taxonomy)
    if any(matcher.match(label) is None for label in labels):
        return True
    successors = successors_of(old_labels | labels, editions)
    if not labels <= successors.keys():  # The old edition lacks some of them.
        return False
    if reused := [label for label in sorted(labels) if label not in successors[label]]:
        raise InputError(
            f"{decisions[0].origin} does not say which edition it is in, and both have its codes "
            f"{quote_list(reused)}, for different classes. Take it into a ledger first, with "
            "metatd serve --corrections and the model that it was coded with."
        )
    return False


def _corrected_index(
    index: Documents, decisions: Sequence[DecidedRow], taxonomy: Taxonomy | None
) -> tuple[Documents, dict[str, list[str]]]:
    """With what people decided in place of the entries that say otherwise, which come second.

    Where they disagree, or looked at more than the text, the entry gets several codes. The model
    then decides there.
    """
    matcher = matcher_for(taxonomy) if taxonomy else None

    def wordings(texts: Iterable[str]) -> list[int]:
        return list(map(int, keys_of(installed_alphabet().plain(tuple(texts)))))

    def classes(labels: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted((matcher and matcher.match(label)) or label for label in labels))

    by_wording = defaultdict(list)
    keys = wordings(" ".join(decision.texts) for decision in decisions)
    for key, decision in zip(keys, decisions, strict=True):
        by_wording[key].append(decision)

    texts = [" ".join(text.split()) for text in index.joined_texts()]
    entries = []
    replaced: defaultdict[str, list[str]] = defaultdict(list)
    for key, text, labels, row in zip(
        wordings(texts), texts, index.labels, index.rows, strict=True
    ):
        about_it = by_wording.get(key, [])
        codes = list(dict.fromkeys(classes(decision.labels) for decision in about_it))
        if codes in ([], [classes(labels)]):
            entries.append((text, labels, row))
            continue
        if any(decision.fields.keys() - {GIVEN_LABEL} for decision in about_it):
            codes.append(labels)
        entries += [(text, decided, row) for decided in codes]
        replaced[text] += labels
    if replaced:
        count = plural(len(replaced), "entry", "entries")
        log.info(f"Decisions overrule {count} of the index: {quote_list(replaced)}.")
    new_texts, new_labels, rows = zip(*entries, strict=True)
    return Documents(Texts((new_texts,)), new_labels, index.origin, rows), dict(replaced)
