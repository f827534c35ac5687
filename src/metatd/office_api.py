"""The Python twins of audit, merge, totals and migrate. Each gives a data frame.

Rows are a data frame, a dict of columns, a file's path, or a list of texts beside their `labels`.
The answer is a pandas frame where the rows were one, and otherwise a Polars one.
"""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from metatd.api import Model, load
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.cells import as_labels
from metatd.io.documents.reading import Reading
from metatd.io.frames import CodedRows, as_frame, open_rows
from metatd.io.python_data import column_names, listed
from metatd.io.tables.whole import is_path
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.io.writers import Sheet
from metatd.labelling.concordances import ConcordanceHints
from metatd.labelling.index_entries import IndexHints
from metatd.labelling.labeller import Labeller
from metatd.labelling.rows import merged
from metatd.model.request import Request, check_precision
from metatd.office import auditing, editions
from metatd.office.coded_file import CodedFile
from metatd.office.ledger import Ledger
from metatd.office.merging import merged_sheet
from metatd.office.standing import Standing
from metatd.office.totals import totals as totals_of
from metatd.report.page import Report
from metatd.training.inputs import Inputs, refuse_if_trained_on
from metatd.training.options import Options, takes_options
from metatd.training.precedent import Precedent

Names = str | Iterable[str]


def _reading(remembered: Columns, **given: Any) -> Reading:
    lists = {name: list(as_labels(given.pop(name, ()), "")) for name in ("text", "label", "field")}
    return Reading(
        remembered.overridden(**lists, **given),
        text_remembered=not lists["text"],
        labels_remembered=not lists["label"],
        id_remembered=not given.get("id"),
        remembered=tuple(role for role in Reading.remembered if not (given | lists).get(role)),
    )


def _with_labels(data: Any, labels: Any) -> Any:
    if labels is None:
        return data
    if is_path(data):
        raise InputError("A file holds its own labels. Name their column with label=.")
    if hasattr(data, "assign"):
        return data.assign(label=listed(labels, "labels"))
    names = column_names(data)
    columns = (
        {name: listed(data[name], "texts") for name in names}
        if names
        else {"text": listed(data, "texts")}
    )
    return columns | {"label": listed(labels, "labels")}


def _documents(source: Any, reading: Reading) -> Iterable[Documents]:
    return (batch for batch, _ in open_rows(source, reading).batches)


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
    page, known = report and Report(report), like if model is None else model
    pipeline = known and (known if isinstance(known, Model) else load(known))._pipeline
    earlier = Precedent.of(pipeline) if pipeline else Precedent()
    chosen, data = earlier.options.overridden(options), _with_labels(data, labels)
    label = label if labels is None else "label"
    reading = _reading(earlier.columns, text=text, label=label, field=field, group=group)
    columns, classes = (
        reading.columns,
        earlier.taxonomy if taxonomy is None else read_taxonomy(taxonomy),
    )
    if pipeline and model is not None:
        refuse_if_trained_on(
            pipeline, [data] * is_path(data), "Pass it as like=, to audit those rows out of fold."
        )
        classes = pipeline.taxonomy
    labeller = Labeller(classes, "skip", columns.path_separator, earlier.by_prefix).with_uncodable(
        chosen.uncodable
    )
    with executor_for(threads) as executor:
        if pipeline and model is not None:
            scoring = auditing.by_model(pipeline, executor)
        else:
            entries = earlier.index_from(index, IndexHints(), columns, labeller, Inputs())
            scoring = auditing.out_of_fold(labeller, columns, chosen, entries, executor)
        result = auditing.audit(CodedRows.read(data, reading), labeller, columns, scoring)
    if page:
        page.write_audit(result)
    return as_frame(result.sheet(), data)


def merge(coded: Any, ledger: FilePath, *, text: Names = (), id: str | None = None) -> Any:
    """What predict, audit or migrate wrote, with the label that stands for each row."""
    with closing(Ledger(ledger)) as opened:
        columns, standing = opened.columns(Columns()), Standing.of(opened)
    rows = CodedFile(coded, _reading(columns, text=text, id=id), columns.field)
    return as_frame(merged_sheet(rows, standing), coded)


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
    threads: int | None = None,
) -> Any:
    """`id`, `name`, `estimate`, `low` and `high` for each class at `depth`.

    `sample` is a random sample of the rows with people's labels, or a pair of texts and labels.
    """
    page, pipeline = report and Report(report), model._pipeline
    request = Request(
        within=within, exclude=exclude, within_column=within_column, rules=model.read_rules(rules)
    )
    reading = _reading(pipeline.training.columns, text=text, label=label, weight=weight)
    reading = replace(reading, side=request.side)
    if isinstance(sample, tuple):
        sample, reading = (
            _with_labels(*sample),
            replace(reading, columns=reading.columns.overridden(label=["label"])),
        )
    refuse_if_trained_on(
        pipeline, [sample] * is_path(sample), "The sample must be rows that it has not seen."
    )
    rows = _documents(data, replace(reading, labelled=False, weighs_unlabelled=True))
    coded = None if sample is None else merged(iter(_documents(sample, reading)), reading.columns)
    with executor_for(threads) as executor:
        result = totals_of(pipeline, rows, coded, depth, request, executor)
    if page:
        page.write_totals(result)
    return as_frame(Sheet.of_records(result.classes), data, extends=False)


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
    threads: int | None = None,
    **options: Any,
) -> Any:
    """The rows, with `predicted_label` in `taxonomy`, which is the new edition."""
    page, chosen, data = (
        report and Report(report),
        Options().overridden(options),
        _with_labels(data, labels),
    )
    check_precision(precision)
    hints = ConcordanceHints(concordance_old, concordance_new)
    between = editions.editions_of(
        None if taxonomy is None else read_taxonomy(taxonomy), concordance, old_taxonomy, hints
    )
    reading = _reading(Columns(), text=text, label=label, field=field)
    columns, labeller = reading.columns, Labeller(between.taxonomy).with_uncodable(chosen.uncodable)
    entries = Precedent().index_from(index, IndexHints(), columns, labeller, Inputs())
    done = None if coded is None else Documents.join(labeller.resolve(_documents(coded, reading)))
    rows = CodedRows.read(data, reading)
    with executor_for(threads) as executor:
        result = editions.migrate(
            rows.documents, between, columns, chosen, executor, entries, done, precision
        )
    if page:
        page.write_migration(result)
    return as_frame(result.sheet(rows, columns.label_separator), data)
