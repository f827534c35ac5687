"""The Python twin of compare. It stands apart, since it alone imports the papers' code."""

from collections.abc import Iterator, Sequence
from typing import Any

from metatd.core.files import FilePath
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.cells import as_labels
from metatd.io.frames import Names, as_frame, batches_of, reading_of, with_labels
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.io.writers import OutputTable
from metatd.labels.filters import merged
from metatd.labels.resolver import LabelResolver
from metatd.papers.comparison import METHODS, Comparison
from metatd.papers.studies import main_measure
from metatd.report.plots import check_plot, plot_comparison
from metatd.training.options import Options, takes_options


@takes_options
def compare(
    data: Any,
    labels: Any = None,
    taxonomy: Any = None,
    *,
    methods: Names = METHODS,
    test: Any = None,
    dev: Any = None,
    repeats: int = 1,
    classes: Sequence[int] = (),
    sweep_r: Sequence[int] = (),
    meta_classifiers: Names = (),
    text: Names = (),
    label: Names = (),
    field: Names = (),
    merge_duplicates: bool = False,
    unknown_labels: str = "stop",
    plot: FilePath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Any:
    """A data frame with each method's quality, time and size.

    `test` and `dev` are rows like `data`, or pairs of texts and labels.
    """
    if "method" in options:
        raise TypeError("compare takes methods=, not method=")
    variants = as_labels(methods, ","), sweep_r, as_labels(meta_classifiers, ",")
    comparison = Comparison(*variants, classes, repeats, Options().overridden(options))
    if plot:
        check_plot(plot, [data, taxonomy, test, dev], overwrite)
    known = Columns(merge_duplicates=merge_duplicates)

    def read(rows: Any, labels: Any = None) -> Iterator[Documents]:
        if isinstance(rows, tuple) and labels is None:
            rows, labels = rows
        own = reading_of(known, text=text, label=label if labels is None else "label", field=field)
        return merged(batches_of(with_labels(rows, labels), own), own.columns)

    rows = comparison.run(
        read(data, labels),
        None if test is None else read(test),
        None if dev is None else read(dev),
        LabelResolver(None if taxonomy is None else read_taxonomy(taxonomy), unknown_labels),
        reading_of(known, text=text, label=label, field=field).columns,
        Executor(threads),
    )
    if plot:
        plot_comparison(rows, main_measure(rows), plot)
    return as_frame(OutputTable.of_records(rows), data, extends=False)
