"""The Python twins of check, audit, merge, totals and migrate.

Rows are a data frame, a dict of columns, a file's path, or a list of texts beside their `labels`.
A frame that is returned is a pandas one where the rows were, and otherwise a Polars one.
"""

from dataclasses import replace
from typing import Any

from metatd.analysis import auditing, checks, editions
from metatd.analysis.totals import rows_to_count
from metatd.analysis.totals import totals as totals_of
from metatd.api.functions import Model, load
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.frames import (
    LabelledTable,
    Names,
    as_frame,
    batches_of,
    reading_of,
    with_labels,
)
from metatd.io.tables.whole import is_path
from metatd.io.taxonomies.draft import TaxonomyOptions
from metatd.io.taxonomies.reading import read_sources, read_taxonomy
from metatd.io.writers import OutputTable
from metatd.labels.concordances import ConcordanceOptions
from metatd.labels.filters import merged
from metatd.labels.index_entries import IndexOptions
from metatd.labels.resolver import LabelResolver
from metatd.model.predict_options import PredictOptions, check_precision
from metatd.report.page import Report
from metatd.review import merging
from metatd.storage.code_list import CodeList
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import Options, takes_options
from metatd.training.provenance import Provenance, refuse_if_trained_on


def check(
    data: Any = None,
    labels: Any = None,
    taxonomy: Any = None,
    *,
    text: Names = (),
    label: Names = (),
    field: Names = (),
    merge_duplicates: bool = False,
    unknown_labels: str = "stop",
    uncodable: str | None = None,
    concordance: Any = None,
    old_taxonomy: Any = None,
) -> dict[str, Any]:
    """What `metatd check --json` prints. Unknown labels are counted, and raise no error."""
    known, drafts = (
        (None, []) if taxonomy is None else read_sources([taxonomy], TaxonomyOptions(), False)
    )
    between = None
    if concordance is not None or old_taxonomy is not None:
        between = editions.editions_of(known, concordance, old_taxonomy, needs_concordance=False)
    label = label if labels is None else "label"
    reading = reading_of(
        Columns(merge_duplicates=merge_duplicates), text=text, label=label, field=field
    )
    batches = None
    if data is not None:
        batches = merged(batches_of(with_labels(data, labels), reading), reading.columns)
    resolver = LabelResolver(known, unknown_labels).with_uncodable(uncodable)
    code_list, facts = checks.check(resolver, drafts, between, batches, reading.columns)
    return code_list | facts


@takes_options
def audit(
    data: Any,
    labels: Any = None,
    taxonomy: Any = None,
    *,
    model: Model | FilePath | None = None,
    like: Model | FilePath | None = None,
    text: Names = (),
    label: Names = (),
    field: Names = (),
    group: str | None = None,
    index: Any = None,
    report: FilePath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Any:
    """The rows, with each one's `suspicion` and `suggested_label`: out of fold, or by `model`."""
    if model is not None and not (
        like is None and taxonomy is None and index is None and not options
    ):
        raise InputError(
            "With a model nothing is trained, so the taxonomy and the options are its own."
        )
    known = like if model is None else model
    page = report and Report(report, [data, taxonomy, known, index], overwrite)
    pipeline = known and (known if isinstance(known, Model) else load(known))._pipeline
    earlier = EarlierModel.of(pipeline) if pipeline else EarlierModel()
    chosen, data = earlier.options.overridden(options), with_labels(data, labels)
    label = label if labels is None else "label"
    reading = reading_of(earlier.columns, text=text, label=label, field=field, group=group)
    columns, classes = (
        reading.columns,
        earlier.taxonomy if taxonomy is None else read_taxonomy(taxonomy),
    )
    if pipeline and model is not None:
        refuse_if_trained_on(
            pipeline, [data] * is_path(data), "Pass it as like=, to audit those rows out of fold."
        )
        classes = pipeline.taxonomy
    resolver = LabelResolver(
        classes, "skip", columns.path_separator, earlier.by_prefix
    ).with_uncodable(chosen.uncodable)
    with executor_for(threads) as executor:
        if pipeline and model is not None:
            scoring = auditing.by_model(pipeline, executor)
        else:
            entries = earlier.index_from(index, IndexOptions(), columns, resolver, Provenance())
            scoring = auditing.out_of_fold(resolver, columns, chosen, entries, executor)
        result = auditing.audit(LabelledTable.read(data, reading), resolver, columns, scoring)
    if page:
        page.write_audit(result)
    return as_frame(result.sheet(), data)


def merge(
    coded: Any,
    ledger: FilePath,
    *,
    accept_rest: bool = False,
    model: Model | FilePath | None = None,
    text: Names = (),
    id: str | None = None,
) -> Any:
    """What predict, audit or migrate wrote, with the label that stands for each row."""
    if model is None:
        columns, code_list = merging.last_columns(ledger), None
    else:
        pipeline = (model if isinstance(model, Model) else load(model))._pipeline
        columns = pipeline.training.columns.replace(field=())
        code_list = CodeList.of(pipeline.taxonomy, columns)
    reading = reading_of(columns, text=text, id=id)
    return as_frame(merging.merge(coded, reading, ledger, code_list, accept_rest), coded)


def totals(
    model: Model,
    data: Any,
    *,
    depth: int = 1,
    sample: Any = None,
    text: Names = (),
    label: Names = (),
    weight: str | None = None,
    within: Names = (),
    exclude: Names = (),
    within_column: str | None = None,
    rules: Any = None,
    report: FilePath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
) -> Any:
    """`id`, `name`, `estimate`, `low` and `high` for each class at `depth`.

    `sample` is a random sample of the rows with people's labels, or a pair of texts and labels.
    """
    page = report and Report(report, [data, sample, rules], overwrite)
    pipeline = model._pipeline
    request = PredictOptions(
        within=within, exclude=exclude, within_column=within_column, rules=model.read_rules(rules)
    )
    reading = reading_of(pipeline.training.columns, text=text, label=label, weight=weight)
    reading = replace(reading, extra_columns=request.extra_columns)
    if isinstance(sample, tuple):
        sample, reading = (
            with_labels(*sample),
            replace(reading, columns=reading.columns.overridden(label=["label"])),
        )
    refuse_if_trained_on(
        pipeline, [sample] * is_path(sample), "The sample must be rows that it has not seen."
    )
    rows = rows_to_count([data], reading)
    coded = None if sample is None else merged(batches_of(sample, reading), reading.columns)
    with executor_for(threads) as executor:
        result = totals_of(pipeline, rows, coded, depth, request, executor)
    if page:
        page.write_totals(result)
    return as_frame(OutputTable.of_records(result.classes), data, extends=False)


@takes_options
def migrate(
    data: Any,
    labels: Any = None,
    taxonomy: Any = None,
    *,
    concordance: Any,
    old_taxonomy: Any = None,
    concordance_old: str | None = None,
    concordance_new: str | None = None,
    index: Any = None,
    coded: Any = None,
    precision: float = editions.SURE,
    text: Names = (),
    label: Names = (),
    field: Names = (),
    report: FilePath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Any:
    """The rows, with `predicted_label` in `taxonomy`, which is the new edition."""
    inputs = [data, taxonomy, concordance, old_taxonomy, index, coded]
    page = report and Report(report, inputs, overwrite)
    chosen = Options().overridden(options)
    data = with_labels(data, labels)
    check_precision(precision)
    hints = ConcordanceOptions(concordance_old, concordance_new)
    between = editions.editions_of(
        None if taxonomy is None else read_taxonomy(taxonomy), concordance, old_taxonomy, hints
    )
    reading = reading_of(Columns(), text=text, label=label, field=field)
    columns, resolver = (
        reading.columns,
        LabelResolver(between.taxonomy).with_uncodable(chosen.uncodable),
    )
    entries = EarlierModel().index_from(index, IndexOptions(), columns, resolver, Provenance())
    done = None if coded is None else Documents.join(resolver.resolve(batches_of(coded, reading)))
    rows = LabelledTable.read(data, reading)
    with executor_for(threads) as executor:
        result = editions.migrate(
            rows.documents, between, columns, chosen, executor, entries, done, precision
        )
    if page:
        page.write_migration(result)
    return as_frame(result.sheet(rows, columns.label_separator), data)
